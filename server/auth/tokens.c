/* Only salted SHA-256 digests are kept and compared. A guess that shares a prefix with a secret
 * has an unrelated digest, so the search can stop early and still tell nothing. */
#include "server/auth/tokens.h"

#include <gnutls/crypto.h>
#include <stdlib.h>

#include "api/transfer/encoding.h"
#include "quota/model/subject.h"
#include "server/auth/secrets.h"

#define DIGEST_BYTES 32
/* What the audit trail calls changes that no token made. */
#define RESERVED_NAMES "local sql expiry"

struct token {
    unsigned char digest[DIGEST_BYTES];
    struct identity identity;
    struct token_scope *scope; /* owned; the identity borrows it */
    size_t line;
};

struct tokens {
    uint64_t salt;
    struct token *items; /* by digest */
    size_t count;
};

static bool digest_of(uint64_t salt, struct text secret, unsigned char out[DIGEST_BYTES])
{
    unsigned char salted[sizeof salt + TOKEN_MAX_SECRET_BYTES];
    if (secret.length == 0 || secret.length > TOKEN_MAX_SECRET_BYTES)
        return false;
    memcpy(salted, &salt, sizeof salt);
    memcpy(salted + sizeof salt, secret.bytes, secret.length);
    int code = gnutls_hash_fast(GNUTLS_DIG_SHA256, salted, sizeof salt + secret.length, out);
    explicit_bzero(salted, sizeof salt + secret.length);
    return code == 0;
}

static int compare_digests(const void *a, const void *b)
{
    return memcmp(a, b, DIGEST_BYTES);
}

/* The size of the blank that text starts with, or 0. Pasting from a page leaves no-break spaces,
 * and joining files leaves byte order marks. */
static size_t blank_size(struct text text)
{
    uint32_t point = 0;
    size_t size = text_decode(text, &point);
    return point == ' ' || point == '\t' || point == 0xA0 || point == 0xFEFF ? size : 0;
}

static struct text next_word(struct text *line)
{
    while (line->length > 0 && blank_size(*line) > 0)
        *line = text_after(*line, blank_size(*line));
    struct text word = {line->bytes, 0};
    for (; line->length > 0 && blank_size(*line) == 0; word.length++)
        *line = text_after(*line, 1);
    return word;
}

static struct text next_line(struct text *file)
{
    struct text line = {file->bytes, 0};
    while (line.length < file->length && line.bytes[line.length] != '\n' &&
           line.bytes[line.length] != '\r')
        line.length++;
    *file = text_after(*file, line.length);
    if (file->length > 0)
        *file = text_after(*file, text_starts_with(*file, "\r\n") ? 2 : 1);
    return line;
}

static enum quota_status read_identity(struct text name, struct text role, struct identity *out,
                                       struct quota_error *err)
{
    if (name.length >= TOKEN_NAME_SIZE || subject_check_name("name", name, err) != QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID,
                          "a name has at most %d bytes, and no * or control characters",
                          TOKEN_NAME_SIZE - 1);
    if (text_is_among(name, RESERVED_NAMES))
        return quota_fail(err, QUOTA_INVALID, "the audit trail reserves the names " RESERVED_NAMES);
    text_copy(out->name, name);
    for (out->role = ROLE_CALLER; out->role <= ROLE_NODE; out->role++) {
        if (text_is_word(role, routes_role_names[out->role]))
            return QUOTA_OK;
    }
    return quota_fail(err, QUOTA_INVALID,
                      "the second word must be a role: caller, reader, admin or node");
}

static enum quota_status read_secret(uint64_t salt, struct text secret, struct token *out,
                                     struct quota_error *err)
{
    for (size_t i = 0; i < secret.length; i++) {
        unsigned char byte = (unsigned char)secret.bytes[i];
        if (byte < '!' || byte > '~')
            return quota_fail(err, QUOTA_INVALID,
                              "a secret must be printable ASCII, with no curly quotes around it");
    }
    /* A line that lacks its secret must not become a token with no scope, and an easy secret. */
    if (subject_parse(secret, &(struct subject){0}, &(struct quota_error){0}) == QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID,
                          "the third word is a subject; put the secret before it");
    if (!digest_of(salt, secret, out->digest))
        return quota_fail(err, QUOTA_INVALID, "a secret has 1 to %d bytes", TOKEN_MAX_SECRET_BYTES);
    return QUOTA_OK;
}

/* Gathers the words up to the end of the line or a comment, with a space between. */
static enum quota_status gather_scope(struct text line, struct buffer *paths,
                                      struct quota_error *err)
{
    for (struct text word = next_word(&line); word.length > 0 && word.bytes[0] != '#';
         word = next_word(&line)) {
        TRY(secrets_unquote("scope", &word, err));
        if (!text_contains(word, "/"))
            return quota_fail(err, QUOTA_INVALID,
                              "write three words, `name role secret`, and then only subjects such "
                              "as namespaces/N; a # starts a comment");
        /* Each would be read as part of a name, and so give the token another tenant. */
        if (text_ends_with(word, ",") || text_ends_with(word, ";") || text_contains(word, "#"))
            return quota_fail(err, QUOTA_INVALID,
                              "put only spaces between subjects, and before a comment; in a name, "
                              "write , ; and # as %%2C %%3B and %%23");
        buffer_put(paths, paths->length > 0 ? " " : "");
        buffer_append(paths, word.bytes, word.length);
    }
    return paths->failed ? quota_fail(err, QUOTA_NOMEM, "no memory for the tokens") : QUOTA_OK;
}

