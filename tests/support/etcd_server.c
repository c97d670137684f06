#include "tests/support/etcd_server.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

void etcd_server_create(struct etcd_server *members, size_t count, const char *tls_folder)
{
    char cluster[sizeof members->cluster] = "";

    for (size_t i = 0; i < count; i++) {
        struct etcd_server *member = &members[i];
        size_t used = strlen(cluster);
        *member = (struct etcd_server){endpoint_reserve_port(), endpoint_reserve_port(),
                                       .data = folder_create(), .tls_folder = tls_folder};
        snprintf(member->url, sizeof member->url, "%s://127.0.0.1:%d",
                 tls_folder != NULL ? "https" : "http", member->port);
        snprintf(cluster + used, sizeof cluster - used, "%se%d=http://127.0.0.1:%d",
                 i > 0 ? "," : "", member->port, member->peer_port);
    }
    for (size_t i = 0; i < count; i++)
        memcpy(members[i].cluster, cluster, sizeof cluster);
}

/* A lone member elects itself, and need not wait etcd's usual second for that. */
static void launch(struct etcd_server *server, bool is_alone)
{
    const char *tls = server->tls_folder;
    char name[16], peer_url[32];
    const char *const *environment =
        is_alone ? WORDS("ETCD_HEARTBEAT_INTERVAL=10", "ETCD_ELECTION_TIMEOUT=100") : NULL;

    snprintf(name, sizeof name, "e%d", server->port);
    snprintf(peer_url, sizeof peer_url, "http://127.0.0.1:%d", server->peer_port);
    server->process = process_start(
        WORDS("etcd", "--name", name, "--data-dir", server->data, "--listen-client-urls",
              server->url, "--advertise-client-urls", server->url, "--listen-peer-urls", peer_url,
              "--initial-advertise-peer-urls", peer_url, "--initial-cluster", server->cluster,
              "--bcrypt-cost=4", tls == NULL ? NULL : "--cert-file",
              tls == NULL ? NULL : folder_path(tls, "server.pem"), "--key-file",
              tls == NULL ? NULL : folder_path(tls, "server.key"), "--trusted-ca-file",
              tls == NULL ? NULL : folder_path(tls, "ca.pem"), "--client-cert-auth"),
        environment);
}

static struct shell_result call(const struct etcd_server *server, const char *path,
                                const char *json)
{
    const char *tls = server->tls_folder;
    return shell_run("cd '%s' && curl -sS --fail-with-body --noproxy '*' -m 5 %s %s%s -d '%s'",
                     tls != NULL ? tls : server->data,
                     tls != NULL ? "--cacert ca.pem --cert client.pem --key client.key" : "",
                     server->url, path, json);
}

void etcd_server_start(struct etcd_server *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (members[i].process == NULL)
            launch(&members[i], count == 1);
    }
    /* This needs a quorum and no login. */
    for (size_t i = 0; i < count; i++)
        WAIT_UNTIL(call(&members[i], "/v3/lease/timetolive", "{\"ID\":1}").status == 0);
}

void etcd_server_kill(struct etcd_server *server)
{
    process_free(server->process);
    server->process = NULL;
}

void etcd_server_post(const struct etcd_server *server, const char *path, const char *json)
{
    struct shell_result result = call(server, path, json);
    if (result.status != 0)
        test_abort("etcd refused %s: %s%s", path, result.output, result.errors);
}
