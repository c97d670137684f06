#include "server/auth/redis_credentials.h"

#include "server/auth/secrets.h"

bool redis_credentials_are_needed(const struct options *options)
{
    return options->redis != NULL && redis_url_asks_for_tls(text_of(options->redis));
}

static gnutls_datum_t datum_of(struct text text)
{
    return (gnutls_datum_t){(unsigned char *)text.bytes, (unsigned)text.length};
}

static enum quota_status add_authorities(const char *path, gnutls_certificate_credentials_t out,
                                         struct quota_error *err)
{
    if (path == NULL)
        return gnutls_certificate_set_x509_system_trust(out) > 0
                   ? QUOTA_OK
                   : quota_fail(err, QUOTA_INVALID,
                                "this system trusts no authority, so rediss:// needs --redis-ca");
    struct text file;
    TRY(secrets_read("--redis-ca file", path, &file, err));
    gnutls_datum_t datum = datum_of(file);
    int count = gnutls_certificate_set_x509_trust_mem(out, &datum, GNUTLS_X509_FMT_PEM);
    secrets_forget(file);
    return count > 0 ? QUOTA_OK
                     : quota_fail(err, QUOTA_INVALID,
                                  "the --redis-ca file %s has no certificate in PEM, which starts "
                                  "with -----BEGIN CERTIFICATE-----",
                                  path);
}

static enum quota_status add_own(const struct options *options,
                                 gnutls_certificate_credentials_t out, struct quota_error *err)
{
    struct text chain;
    struct text key;
    TRY(secrets_read("--redis-cert file", options->redis_cert, &chain, err));
    enum quota_status status = secrets_read("--redis-key file", options->redis_key, &key, err);

    gnutls_datum_t pair[] = {datum_of(chain), datum_of(key)};
    int code = status == QUOTA_OK ? gnutls_certificate_set_x509_key_mem(out, &pair[0], &pair[1],
                                                                        GNUTLS_X509_FMT_PEM)
                                  : 0;
    secrets_forget(chain);
    secrets_forget(key);
    if (code < 0)
        return quota_fail(err, QUOTA_INVALID,
                          "cannot use --redis-cert %s with --redis-key %s, which must be a "
                          "matching pair in PEM with no passphrase: %s",
                          options->redis_cert, options->redis_key, gnutls_strerror(code));
    return status;
}

static void destroy(void *credentials)
{
    gnutls_certificate_free_credentials(credentials);
}

enum quota_status redis_credentials_read(const struct options *options,
                                         struct shared_ref *shared_ref, struct quota_error *err)
{
    gnutls_certificate_credentials_t credentials = NULL;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return quota_fail(err, QUOTA_NOMEM, "no memory for Redis's certificates");

    enum quota_status status = add_authorities(options->redis_ca, credentials, err);
    if (status == QUOTA_OK && options->redis_cert != NULL)
        status = add_own(options, credentials, err);
    if (status == QUOTA_OK)
        return shared_ref_publish(shared_ref, credentials, destroy, err);
    destroy(credentials);
    return status;
}

static gnutls_certificate_credentials_t borrow(void *shared_ref, void **loan)
{
    struct shared_version *version = NULL;
    gnutls_certificate_credentials_t credentials = shared_ref_take(shared_ref, &version);
    *loan = version;
    return credentials;
}

static void give_back(void *loan)
{
    shared_ref_release(loan);
}

struct redis_credentials redis_credentials_of(struct shared_ref *shared_ref)
{
    return (struct redis_credentials){borrow, give_back, shared_ref};
}
