/* What TLS to Redis needs from files: the authorities to trust, and our own certificate. */
#ifndef SERVER_AUTH_REDIS_CREDENTIALS_H
#define SERVER_AUTH_REDIS_CREDENTIALS_H

#include "server/options.h"
#include "server/os/shared_ref.h"
#include "storage/redis/redis_tls.h"

/* Whether --redis asks for TLS. */
bool redis_credentials_are_needed(const struct options *options);

/* Reads the files and publishes them. After a failure, what was published before stays. */
enum quota_status redis_credentials_read(const struct options *options,
                                         struct shared_ref *shared_ref, struct quota_error *err);

/* Lends each new connection whatever was published last. */
struct redis_credentials redis_credentials_of(struct shared_ref *shared_ref);

#endif
