/* What the primary knows of one follower, and decides to send it. There is no I/O here, no clock
 * and no lock.
 *
 * The audit trail is the queue, so this state is the same size however far behind its node is. One
 * attempt is open at a time. The sender begins it, looks the copy's positions up in the trail,
 * chooses where to start, sends, and then reports that it was answered or has failed. */
#ifndef SERVER_CLUSTER_FOLLOWER_PROGRESS_H
#define SERVER_CLUSTER_FOLLOWER_PROGRESS_H

#include "api/cluster/node_message.h"
#include "api/core/cluster.h"

/* A node that has everything is still sent an empty push this often. That is how each end notices
 * that the other has gone, and the primary that a copy has been edited. */
#define FOLLOWER_PROGRESS_HEARTBEAT_MS 1000

/* Zeroed, it knows nothing of its node, and is due. */
struct follower_progress {
    struct standing standing;
    struct copy copy;   /* as of the last receipt */
    int64_t turn;       /* 0 when a receipt is needed before anything can be sent */
    int64_t generation; /* rises whenever the outcome of an open attempt would mislead */
    int64_t due_ms;
    bool has_news; /* something has changed since the last attempt began */
    /* There is evidence that the node's copy is from this cluster, or may be given up. It matters
     * only for a node that does not tell its identity, and so would not defend its copy. */
    bool may_rebuild;
};

struct attempt {
    int64_t generation, turn; /* with no turn it only asks for a receipt, and has no start */
    struct copy copy;
    bool is_trail_empty;
    struct position after; /* set by follower_progress_choose_start */
    /* Set by the caller, from what it sends: the last entry, or `after` if there is none. */
    struct position through;
    bool is_last;
};

/* When the next attempt should begin. News does not cut a pause after a failure short. */
int64_t follower_progress_due_ms(const struct follower_progress *progress);

struct attempt follower_progress_begin(struct follower_progress *progress, bool is_trail_empty);

/* Chooses where to send from, given which of the copy's positions the trail passes through.
 * Returns false if nothing may be sent, since it could replace another cluster's copy. */
bool follower_progress_choose_start(struct follower_progress *progress, struct attempt *attempt,
                                    bool has_applied, bool has_staged);

void follower_progress_answered(struct follower_progress *progress, const struct attempt *attempt,
                                const struct receipt *receipt, int64_t now_ms, int64_t pause_ms);

/* `is_online` says that the node did answer, but with an error. */
void follower_progress_failed(struct follower_progress *progress, const struct attempt *attempt,
                              bool is_online, int64_t now_ms, int64_t pause_ms);

/* Call it on a primary whose trail is empty. Its nodes have nothing to confirm, so `confirmed` is
 * used to record that the node has a trail, and cluster.db thereby remembers the loss. */
void follower_progress_note_lost_trail(struct follower_progress *progress, bool node_has_trail);

/* The trail has grown, or the list of followers has changed. */
void follower_progress_note_news(struct follower_progress *progress);

/* The trail was replaced by another, which may not pass through the confirmed position. */
void follower_progress_note_other_trail(struct follower_progress *progress, bool has_confirmed);

/* The node has registered, after starting again. */
void follower_progress_note_restart(struct follower_progress *progress);

/* How far a node's clock is ahead of ours, from the time in its receipt, and ours before and after
 * the push. It read its clock between those two, so only what lies outside them is counted, and a
 * slow link never shows as skew. */
int64_t follower_progress_skew_ms(int64_t told_ms, int64_t sent_ms, int64_t answered_ms);

/* Gives a random pause of between half and one and a half times the backoff. */
int64_t follower_progress_pause_ms(int64_t backoff_ms, uint64_t random);

#endif
