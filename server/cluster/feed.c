#include "server/cluster/feed.h"

int64_t feed_due_ms(const struct feed *feed)
{
    return feed->has_news && !feed->standing.has_failed ? 0 : feed->due_ms;
}

struct attempt feed_begin(struct feed *feed, bool is_trail_empty)
{
    feed->has_news = false;
    return (struct attempt){
        .era = feed->era, .turn = feed->turn, .copy = feed->copy, .is_trail_empty = is_trail_empty};
}

bool feed_aim(struct feed *feed, struct attempt *attempt, bool has_applied, bool has_staged)
{
    const struct copy *copy = &attempt->copy;
    struct position shared = has_applied ? copy->applied : (struct position){0};

    attempt->after = has_staged && copy->staged.id > shared.id ? copy->staged : shared;
    attempt->through = attempt->after;
    /* A copy that was edited, lost or restored no longer has all that it once confirmed. */
    bool is_current = attempt->era == feed->era && !attempt->is_trail_empty;
    if (is_current && shared.id < feed->standing.confirmed.id)
        feed->standing.confirmed = shared;
    feed->may_rebuild |= is_current && shared.id != 0;
    return has_applied || copy->identity != NODE_IDENTITY_UNTOLD ||
           (is_current && feed->may_rebuild);
}

void feed_answered(struct feed *feed, const struct attempt *attempt, const struct receipt *receipt,
                   int64_t now_ms, int64_t pause_ms)
{
    if (attempt->era != feed->era)
        return;
    feed->standing.is_online = true;
    feed->copy = receipt->copy;
    feed->turn = receipt->turn;
    feed->due_ms = now_ms;
    if (attempt->is_trail_empty)
        feed_note_lost_trail(feed, receipt->copy.applied.id != 0 && receipt->copy.identity != 0);

    /* A node that can answer a question may still fail to store anything. */
    if (attempt->turn == 0)
        return;
    feed->standing.has_failed = false;
    if (!receipt->is_taken) {
        feed->due_ms += pause_ms;
    } else if (attempt->is_last) {
        feed->standing.confirmed = attempt->through;
        feed->due_ms += FEED_HEARTBEAT_MS;
    }
}

/* The push may or may not have been taken, so the next only asks. That also keeps the retries to a
 * node that is away small. */
void feed_failed(struct feed *feed, const struct attempt *attempt, bool is_online, int64_t now_ms,
                 int64_t pause_ms)
{
    if (attempt->era != feed->era)
        return;
    feed->standing.is_online = is_online;
    feed->standing.has_failed = true;
    feed->turn = 0;
    feed->due_ms = now_ms + pause_ms;
}

void feed_note_lost_trail(struct feed *feed, bool node_has_trail)
{
    /* No trail passes through revision 0, so this cannot later pass for a confirmation. */
    if (node_has_trail != (feed->standing.confirmed.id != 0))
        feed->standing.confirmed = (struct position){.id = node_has_trail};
}

void feed_note_news(struct feed *feed)
{
    feed->has_news = true;
}

void feed_note_other_trail(struct feed *feed, bool has_confirmed)
{
    if (!has_confirmed)
        feed->standing.confirmed = (struct position){0};
    feed_note_restart(feed);
}

void feed_note_restart(struct feed *feed)
{
    feed->era++;
    feed->turn = 0;
    feed->due_ms = 0;
}

int64_t feed_pause_ms(int64_t backoff_ms, uint64_t random)
{
    return (backoff_ms + 1) / 2 + (int64_t)(random % (uint64_t)(backoff_ms + 1));
}
