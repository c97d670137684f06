/* Real Redis servers on loopback that keep nothing on disk. The programs are the `redis-server` and
 * `redis-cli` on PATH, which may be Valkey's. */
#ifndef TESTS_SUPPORT_REDIS_SERVER_H
#define TESTS_SUPPORT_REDIS_SERVER_H

#include "tests/support/process.h"

/* Needs percent-encoding in a URL, and no quoting in a shell. */
#define REDIS_PASSWORD "s3cret/@pw"
#define REDIS_PASSWORD_IN_URL "s3cret%2F%40pw"
#define REDIS_GROUP "quotas"
#define REDIS_GROUP_SIZE 3

struct redis_server {
    int port, bus_port;
    const char *tls_folder;  /* or NULL */
    char url[96];            /* with REDIS_PASSWORD, which every server requires */
    struct process *process; /* NULL while it is down */
};

/* Makes the servers that are created from now on speak only TLS, with the folder's server.pem and
 * server.key. They demand a certificate from its ca.pem. NULL ends that. */
void redis_server_use_tls(const char *folder);

/* Picks ports, and starts nothing. */
struct redis_server redis_server_create(void);

/* Returns once it answers. `settings` is more lines for its configuration. */
void redis_server_start(struct redis_server *server, const char *settings);

/* Sends SIGKILL. Accepts one that is down or frozen. */
void redis_server_kill(struct redis_server *server);

/* What redis-cli prints for these shell words. It lasts until the next shell_output. */
PRINTF_LIKE(2)
const char *redis_server_ask(const struct redis_server *server, const char *format, ...);

/* The number after a label in INFO, such as "cmdstat_evalsha:calls=", or 0 if it is not there. */
int64_t redis_server_figure(const struct redis_server *server, const char *label);

/* Starts a primary, its replica, and sentinels that watch them as REDIS_GROUP. */
void redis_server_start_group(struct redis_server *primary, struct redis_server *replica,
                              struct redis_server sentinels[REDIS_GROUP_SIZE]);

/* Starts a Cluster whose primaries each have a third of the slots, in order. */
void redis_server_start_cluster(struct redis_server primaries[REDIS_GROUP_SIZE]);

#endif
