#include "server/auth/credentials.h"

#include <gnutls/gnutls.h>

#include "server/auth/secrets.h"
#include "server/auth/tokens.h"

static void destroy_tokens(void *tokens)
{
    tokens_destroy(tokens);
}

enum quota_status credentials_read_tokens(const struct options *options,
                                          struct shared_ref *shared_ref, struct quota_error *err)
{
    struct text file;
    TRY(secrets_read_bytes("tokens file", options->tokens, &file, err));

    uint64_t salt = 0;
    struct tokens *tokens = NULL;
    options->engine.random(&salt, sizeof salt);
    enum quota_status status = tokens_parse(file, salt, &tokens, err);
    secrets_forget(file);
    if (status != QUOTA_OK)
        return quota_fail(err, status, "cannot use the tokens file %s: %s", options->tokens,
                          err->message);
    return shared_ref_publish(shared_ref, tokens, destroy_tokens, err);
}

static void destroy_certificate(void *certificate)
{
    gnutls_certificate_free_credentials(certificate);
}

static gnutls_datum_t datum_of(struct text text)
{
    return (gnutls_datum_t){(unsigned char *)text.bytes, (unsigned)text.length};
}

/* Returns a GnuTLS code, which is also an error for a key that is not the certificate's. */
static int parse_certificate(struct text chain, struct text key,
                             gnutls_certificate_credentials_t *out)
{
    gnutls_datum_t chain_datum = datum_of(chain);
    gnutls_datum_t key_datum = datum_of(key);
    int code = gnutls_certificate_allocate_credentials(out);
    if (code < 0)
        return code;
    code = gnutls_certificate_set_x509_key_mem(*out, &chain_datum, &key_datum, GNUTLS_X509_FMT_PEM);
    if (code < 0)
        destroy_certificate(*out);
    return code;
}

enum quota_status credentials_read_certificate(const struct options *options,
                                               struct shared_ref *shared_ref,
                                               struct quota_error *err)
{
    struct text chain;
    struct text key;
    TRY(secrets_read_bytes("TLS certificate", options->tls_cert, &chain, err));
    enum quota_status status = secrets_read_bytes("TLS key", options->tls_key, &key, err);

    gnutls_certificate_credentials_t certificate = NULL;
    int code = status == QUOTA_OK ? parse_certificate(chain, key, &certificate) : 0;
    secrets_forget(chain);
    secrets_forget(key);
    if (code < 0)
        return quota_fail(err, QUOTA_INVALID,
                          "cannot use the TLS certificate %s with the key %s, which must be a "
                          "matching pair in PEM with no passphrase: %s",
                          options->tls_cert, options->tls_key, gnutls_strerror(code));
    return status == QUOTA_OK
               ? shared_ref_publish(shared_ref, certificate, destroy_certificate, err)
               : status;
}
