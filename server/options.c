#include "server/options.h"

#include <ctype.h>
#include <inttypes.h>

#include "api/cluster/node_address.h"
#include "quota/model/limit_parse.h"
#include "server/etcd/client.h"
#include "server/os/clock.h"
#include "server/os/system.h"
#include "server/os/time_zone.h"
#include "storage/redis/redis_url.h"

#define MAX_DEFAULT_THREADS 4
#define VARIABLE_NAME_SIZE 64

static enum quota_status read_number(const struct option_row *row, const char *value, int64_t *out,
                                     struct quota_error *err)
{
    uint32_t number = 0;
    if (!text_to_number(text_of(value), 10, &number) || number < row->min || number > row->max)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, value,
                          row->min, row->max);
    *out = number;
    return QUOTA_OK;
}

static enum quota_status read_duration(const struct option_row *row, const char *value,
                                       int64_t *out_ms, struct quota_error *err)
{
    enum quota_status status = instant_parse_duration(text_of(value), out_ms, err);
    if (status == QUOTA_OK && (*out_ms < row->min || *out_ms > row->max))
        return quota_fail(err, QUOTA_INVALID, "\"%s\" is not from %" PRId64 "ms to %" PRId64 "s",
                          value, row->min, row->max / 1000);
    return status;
}

static enum quota_status read_instant(const char *value, int64_t *out_ms, struct quota_error *err)
{
    enum quota_status status = instant_parse(text_of(value), out_ms, err);
    if (status == QUOTA_OK && *out_ms > CLOCK_MAX_MS)
        return quota_fail(err, QUOTA_INVALID, "\"%s\" is too late: the clock ends in 2200", value);
    return status;
}

static enum quota_status read_switch(const char *value, bool *out, struct quota_error *err)
{
    static const char *const words[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    int index = 0;
    if (limit_parse_choice("a switch", text_of(value), words, COUNT_OF(words), &index, err) !=
        QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID, "\"%s\" is neither on nor off", value);
    *out = index % 2 == 1;
    return QUOTA_OK;
}

/* Adds a list with commas between, which is how one variable holds several. */
static enum quota_status read_addresses(const char *value, struct addresses *out,
                                        struct quota_error *err)
{
    for (;; value++) {
        struct text item = {value, strcspn(value, ",")};
        if (out->count == OPTIONS_MAX_ADDRESSES)
            return quota_fail(err, QUOTA_INVALID, "give at most %d addresses",
                              OPTIONS_MAX_ADDRESSES);
        enum quota_status status = address_parse(text_trim(item), &out->items[out->count++], err);
        value += item.length;
        if (status != QUOTA_OK || *value == '\0')
            return status;
    }
}

static enum quota_status read_value(const struct option_row *row, const char *value,
                                    struct options *options, struct quota_error *err)
{
    void *field = (char *)options + row->offset;
    if (*value == '\0' && row->kind != OPTION_OPTIONAL_PATH)
        return quota_fail(err, QUOTA_INVALID, "it needs a value");
    switch (row->kind) {
    case OPTION_PATH:
    case OPTION_OPTIONAL_PATH:
    case OPTION_NAMES:
    case OPTION_TEXT:
        *(const char **)field = value;
        break;
    case OPTION_NODE_ID:
        *(const char **)field = value;
        return node_id_check(text_of(value), err);
    case OPTION_NODE_URL:
        *(const char **)field = value;
        return node_url_parse(text_of(value), &(struct node_url){0}, err);
    case OPTION_REDIS_URL:
        *(const char **)field = value;
        return redis_url_parse(text_of(value), &(struct redis_url){0}, err);
    case OPTION_TIME_ZONE:
        *(const char **)field = value;
        return time_zone_check(value, err);
    case OPTION_ETCD_URLS:
        *(const char **)field = value;
        return etcd_endpoints_parse(value, &(struct etcd_endpoints){0}, err);
    case OPTION_ADDRESSES:
        return read_addresses(value, field, err);
    case OPTION_NUMBER:
        return read_number(row, value, field, err);
    case OPTION_DURATION:
        return read_duration(row, value, field, err);
    case OPTION_INSTANT:
        return read_instant(value, field, err);
    case OPTION_CHOICE:
        return limit_parse_choice("value", text_of(value), row->choices, (size_t)row->max, field,
                                  err);
    case OPTION_SWITCH:
        return read_switch(value, field, err);
    }
    return QUOTA_OK;
}

static const struct option_row *find_row(struct text flag)
{
    if (!text_starts_with(flag, "--"))
        return NULL;
    for (size_t i = 0; i < option_count; i++) {
        if (text_equal(text_after(flag, 2), text_of(option_table[i].name)))
            return &option_table[i];
    }
    return NULL;
}

/* Reads the flag at *cursor with its value, and moves past both. */
static enum quota_status read_flag(char *const **cursor, uint64_t *given, struct options *options,
                                   struct quota_error *err)
{
    const char *argument = *(*cursor)++;
    struct text flag = {argument, strcspn(argument, "=")};
    const struct option_row *row = find_row(flag);
    if (row == NULL && text_find(flag, "://") < flag.length) /* it may hold a password */
        return quota_fail(err, QUOTA_INVALID, "a URL must follow an option, as in --redis URL");
    if (row == NULL)
        return quota_fail(err, QUOTA_INVALID, "there is no option \"%.*s\"", TEXT_SHOWN(flag));

