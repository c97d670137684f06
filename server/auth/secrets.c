#include "server/auth/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/transfer/encoding.h"
#include "server/os/system.h"

#define MAX_SECRETS_BYTES ((size_t)16 << 20)

/* Reads to the end rather than trusting the size, since a pipe has none. Returns an errno. */
static int read_to_end(int fd, char *bytes, size_t *length)
{
    while (*length <= MAX_SECRETS_BYTES) {
        ssize_t count = read(fd, bytes + *length, MAX_SECRETS_BYTES + 1 - *length);
        if (count == 0)
            return 0;
        if (count > 0)
            *length += (size_t)count;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

enum quota_status secrets_read_bytes(const char *what, const char *path, struct text *out,
                                     struct quota_error *err)
{
    *out = (struct text){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return system_fail(err, errno, "cannot read the %s %s", what, path);

    /* Untouched pages cost nothing, and a buffer that never moves leaves no copies behind. */
    char *bytes = malloc(MAX_SECRETS_BYTES + 1);
    size_t length = 0;
    int code = bytes == NULL ? ENOMEM : read_to_end(fd, bytes, &length);
    system_close(fd);
    if (code != 0) {
        secrets_forget((struct text){bytes, length});
        return system_fail(err, code, "cannot read the %s %s", what, path);
    }
    *out = (struct text){bytes, length};
    return QUOTA_OK;
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'' || byte == '`';
}

enum quota_status secrets_unquote(const char *what, struct text *word, struct quota_error *err)
{
    if (word->length == 0)
        return QUOTA_OK;
    char first = word->bytes[0];
    const char *last = &word->bytes[word->length - 1];

    if (word->length > 1 && is_quote(last[-1]) && (*last == ',' || *last == ';'))
        return quota_fail(err, QUOTA_INVALID, "take away the %s after the quote that ends the %s",
                          *last == ',' ? "comma" : "semicolon", what);
    if (!is_quote(first) && !is_quote(*last))
        return QUOTA_OK;
    bool is_pair = word->length > 1 && first == *last;
    if (!is_pair || (word->length > 2 && (word->bytes[1] == first || last[-1] == first)))
        return quota_fail(err, QUOTA_INVALID,
                          "the %s has a stray quote at its start or end: take it away, or if it "
                          "belongs there, put quotes of another kind around the whole",
                          what);
    *word = (struct text){word->bytes + 1, word->length - 2};
    return QUOTA_OK;
}

enum quota_status secrets_read(const char *what, const char *path, struct text *out,
                               struct quota_error *err)
{
    struct text file;
    struct decoded decoded;
    *out = (struct text){0};
    TRY(secrets_read_bytes(what, path, &file, err));
    enum quota_status status = encoding_decode(file, &decoded, err);
    struct text secret = status == QUOTA_OK ? text_trim(decoded.text) : text_of("");
    if (status == QUOTA_OK)
        status = secrets_unquote("secret", &secret, err);
    if (status == QUOTA_OK) {
        *out = (struct text){strndup(secret.bytes, secret.length), secret.length};
        if (out->bytes == NULL)
            status = quota_fail(err, QUOTA_NOMEM, "no memory for it");
    }
    encoding_release(&decoded);
    secrets_forget(file);
    return status == QUOTA_OK
               ? QUOTA_OK
               : quota_fail(err, status, "cannot use the %s %s: %s", what, path, err->message);
}

void secrets_forget(struct text secrets)
{
    if (secrets.bytes == NULL)
        return;
    explicit_bzero((void *)secrets.bytes, secrets.length);
    free((void *)secrets.bytes);
}
