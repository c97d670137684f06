/* Real etcd servers on loopback. The program is the `etcd` on PATH. */
#ifndef TESTS_SUPPORT_ETCD_SERVER_H
#define TESTS_SUPPORT_ETCD_SERVER_H

#include "tests/support/process.h"

struct etcd_server {
    int port, peer_port;
    char url[32];
    const char *data;
    char cluster[256];       /* the names and peer URLs of all its cluster's members */
    const char *tls_folder;  /* has ca.pem, server.pem and server.key, and client.pem and .key */
    struct process *process; /* NULL while it is down */
};

/* Picks ports and folders for the members of one cluster, and starts nothing. With a tls_folder
 * they speak only TLS, and require a client's certificate. */
void etcd_server_create(struct etcd_server *members, size_t count, const char *tls_folder);

/* Starts those that are down, with the data that they had, and returns once all are healthy. */
void etcd_server_start(struct etcd_server *members, size_t count);

/* Sends SIGKILL. Accepts one that is down or frozen. */
void etcd_server_kill(struct etcd_server *server);

/* Posts JSON, which has no single quote, to a path of the gateway, and requires success. */
void etcd_server_post(const struct etcd_server *server, const char *path, const char *json);

#endif
