/* The tokens file, against a second reading made with strtok. */
#include <stdlib.h>
#include <strings.h>

#include "api/transfer/encoding.h"
#include "server/auth/tokens.h"
#include "tests/fuzz/oracle.h"

/* No word of our own messages is as long. */
#define TELLTALE_BYTES 20

static void blank_out(char *file, const char *blank)
{
    for (char *at = strstr(file, blank); at != NULL; at = strstr(at, blank))
        memset(at, ' ', strlen(blank));
}

static void check_near_misses(const struct tokens *tokens, const char *secret)
{
    const struct identity *owner = tokens_find(tokens, text_of(secret));
    size_t length = strlen(secret);

    MUST(tokens_find(tokens, (struct text){secret, length - 1}) != owner);
    MUST(tokens_find(tokens, (struct text){secret, length + 1}) == NULL); /* with its NUL */
    MUST(tokens_find(tokens, (struct text){secret + 1, length - 1}) != owner);
}

static const char *unquoted(char *word)
{
    size_t last = strlen(word) - 1;
    if (last == 0 || word[0] != word[last] || strchr("\"'`", word[0]) == NULL)
        return word;
    word[last] = '\0';
    return word + 1;
}

/* Says whether the line has a token. */
static bool check_line(const struct tokens *tokens, char *line)
{
    const char *words[4] = {NULL};
    char *rest = NULL;
    size_t count = 0;

    for (char *word = strtok_r(line, " \t", &rest);
         word != NULL && word[0] != '#' && count < COUNT_OF(words);
         word = strtok_r(NULL, " \t", &rest))
        words[count++] = unquoted(word);
    if (count == 0)
        return false;
    MUST(count >= 3);

    const struct identity *identity = tokens_find(tokens, text_of(words[2]));
    MUST(identity != NULL && strcmp(identity->name, words[0]) == 0);
    MUST(identity->role != ROLE_NONE && oracle_is_printable(text_of(identity->name)));
    MUST(strcasecmp(routes_role_names[identity->role], words[1]) == 0);
    MUST((identity->scope != NULL) == (count > 3));
    MUST(count == 3 || token_scope_covers_path(identity->scope, words[3]));
    check_near_misses(tokens, words[2]);
    return true;
}

static void check_tokens(const struct tokens *tokens, char *file)
{
    char *rest = NULL;
    size_t count = 0;

    for (char *line = strtok_r(file, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest))
        count += check_line(tokens, line);
    MUST(count > 0 && tokens_find(tokens, text_of("")) == NULL);
}

static void check_nothing_is_quoted(const char *message, char *file)
{
    char *rest = NULL;

    for (const char *word = strtok_r(file, " \t\r\n", &rest); word != NULL;
         word = strtok_r(NULL, " \t\r\n", &rest))
        MUST(strlen(word) < TELLTALE_BYTES || strstr(message, word) == NULL);
}

void fuzz_input(struct text input)
{
    struct tokens *tokens = NULL;
    struct decoded decoded;
    struct quota_error err;
    struct quota_error decoding_err;
    bool is_taken = oracle_accepts(tokens_parse(input, input.length, &tokens, &err), &err);

    MUST(is_taken == (tokens != NULL));
    if (encoding_decode(input, &decoded, &decoding_err) != QUOTA_OK) {
        MUST(!is_taken);
        return;
    }

    char *file = oracle_string(decoded.text);
    blank_out(file, "\u00a0");
    blank_out(file, "\ufeff");
    if (is_taken)
        check_tokens(tokens, file);
    else
        check_nothing_is_quoted(err.message, file);
    free(file);
    encoding_release(&decoded);
    tokens_destroy(tokens);
}
