#include "tests/support/redis_server.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

#define SLOTS 16384

static const char *tls_folder;

void redis_server_use_tls(const char *folder)
{
    tls_folder = folder;
}

struct redis_server redis_server_create(void)
{
    struct redis_server server = {.port = endpoint_reserve_port(),
                                  .bus_port = endpoint_reserve_port(),
                                  .tls_folder = tls_folder};
    snprintf(server.url, sizeof server.url, "%s://:%s@127.0.0.1:%d",
             tls_folder != NULL ? "rediss" : "redis", REDIS_PASSWORD_IN_URL, server.port);
    return server;
}

static char *port_settings(const struct redis_server *server)
{
    const char *tls = server->tls_folder;
    if (tls == NULL)
        return test_format("port %d", server->port);
    return test_format("port 0\ntls-port %d\ntls-replication yes\ntls-cluster yes\n"
                       "tls-cert-file %s/server.pem\ntls-key-file %s/server.key\n"
                       "tls-ca-cert-file %s/ca.pem",
                       server->port, tls, tls, tls);
}

static void launch(struct redis_server *server, const char *settings, const char *mode)
{
    const char *folder = folder_create();
    char *port = port_settings(server);
    char *text = test_format("bind 127.0.0.1\n%s\ndir %s\nrequirepass %s\n%s\n", port, folder,
                             REDIS_PASSWORD, settings);
    char *endpoint = test_format("127.0.0.1:%d", server->port);

    server->process =
        process_start(WORDS("redis-server", folder_write(folder, "redis.conf", text), mode), NULL);
    WAIT_UNTIL(endpoint_accepts(endpoint));
    free(endpoint);
    free(text);
    free(port);
}

void redis_server_start(struct redis_server *server, const char *settings)
{
    char *all = test_format("save \"\"\nmasterauth %s\nrepl-diskless-sync-delay 0\n%s",
                            REDIS_PASSWORD, settings);
    launch(server, all, NULL);
    free(all);
}

void redis_server_kill(struct redis_server *server)
{
    process_free(server->process);
    server->process = NULL;
}

const char *redis_server_ask(const struct redis_server *server, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *words = test_format_list(format, values);
    va_end(values);

    const char *folder = server->tls_folder;
    char *tls =
        folder == NULL
            ? NULL
            : test_format("--tls --cacert %s/ca.pem --cert %s/server.pem --key %s/server.key",
                          folder, folder, folder);
    const char *output = shell_output("redis-cli -h 127.0.0.1 -p %d %s --no-auth-warning -a %s %s",
                                      server->port, tls != NULL ? tls : "", REDIS_PASSWORD, words);
    free(tls);
    free(words);
    return output;
}

int64_t redis_server_figure(const struct redis_server *server, const char *label)
{
    const char *found = strstr(redis_server_ask(server, "INFO everything"), label);
    return found == NULL ? 0 : strtoll(found + strlen(label), NULL, 10);
}

/* Sentinels would take seconds to find each other and the replica, so they are told. */
static void start_sentinel(struct redis_server *sentinels, int place, int primary_port,
                           int replica_port)
{
    int next = (place + 1) % REDIS_GROUP_SIZE;
    int last = (place + 2) % REDIS_GROUP_SIZE;
    char *settings = test_format("sentinel myid %040d\n"
                                 "sentinel monitor " REDIS_GROUP " 127.0.0.1 %d 2\n"
                                 "sentinel auth-pass " REDIS_GROUP " " REDIS_PASSWORD "\n"
                                 "sentinel down-after-milliseconds " REDIS_GROUP " 1000\n"
                                 "sentinel failover-timeout " REDIS_GROUP " 2000\n"
                                 "sentinel known-replica " REDIS_GROUP " 127.0.0.1 %d\n"
                                 "sentinel known-sentinel " REDIS_GROUP " 127.0.0.1 %d %040d\n"
                                 "sentinel known-sentinel " REDIS_GROUP " 127.0.0.1 %d %040d",
                                 place + 1, primary_port, replica_port, sentinels[next].port,
                                 next + 1, sentinels[last].port, last + 1);
    launch(&sentinels[place], settings, "--sentinel");
    free(settings);
}

void redis_server_start_group(struct redis_server *primary, struct redis_server *replica,
                              struct redis_server sentinels[REDIS_GROUP_SIZE])
{
    *primary = redis_server_create();
    *replica = redis_server_create();
    char *following = test_format("replicaof 127.0.0.1 %d", primary->port);
    redis_server_start(primary, "");
    redis_server_start(replica, following);
    free(following);
    WAIT_UNTIL(strstr(redis_server_ask(replica, "INFO"), "master_link_status:up") != NULL);

    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        sentinels[i] = redis_server_create();
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        start_sentinel(sentinels, i, primary->port, replica->port);
}

static bool knows_every_slot(const struct redis_server *server)
{
    const char *info = redis_server_ask(server, "CLUSTER INFO");
    return strstr(info, "cluster_state:ok") != NULL && strstr(info, "slots_ok:16384") != NULL;
}

void redis_server_start_cluster(struct redis_server primaries[REDIS_GROUP_SIZE])
{
    for (int i = 0; i < REDIS_GROUP_SIZE; i++) {
        struct redis_server *server = &primaries[i];
        *server = redis_server_create();
        char *settings =
            test_format("cluster-enabled yes\ncluster-port %d\ncluster-require-full-coverage no",
                        server->bus_port);
        redis_server_start(server, settings);
        free(settings);
        redis_server_ask(server, "CLUSTER SET-CONFIG-EPOCH %d", i + 1);
        redis_server_ask(server, "CLUSTER ADDSLOTSRANGE %d %d", SLOTS * i / REDIS_GROUP_SIZE,
                         SLOTS * (i + 1) / REDIS_GROUP_SIZE - 1);
        for (int other = 0; other < i; other++)
            redis_server_ask(server, "CLUSTER MEET 127.0.0.1 %d %d", primaries[other].port,
                             primaries[other].bus_port);
    }
    for (int i = 0; i < REDIS_GROUP_SIZE; i++)
        WAIT_UNTIL(knows_every_slot(&primaries[i]));
}
