#include "server/cluster/follower_progress.h"

int64_t follower_progress_due_ms(const struct follower_progress *progress)
{
    return progress->has_news && !progress->standing.has_failed ? 0 : progress->due_ms;
}

struct attempt follower_progress_begin(struct follower_progress *progress, bool is_trail_empty)
{
    progress->has_news = false;
    return (struct attempt){.generation = progress->generation,
                            .turn = progress->turn,
                            .copy = progress->copy,
                            .is_trail_empty = is_trail_empty};
}

bool follower_progress_choose_start(struct follower_progress *progress, struct attempt *attempt,
                                    bool has_applied, bool has_staged)
{
    const struct copy *copy = &attempt->copy;
    struct position shared = has_applied ? copy->applied : (struct position){0};

    attempt->after = has_staged && copy->staged.id > shared.id ? copy->staged : shared;
    attempt->through = attempt->after;
    /* A copy that was edited, lost or restored no longer has all that it once confirmed. */
    bool is_current = attempt->generation == progress->generation && !attempt->is_trail_empty;
    if (is_current && shared.id < progress->standing.confirmed.id)
        progress->standing.confirmed = shared;
    progress->may_rebuild |= is_current && shared.id != 0;
    return has_applied || copy->identity != NODE_IDENTITY_UNTOLD ||
           (is_current && progress->may_rebuild);
}

void follower_progress_answered(struct follower_progress *progress, const struct attempt *attempt,
                                const struct receipt *receipt, int64_t now_ms, int64_t pause_ms)
{
    if (attempt->generation != progress->generation)
        return;
    progress->standing.is_online = true;
    progress->copy = receipt->copy;
    progress->turn = receipt->turn;
    progress->due_ms = now_ms;
    if (attempt->is_trail_empty)
        follower_progress_note_lost_trail(progress, receipt->copy.applied.id != 0 &&
                                                        receipt->copy.identity != 0);

    /* A node that can answer a question may still fail to store anything. */
    if (attempt->turn == 0)
        return;
    progress->standing.has_failed = false;
    if (!receipt->is_taken) {
        progress->due_ms += pause_ms;
    } else if (attempt->is_last) {
        progress->standing.confirmed = attempt->through;
        progress->due_ms += FOLLOWER_PROGRESS_HEARTBEAT_MS;
    }
}

/* The push may or may not have been taken, so the next only asks. That also keeps the retries to a
 * node that is away small. */
void follower_progress_failed(struct follower_progress *progress, const struct attempt *attempt,
                              bool is_online, int64_t now_ms, int64_t pause_ms)
{
    if (attempt->generation != progress->generation)
        return;
    progress->standing.is_online = is_online;
    progress->standing.has_failed = true;
    progress->turn = 0;
    progress->due_ms = now_ms + pause_ms;
}

void follower_progress_note_lost_trail(struct follower_progress *progress, bool node_has_trail)
{
    /* No trail passes through revision 0, so this cannot later pass for a confirmation. */
    if (node_has_trail != (progress->standing.confirmed.id != 0))
        progress->standing.confirmed = (struct position){.id = node_has_trail};
}

void follower_progress_note_news(struct follower_progress *progress)
{
    progress->has_news = true;
}

void follower_progress_note_other_trail(struct follower_progress *progress, bool has_confirmed)
{
    if (!has_confirmed)
        progress->standing.confirmed = (struct position){0};
    follower_progress_note_restart(progress);
}

void follower_progress_note_restart(struct follower_progress *progress)
{
    progress->generation++;
    progress->turn = 0;
    progress->due_ms = 0;
}

int64_t follower_progress_pause_ms(int64_t backoff_ms, uint64_t random)
{
    return (backoff_ms + 1) / 2 + (int64_t)(random % (uint64_t)(backoff_ms + 1));
}

int64_t follower_progress_skew_ms(int64_t told_ms, int64_t sent_ms, int64_t answered_ms)
{
    if (told_ms > answered_ms)
        return told_ms - answered_ms;
    return told_ms != 0 && told_ms < sent_ms ? told_ms - sent_ms : 0;
}
