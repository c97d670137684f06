/* What a cluster keeps in etcd, and the transactions that change it. Each value is JSON.
 *
 *     PREFIX/acknowledged   the latest epoch, and the position that a primary must hold
 *     PREFIX/leader         the primary, on its lease
 *     PREFIX/members/ID     each live node, on its lease
 *
 * Every transaction that changes the first two is conditional on both, so one that is repeated or
 * arrives late does nothing. Each also reads the keys again, whether or not its conditions held.
 * One thread at a time may use these. */
#ifndef SERVER_ETCD_KEYS_H
#define SERVER_ETCD_KEYS_H

#include "api/cluster/node_message.h"
#include "server/etcd/client.h"

struct leader {
    char id[NODE_ID_SIZE];
    char url[NODE_URL_SIZE];
    int64_t lease;
    int64_t created; /* etcd's revision when it was elected; 0 if there is no leader */
};

struct acknowledged {
    int64_t epoch, identity;
    struct position position;
    /* Who was elected for the epoch. The next primary lists it as a follower. */
    char primary_id[NODE_ID_SIZE];
    bool is_primary_ephemeral;
    int64_t modified; /* etcd's revision when it was last written; 0 if it never was */
};

struct live_node {
    char id[NODE_ID_SIZE];
    int64_t identity, epoch; /* of its copy */
    int64_t lost_epoch;      /* the epoch whose primary it does not hear from, or 0 */
};

struct keys {
    struct etcd_client *client;
    const char *prefix, *own_id;

    /* As last read. */
    int64_t revision;
    struct leader leader;
    struct acknowledged acknowledged;
    bool is_member; /* this node's own key is there */
    /* The members but this node, and but those that have another cluster's trail. */
    struct live_node others[NODE_MAX_FOLLOWERS];
    size_t other_count;
};

/* Without the members, `others` is left empty. */
enum quota_status keys_read(struct keys *keys, bool with_members, struct quota_error *err);

/* Writes this node's own key. It reads nothing. */
enum quota_status keys_announce(struct keys *keys, const struct live_node *self, int64_t lease,
                                struct quota_error *err);

/* Takes the leader key and writes `next`, if there is still no leader and nothing has been
 * acknowledged since the last read. keys->leader then says who has won. */
enum quota_status keys_campaign(struct keys *keys, const struct leader *self,
                                const struct acknowledged *next, struct quota_error *err);

/* For the leader. Sets *is_done if it still is the leader and no member has come since the last
 * read, and has then written `next` unless that is NULL. */
enum quota_status keys_acknowledge(struct keys *keys, const struct acknowledged *next,
                                   bool *is_done, struct quota_error *err);

/* For the leader. Deletes the leader key, if it is still its own. */
enum quota_status keys_resign(struct keys *keys, struct quota_error *err);

#endif
