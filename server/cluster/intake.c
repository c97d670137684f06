#include "server/cluster/intake.h"

/* The key differs at each start, so turns can begin again. */
struct intake intake_start(int64_t epoch, bool is_copy_empty, uint64_t random)
{
    return (struct intake){.epoch = epoch,
                           .key = (int64_t)(random % NODE_MAX_NUMBER) + 1,
                           .turn = 1,
                           .is_copy_empty = is_copy_empty,
                           .is_bound = epoch != 0 && !is_copy_empty};
}

/* Deleting every quota leaves a trail, so a primary with none has never been written to. */
static bool is_empty_trail(const struct replica_batch *batch)
{
    return batch->after.id == 0 && batch->count == 0;
}

enum intake_verdict intake_judge(const struct intake *intake, const struct push *push,
                                 const struct copy *copy)
{
    const struct replica_batch *batch = &push->batch;

    if (push->epoch < intake->epoch)
        return INTAKE_LOWER_EPOCH;
    if (push->key != intake->key)
        return INTAKE_STRANGER;
    if (push->turn != intake->turn || !replica_fits(copy, batch))
        return INTAKE_IGNORE;
    if (batch->count == 0 && position_equal(batch->after, copy->applied))
        return INTAKE_CONFIRM;
    if (batch->after.id != 0 || intake_identity(intake, copy->identity) == 0)
        return INTAKE_STORE;

    /* The batch starts a rebuild, so its first entry has the sender's identity. */
    if (is_empty_trail(batch))
        return INTAKE_ERASURE;
    return intake->is_bound && batch->entries[0].stamp != copy->identity ? INTAKE_FOREIGN
                                                                         : INTAKE_STORE;
}

void intake_take(struct intake *intake, const struct push *push, const struct copy *copy)
{
    intake->epoch = push->epoch;
    intake->is_copy_empty = is_empty_trail(&push->batch);
    intake->is_bound = !intake->is_copy_empty && (intake->is_bound || copy->applied.id == 0);
    intake->turn++;
}

void intake_complete(struct intake *intake)
{
    intake->is_bound = !intake->is_copy_empty;
}

int64_t intake_bound_epoch(const struct intake *intake)
{
    return intake->is_bound || intake->is_copy_empty ? intake->epoch : 0;
}

int64_t intake_identity(const struct intake *intake, int64_t identity_of_copy)
{
    return intake->is_copy_empty ? 0 : identity_of_copy;
}
