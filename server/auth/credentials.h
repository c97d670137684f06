/* The files that SIGHUP rereads. After a failure the reference keeps what it had. */
#ifndef SERVER_AUTH_CREDENTIALS_H
#define SERVER_AUTH_CREDENTIALS_H

#include "server/options.h"
#include "server/os/shared_ref.h"

/* Publishes a struct tokens. */
enum quota_status credentials_read_tokens(const struct options *options,
                                          struct shared_ref *shared_ref, struct quota_error *err);

/* Publishes a gnutls_certificate_credentials_t. */
enum quota_status credentials_read_certificate(const struct options *options,
                                               struct shared_ref *shared_ref,
                                               struct quota_error *err);

#endif
