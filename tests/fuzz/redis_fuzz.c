/* The Redis URL, and the addresses that Redis names in a redirect: what is taken can be written out
 * and read again, and no refusal quotes what might be a password. */
#include <stdio.h>
#include <stdlib.h>

#include "storage/redis/redis_url.h"
#include "tests/fuzz/oracle.h"

#define SECRET "hunter2"

static void write_encoded(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    for (; *text != '\0'; text++)
        fprintf(out, "%%%02x", (unsigned char)*text);
}

static char *spell(const struct redis_url *url)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    MUST(out != NULL);

    write_encoded(out, url->group[0] != '\0' ? "redis+sentinel://" : "redis://", url->login.user);
    write_encoded(out, ":", url->login.password);
    for (size_t i = 0; i < url->host_count; i++)
        fprintf(out, "%s[%s]:%d", i == 0 ? "@" : ",", url->hosts[i].host, url->hosts[i].port);
    if (url->group[0] != '\0')
        write_encoded(out, "/", url->group);
    fprintf(out, "/%u", url->database);
    write_encoded(out, "?prefix=", url->prefix);
    write_encoded(out, "&sentinel_user=", url->sentinel_login.user);
    write_encoded(out, "&sentinel_password=", url->sentinel_login.password);
    MUST(fclose(out) == 0);
    return text;
}

static bool same_login(const struct redis_login *a, const struct redis_login *b)
{
    return strcmp(a->user, b->user) == 0 && strcmp(a->password, b->password) == 0;
}

static void read_as_url(struct text input)
{
    struct redis_url url, again;
    struct quota_error err;
    if (!oracle_accepts(redis_url_parse(input, &url, &err), &err)) {
        MUST(strstr(err.message, SECRET) == NULL);
        return;
    }
    MUST(memchr(input.bytes, '\0', input.length) == NULL);

    char *spelled = spell(&url);
    MUST(redis_url_parse(text_of(spelled), &again, &err) == QUOTA_OK);
    MUST(url.host_count > 0 && again.host_count == url.host_count);
    for (size_t i = 0; i < url.host_count; i++)
        MUST(redis_address_equal(&url.hosts[i], &again.hosts[i]));
    MUST(same_login(&url.login, &again.login));
    MUST(same_login(&url.sentinel_login, &again.sentinel_login));
    MUST(strcmp(url.group, again.group) == 0 && strcmp(url.prefix, again.prefix) == 0);
    MUST(url.database == again.database);
    free(spelled);
}

/* An address goes into the log as it is. */
static void read_as_address(struct text input)
{
    struct redis_address address = {.port = 1};
    if (!redis_address_parse(input, &address))
        return;
    MUST(oracle_is_printable(input));
    MUST(address.port >= 1 && address.port <= UINT16_MAX);
}

void fuzz_input(struct text input)
{
    read_as_url(input);
    read_as_address(input);
}
