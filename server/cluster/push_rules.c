#include "server/cluster/push_rules.h"

/* The key differs at each start, so turns can begin again. */
struct push_rules push_rules_start(int64_t epoch, bool is_copy_empty, uint64_t random)
{
    return (struct push_rules){.epoch = epoch,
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

enum push_rules_verdict push_rules_judge(const struct push_rules *push_rules,
                                         const struct push *push, const struct copy *copy)
{
    const struct replica_batch *batch = &push->batch;

    if (push->epoch < push_rules->epoch)
        return PUSH_RULES_LOWER_EPOCH;
    if (push->key != push_rules->key)
        return PUSH_RULES_STRANGER;
    if (push->turn != push_rules->turn || !replica_fits(copy, batch))
        return PUSH_RULES_IGNORE;
    if (batch->count == 0 && position_equal(batch->after, copy->applied))
        return PUSH_RULES_CONFIRM;
    if (batch->after.id != 0 || push_rules_identity(push_rules, copy->identity) == 0)
        return PUSH_RULES_STORE;

    /* The batch starts a rebuild, so its first entry has the sender's identity. */
    if (is_empty_trail(batch))
        return PUSH_RULES_ERASURE;
    return push_rules->is_bound && batch->entries[0].stamp != copy->identity ? PUSH_RULES_FOREIGN
                                                                             : PUSH_RULES_STORE;
}

void push_rules_take(struct push_rules *push_rules, const struct push *push,
                     const struct copy *copy)
{
    push_rules->epoch = push->epoch;
    push_rules->is_copy_empty = is_empty_trail(&push->batch);
    push_rules->is_bound =
        !push_rules->is_copy_empty && (push_rules->is_bound || copy->applied.id == 0);
    push_rules->turn++;
}

void push_rules_complete(struct push_rules *push_rules)
{
    push_rules->is_bound = !push_rules->is_copy_empty;
}

int64_t push_rules_bound_epoch(const struct push_rules *push_rules)
{
    return push_rules->is_bound || push_rules->is_copy_empty ? push_rules->epoch : 0;
}

int64_t push_rules_identity(const struct push_rules *push_rules, int64_t identity_of_copy)
{
    return push_rules->is_copy_empty ? 0 : identity_of_copy;
}
