/* How the process is told to run: flags and QUOTAD_* variables, from one table. */
#ifndef SERVER_OPTIONS_H
#define SERVER_OPTIONS_H

#include <stdio.h>

#include "quota/engine/engine.h"
#include "server/os/address.h"
#include "server/os/log.h"

#define OPTIONS_MAX_ADDRESSES 16
#define OPTIONS_MAX_THREADS 64
#define OPTIONS_MAX_POLL_SLOTS 64

struct addresses {
    struct address items[OPTIONS_MAX_ADDRESSES];
    size_t count;
};

struct etcd_options {
    const char *urls, *prefix, *user, *password_file, *ca, *cert, *key;
};

/* Strings borrow from the arguments and the environment, and are NULL when not given. */
struct options {
    const char *data;
    struct addresses listen;
    const char *tokens, *allowed_hosts, *tls_cert, *tls_key;
    bool insecure;
    int64_t threads, max_connections, max_body_mib, request_timeout_ms;
    int64_t refresh_ms;
    const char *time_zone;
    struct engine_options engine;
    bool top, history;
    int64_t history_mib, history_names;
    const char *primary, *node_id, *advertise, *node_token_file, *node_ca;
    bool promote, ephemeral;
    struct etcd_options etcd;
    int64_t push_backoff_ms, push_timeout_ms, poll_slots;
    const char *redis, *redis_ca, *redis_cert, *redis_key;
    int64_t redis_timeout_ms;
    int log_level;           /* an enum log_level */
    int log_format;          /* an enum log_format */
    int64_t manual_clock_ms; /* negative for the real clock */
    const char *verify;      /* "" for the data folder */
    const char *verify_head;
    bool help, version;
};

enum option_kind {
    OPTION_PATH,
    OPTION_OPTIONAL_PATH,
    OPTION_NAMES,
    OPTION_NODE_ID,
    OPTION_NODE_URL,
    OPTION_REDIS_URL,
    OPTION_TIME_ZONE,
    OPTION_ETCD_URLS,
    OPTION_TEXT,
    OPTION_ADDRESSES,
    OPTION_NUMBER,
    OPTION_DURATION,
    OPTION_INSTANT,
    OPTION_CHOICE,
    OPTION_SWITCH,
};

struct option_row {
    const char *name;
    enum option_kind kind;
    size_t offset;      /* in struct options */
    const char *preset; /* as it would be typed; NULL for none */
    const char *help;
    int64_t min, max;           /* of a number or a duration */
    const char *const *choices; /* there are `max` of them */
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* Reads NULL-terminated arguments, without the program's name, and `NAME=value` strings.
 * A flag wins over its variable, and an empty variable counts as unset. */
enum quota_status options_parse(char *const *arguments, char *const *environment,
                                struct options *out, struct quota_error *err);

void options_print_help(FILE *out);

#endif
