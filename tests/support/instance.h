/* The real quotad binary, running on a free loopback port.
 *
 *     struct instance *server = instance_start(&(struct instance_options){
 *         .flags = WORDS("--manual-clock", INSTANCE_EPOCH)});
 *     instance_set(server, "users/a", "{\"request_number\":\"1/min\"}");
 *     assert_int_equal(instance_check(server, "{\"user\":\"a\"}")->status, 200);
 *     instance_stop(server);
 */
#ifndef TESTS_SUPPORT_INSTANCE_H
#define TESTS_SUPPORT_INSTANCE_H

#include "tests/support/client.h"
#include "tests/support/process.h"

#define INSTANCE_EPOCH "2030-01-01T00:00:00Z"

/* Every field is optional. */
struct instance_options {
    const char *data;   /* default: a new temporary folder; to restart, pass the last one's */
    const char *listen; /* default: 127.0.0.1:0 */
    const char *const *flags;
    const char *const *environment; /* NAME=VALUE */
    const char *const *wrapper;     /* a command that execs quotad, such as prlimit or taskset */
    const char *program;            /* default: the quotad of this build */
    const char *token;              /* for `client` to send */
};

struct instance {
    struct process *process;
    struct client *client; /* NULL under TLS */
    const char *data;      /* the options' own, or one that lasts until the program exits */
    char *url;             /* from the first `listening on` */
    int port;              /* 0 on a Unix socket */
};

/* Returns once it listens. options may be NULL. */
struct instance *instance_start(const struct instance_options *options);

/* Only starts the program, for tests of how it refuses to run. */
struct process *instance_spawn(const struct instance_options *options);

/* What follows a scheme such as "redis://" where it listens. It lasts until the next call. */
const char *instance_endpoint(struct instance *instance, const char *scheme);

/* Sends SIGTERM, requires exit status 0 and no sanitizer's report, and frees. */
void instance_stop(struct instance *instance);

/* Sends SIGKILL, if it still runs, and frees. Accepts NULL. */
void instance_kill(struct instance *instance);

/* Frees all but the process, which runs on and which the caller then owns. */
struct process *instance_detach(struct instance *instance);

/* PUT /v1/quotas/SUBJECT {"limits": LIMITS}, which must get 200. */
const struct client_reply *instance_set(struct instance *instance, const char *subject,
                                        const char *limits);

/* POST /v1/check, which must get 200 or 429. */
const struct client_reply *instance_check(struct instance *instance, const char *body);

/* GET, which must get 200. */
const struct client_reply *instance_get(struct instance *instance, const char *path);

/* A series of /metrics, such as "quotad_tickets". */
int64_t instance_metric(struct instance *instance, const char *series);

/* The latest in force, from /v1/status. */
int64_t instance_revision(struct instance *instance);

/* Moves the manual clock. */
void instance_advance(struct instance *instance, int64_t ms);

#endif