static enum quota_status read_scope(struct text line, struct token *token, struct quota_error *err)
{
    struct buffer paths = {0};
    enum quota_status status = gather_scope(line, &paths, err);
    if (status == QUOTA_OK && paths.length > 0)
        status = token->identity.role == ROLE_NODE
                     ? quota_fail(err, QUOTA_INVALID,
                                  "a node copies every quota, so its token takes no scope")
                     : token_scope_parse(buffer_text(&paths), &token->scope, err);
    token->identity.scope = token->scope;
    buffer_clear(&paths);
    return status;
}

static enum quota_status read_line(struct tokens *tokens, struct text line, size_t number,
                                   struct quota_error *err)
{
    struct text name = next_word(&line);
    struct text role = next_word(&line);
    struct text secret = next_word(&line);
    if (name.length == 0 || name.bytes[0] == '#')
        return QUOTA_OK;
    if (secret.length == 0 || secret.bytes[0] == '#')
        return quota_fail(err, QUOTA_INVALID,
                          "write three words, `name role secret`; a # starts a comment");

    /* The echo command of Windows keeps the quotes around a line. */
    char quote = name.bytes[0];
    if (strchr("\"'`", quote) != NULL && memchr(name.bytes + 1, quote, name.length - 1) == NULL &&
        (secret.bytes[secret.length - 1] == quote ||
         (line.length > 0 && memchr(line.bytes, quote, line.length) != NULL)))
        return quota_fail(err, QUOTA_INVALID, "take away the quotes around the line");

    struct token token = {.line = number};
    TRY(secrets_unquote("name", &name, err));
    TRY(secrets_unquote("role", &role, err));
    TRY(secrets_unquote("secret", &secret, err));
    TRY(read_identity(name, role, &token.identity, err));
    TRY(read_secret(tokens->salt, secret, &token, err));
    struct token *items = reallocarray(tokens->items, tokens->count + 1, sizeof token);
    if (items == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the tokens");
    tokens->items = items;
    items[tokens->count] = token;
    return read_scope(line, &items[tokens->count++], err);
}

static enum quota_status read_lines(struct tokens *tokens, struct text file,
                                    struct quota_error *err)
{
    for (size_t number = 1; file.length > 0; number++) {
        enum quota_status status = read_line(tokens, next_line(&file), number, err);
        if (status != QUOTA_OK)
            return quota_fail(err, status, "line %zu: %s", number, err->message);
    }
    if (tokens->count == 0)
        return quota_fail(err, QUOTA_INVALID, "it has no token: add a line of `name role secret`");

    qsort(tokens->items, tokens->count, sizeof *tokens->items, compare_digests);
    for (size_t i = 1; i < tokens->count; i++) {
        const struct token *a = &tokens->items[i - 1];
        const struct token *b = &tokens->items[i];
        if (compare_digests(a, b) == 0)
            return quota_fail(err, QUOTA_INVALID, "line %zu: line %zu has the same secret",
                              a->line > b->line ? a->line : b->line,
                              a->line > b->line ? b->line : a->line);
    }
    return QUOTA_OK;
}

enum quota_status tokens_parse(struct text file, uint64_t salt, struct tokens **out,
                               struct quota_error *err)
{
    *out = NULL;
    struct decoded decoded;
    TRY(encoding_decode(file, &decoded, err));

    struct tokens *tokens = calloc(1, sizeof *tokens);
    enum quota_status status = QUOTA_OK;
    if (tokens == NULL) {
        status = quota_fail(err, QUOTA_NOMEM, "no memory for the tokens");
    } else {
        tokens->salt = salt;
        status = read_lines(tokens, decoded.text, err);
    }
    encoding_release(&decoded);
    if (status == QUOTA_OK)
        *out = tokens;
    else
        tokens_destroy(tokens);
    return status;
}

void tokens_destroy(struct tokens *tokens)
{
    if (tokens == NULL)
        return;
    for (size_t i = 0; i < tokens->count; i++)
        free(tokens->items[i].scope);
    free(tokens->items);
    free(tokens);
}

const struct identity *tokens_find(const struct tokens *tokens, struct text secret)
{
    unsigned char digest[DIGEST_BYTES];
    if (!digest_of(tokens->salt, secret, digest))
        return NULL;
    const struct token *found =
        bsearch(digest, tokens->items, tokens->count, sizeof *tokens->items, compare_digests);
    return found == NULL ? NULL : &found->identity;
}