    const char *next = **cursor;
    const char *value = row->kind == OPTION_SWITCH ? "on" : "";
    if (argument[flag.length] == '=')
        value = argument + flag.length + 1;
    else if (next != NULL && strncmp(next, "--", 2) != 0 && strcmp(next, "-h") != 0)
        value = *(*cursor)++;

    *given |= UINT64_C(1) << (row - option_table);
    enum quota_status status = read_value(row, value, options, err);
    return status == QUOTA_OK ? status
                              : quota_fail(err, status, "--%s: %s", row->name, err->message);
}

static void name_variable(const struct option_row *row, char out[VARIABLE_NAME_SIZE])
{
    (void)snprintf(out, VARIABLE_NAME_SIZE, "QUOTAD_%s", row->name);
    for (; *out != '\0'; out++)
        *out = (char)(*out == '-' ? '_' : toupper((unsigned char)*out));
}

static enum quota_status read_variable_or_preset(const struct option_row *row,
                                                 char *const *environment, struct options *options,
                                                 struct quota_error *err)
{
    char name[VARIABLE_NAME_SIZE];
    name_variable(row, name);
    size_t length = strlen(name);
    const char *value = row->preset;

    for (; *environment != NULL; environment++) {
        const char *entry = *environment;
        if (strncmp(entry, name, length) == 0 && entry[length] == '=' && entry[length + 1] != '\0')
            value = entry + length + 1;
    }
    enum quota_status status = value == NULL ? QUOTA_OK : read_value(row, value, options, err);
    return status == QUOTA_OK ? status : quota_fail(err, status, "%s: %s", name, err->message);
}

/* Whoever gives these believes that the password is safe, so a plain URL must not pass. */
static enum quota_status check_redis_tls(const struct options *options, struct quota_error *err)
{
    if ((options->redis_cert == NULL) != (options->redis_key == NULL))
        return quota_fail(err, QUOTA_INVALID, "give both --redis-cert and --redis-key");
    if ((options->redis_ca != NULL || options->redis_cert != NULL) && options->redis != NULL &&
        !redis_url_asks_for_tls(text_of(options->redis)))
        return quota_fail(err, QUOTA_INVALID,
                          "--redis-ca and --redis-cert are for TLS, so --redis must start with "
                          "rediss:// or rediss+sentinel://");
    return QUOTA_OK;
}

enum quota_status options_parse(char *const *arguments, char *const *environment,
                                struct options *out, struct quota_error *err)
{
    int64_t cores = system_core_count();
    *out = (struct options){.engine = engine_default_options(),
                            .threads = cores < MAX_DEFAULT_THREADS ? cores : MAX_DEFAULT_THREADS,
                            .manual_clock_ms = -1};
    enum quota_status status = QUOTA_OK;
    uint64_t given = 0;

    while (status == QUOTA_OK && *arguments != NULL) {
        out->help = strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0;
        out->version = strcmp(*arguments, "--version") == 0;
        if (out->help || out->version)
            return QUOTA_OK;
        status = read_flag(&arguments, &given, out, err);
    }
    for (size_t i = 0; status == QUOTA_OK && i < option_count; i++) {
        if ((given >> i & 1) == 0)
            status = read_variable_or_preset(&option_table[i], environment, out, err);
    }
    if (status == QUOTA_OK)
        status = check_redis_tls(out, err);
    if (status == QUOTA_OK)
        status = etcd_check_options(out, err);
    if (status == QUOTA_OK && out->verify_head != NULL && out->verify == NULL)
        return quota_fail(err, QUOTA_INVALID, "--verify-head needs --verify");
    if (status == QUOTA_OK && (out->tls_cert == NULL) != (out->tls_key == NULL))
        return quota_fail(err, QUOTA_INVALID, "TLS needs both --tls-cert and --tls-key");
    return status;
}

void options_print_help(FILE *out)
{
    static const char *const placeholders[] = {
        [OPTION_PATH] = "PATH",
        [OPTION_ADDRESSES] = "ADDRESS",
        [OPTION_NUMBER] = "N",
        [OPTION_DURATION] = "DURATION",
        [OPTION_INSTANT] = "TIME",
        [OPTION_CHOICE] = "WORD",
        [OPTION_SWITCH] = "[on|off]",
        [OPTION_NAMES] = "NAME,...",
        [OPTION_NODE_ID] = "ID",
        [OPTION_NODE_URL] = "URL",
        [OPTION_REDIS_URL] = "URL",
        [OPTION_ETCD_URLS] = "URL,...",
        [OPTION_TEXT] = "TEXT",
        [OPTION_TIME_ZONE] = "ZONE",
        [OPTION_OPTIONAL_PATH] = "[PATH]",
    };

    (void)fputs("Usage: quotad [OPTION]...\n"
                "Keeps request quotas for many tenants, and answers checks over HTTP.\n\n",
                out);
    for (size_t i = 0; i < option_count; i++) {
        const struct option_row *row = &option_table[i];
        (void)fprintf(out, "  --%s %s", row->name, placeholders[row->kind]);
        if (row->preset != NULL)
            (void)fprintf(out, "  (default: %s)", row->preset);
        (void)fprintf(out, "\n      %s\n", row->help);
    }
    (void)fputs("  --help, --version\n\n"
                "Each option is also a variable: QUOTAD_MAX_BUCKETS for --max-buckets.\n"
                "Durations read 250ms, 2s, 15m, 1h or 7d.\n",
                out);
}
