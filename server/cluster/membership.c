#include "server/cluster/membership.h"

#include <stdio.h>
#include <unistd.h>

/* A host's name is not bound by the rules for an id, so one that breaks them is replaced. */
static void name_after_machine(uint16_t port, char out[NODE_ID_SIZE])
{
    char machine[ADDRESS_NAME_SIZE] = "";
    struct quota_error err;

    (void)gethostname(machine, sizeof machine - 1);
    (void)snprintf(out, NODE_ID_SIZE, "%.58s:%u", machine, port);
    if (node_id_check(text_of(out), &err) != QUOTA_OK)
        (void)snprintf(out, NODE_ID_SIZE, "node:%u", port);
}

void membership_init(struct membership *membership, const struct options *options,
                     const struct listener *listeners)
{
    const struct listener *tcp = NULL;
    for (size_t i = options->listen.count; i-- > 0;) {
        if (!listeners[i].address.is_unix && listeners[i].address.protocol == PROTOCOL_HTTP)
            tcp = &listeners[i];
    }

    membership->is_follower =
        options->etcd.urls != NULL || (options->primary != NULL && !options->promote);
    membership->follower_count = membership->is_follower;
    if (options->node_id != NULL)
        text_copy(membership->node_id, text_of(options->node_id));
    else
        name_after_machine(tcp == NULL ? 0 : tcp->address.port, membership->node_id);

    char listening[LISTENER_URL_SIZE] = "";
    struct quota_error err;
    struct node_url url;
    if (tcp != NULL)
        listener_url(tcp, options->tls_cert != NULL, listening);
    const char *given = options->advertise != NULL ? options->advertise : listening;
    if (node_url_parse(text_of(given), &url, &err) == QUOTA_OK)
        node_url_format(&url, membership->url);
}
