/* The real progress and push rules, for 100 followers on a network that loses, repeats and delays
 * messages, while nodes freeze, crash and are edited, backups are restored and a follower is
 * promoted. Some nodes start with another cluster's trail, and others are pointed at a primary that
 * has lost all its data, claims the highest epoch and is later written to. Only the databases are
 * modelled: every trail is a path from the root of one tree of entries. */
#include <inttypes.h>
#include <string.h>

#include "server/cluster/follower_progress.h"
#include "server/cluster/push_rules.h"
#include "tests/support/rng.h"
#include "tests/support/test.h"

#define NODES 100
#define MAX_ENTRIES 8192
#define MAX_MESSAGES 32768
#define BATCH_ENTRIES 16
#define TICK_MS 20
#define TROUBLE_MS 40000
#define CALM_MS 15000
#define TIMEOUT_MS 500
#define BACKOFF_MS 100
#define IMPOSTOR 2 /* the index of the primary that has lost its data */

/* Entry 0 is the root. An entry's stamp is its index, so a position leads back to it. */
struct entry {
    struct position position;
    int parent;
    int first;         /* on the path to here, so its stamp is the identity */
    int last_deletion; /* the latest on the path to here, or 0 */
    bool was_head;
};

struct channel {
    bool is_known; /* the node has registered */
    int64_t key;
    struct follower_progress progress;
    struct attempt attempt;
    int64_t serial, deadline_ms; /* the deadline is 0 while no attempt is open */
    struct position saved;
};

struct primary {
    int64_t epoch; /* 0 until it exists */
    int head;
    int trail[MAX_ENTRIES]; /* by id */
    int64_t head_count;     /* rises with each write and each restore */
    struct channel channels[NODES];
};

struct follower {
    struct push_rules push_rules;
    int primary;
    int applied, in_force; /* in_force is -1 while it has no quotas */
    int base, staged;
    int64_t epoch_taken, head_count_taken;
    int64_t frozen_until_ms, joins_at_ms;
};

struct message {
    enum { JOIN, PUSH, RECEIPT, REFUSAL } kind;
    int primary, node;
    int64_t due_ms, serial, head_count;
    int through;
    struct push push; /* a join uses its epoch and key */
    struct receipt receipt;
};

static struct world {
    struct rng rng;
    int64_t now_ms;
    bool is_troubled;
    struct entry entries[MAX_ENTRIES];
    int entry_count;
    struct primary primaries[3];
    int ruler;
    int stray; /* the trail that some nodes bring with them, with no cluster.db */
    struct follower followers[NODES];
    struct message messages[MAX_MESSAGES];
    size_t message_count;
    struct {
        int64_t late, rebuilds, resumed, lower_epochs, erasures, foreign, adopted, losses_noted;
        int64_t states[DELETION_INELIGIBLE + 1];
    } seen;
} world;

#define REQUIRE(held, node, what)                                                   \
    do {                                                                            \
        if (!(held))                                                                \
            test_abort("at %" PRId64 " ms, node %d: %s", world.now_ms, node, what); \
    } while (0)

static struct position position_of(int entry)
{
    return world.entries[entry].position;
}

static bool once_in_ms(int64_t ms)
{
    return world.is_troubled && rng_below(&world.rng, (uint64_t)(ms / TICK_MS)) == 0;
}

static int add_entry(int parent, bool starts_revision, bool is_deletion)
{
    int index = world.entry_count++;
    struct position before = position_of(parent);

    assert_true(index < MAX_ENTRIES);
    world.entries[index] =
        (struct entry){.position = {before.id + 1, before.revision + starts_revision, index},
                       .parent = parent,
                       .first = parent == 0 ? index : world.entries[parent].first,
                       .last_deletion = is_deletion ? index : world.entries[parent].last_deletion};
    return index;
}

static bool descends_from(int entry, int ancestor)
{
    while (position_of(entry).id > position_of(ancestor).id)
        entry = world.entries[entry].parent;
    return entry == ancestor;
}

static bool passes(const struct primary *primary, struct position position)
{
    return position.id <= position_of(primary->head).id &&
           primary->trail[position.id] == position.stamp;
}

static void move_head(struct primary *primary, int head)
{
    primary->head = head;
    primary->head_count++;
    world.entries[head].was_head = true;
    for (int entry = head; entry != 0; entry = world.entries[entry].parent)
        primary->trail[position_of(entry).id] = entry;
}

static void post(struct message message)
{
    int copies = !world.is_troubled           ? 1
                 : rng_percent(&world.rng, 8) ? 0
                                              : 1 + rng_percent(&world.rng, 8);
    for (int i = 0; i < copies; i++) {
        bool is_late = world.is_troubled && rng_percent(&world.rng, 8);
        message.due_ms = world.now_ms + rng_between(&world.rng, 1, is_late ? 5000 : 40);
        assert_true(world.message_count < MAX_MESSAGES);
        world.messages[world.message_count++] = message;
    }
}

static int64_t pause_ms(void)
{
    return follower_progress_pause_ms(BACKOFF_MS, rng_next(&world.rng));
}

static void send_push(int from, int node)
{
    struct primary *primary = &world.primaries[from];
    struct channel *channel = &primary->channels[node];
    struct attempt *attempt = &channel->attempt;

    *attempt = follower_progress_begin(&channel->progress, primary->head == 0);
    if (attempt->turn != 0) {
        follower_progress_choose_start(&channel->progress, attempt,
                                       passes(primary, attempt->copy.applied),
                                       passes(primary, attempt->copy.staged));
        attempt->is_last = attempt->after.id + BATCH_ENTRIES >= position_of(primary->head).id;
        attempt->through = position_of(
            attempt->is_last ? primary->head : primary->trail[attempt->after.id + BATCH_ENTRIES]);
    }
    channel->deadline_ms = world.now_ms + TIMEOUT_MS;
    post((struct message){
        .kind = PUSH,
        .primary = from,
        .node = node,
        .serial = ++channel->serial,
        .head_count = primary->head_count,
        .through = (int)attempt->through.stamp,
        .push = {.epoch = primary->epoch,
                 .key = channel->key,
                 .turn = attempt->turn,
                 .batch = {.after = attempt->after,
                           .count = (size_t)(attempt->through.id - attempt->after.id),
                           .is_last = attempt->is_last}}});
}

static struct copy copy_of(const struct follower *follower)
{
    bool can_build = follower->base == 0 || follower->base == follower->applied;
    return (struct copy){position_of(follower->applied),
                         position_of(can_build ? follower->staged : 0),
                         world.entries[follower->applied].first};
}

static void store(struct follower *follower, const struct message *message)
{
    const struct replica_batch *batch = &message->push.batch;

    if (batch->after.id == 0 || !position_equal(batch->after, copy_of(follower).staged))
        follower->base = follower->staged = (int)batch->after.stamp;
    else
        world.seen.resumed++;
    REQUIRE(follower->staged == batch->after.stamp &&
                (follower->base == 0 || follower->base == follower->applied),
            message->node, "entries were skipped or repeated");
    follower->staged = message->through;
    if (!batch->is_last)
        return;
    world.seen.rebuilds += follower->base == 0 && follower->applied != 0;
    int identity = world.entries[follower->applied].first;
    bool is_other = identity != 0 && identity != world.entries[follower->staged].first;
    REQUIRE(!is_other || identity == world.stray, message->node, "it gave up its cluster's copy");
    world.seen.adopted += is_other;
    follower->applied = follower->staged;
    follower->base = follower->staged = 0;
}

static void put_in_force(struct follower *follower, const struct message *message)
{
    int64_t epoch = message->push.epoch;

    REQUIRE(follower->applied == message->through && world.entries[follower->applied].was_head,
            message->node, "it enforces a state that the primary never had");
    REQUIRE(epoch > follower->epoch_taken || (epoch == follower->epoch_taken &&
                                              message->head_count >= follower->head_count_taken),
            message->node, "it went back to an earlier state");
    follower->epoch_taken = epoch;
    follower->head_count_taken = message->head_count;
    follower->in_force = follower->applied;
}

static void receive_push(struct message message)
{
    struct follower *follower = &world.followers[message.node];
    struct copy copy = copy_of(follower);
    const struct audit_entry first = {.stamp = world.entries[message.through].first};
    message.push.batch.entries = &first; /* only a rebuild's first entry is looked at */
    enum push_rules_verdict verdict = push_rules_judge(&follower->push_rules, &message.push, &copy);
    bool is_taken = verdict == PUSH_RULES_CONFIRM || verdict == PUSH_RULES_STORE;

    world.seen.late += verdict == PUSH_RULES_IGNORE && message.push.turn != 0;
    world.seen.lower_epochs += verdict == PUSH_RULES_LOWER_EPOCH;
    world.seen.erasures += verdict == PUSH_RULES_ERASURE;
    world.seen.foreign += verdict == PUSH_RULES_FOREIGN;
    if (is_taken)
        push_rules_take(&follower->push_rules, &message.push, &copy);
    if (verdict == PUSH_RULES_STORE)
        store(follower, &message);
    if (is_taken && message.push.batch.is_last) {
        push_rules_complete(&follower->push_rules);
        put_in_force(follower, &message);
    }

    message.kind = is_taken || verdict == PUSH_RULES_IGNORE ? RECEIPT : REFUSAL;
    if (message.kind == RECEIPT)
        follower->joins_at_ms = world.now_ms + PUSH_RULES_SILENCE_MS;
    message.receipt =
        (struct receipt){is_taken, follower->push_rules.turn, .copy = copy_of(follower)};
    post(message);
}

static void deliver(struct message message)
{
    struct primary *primary = &world.primaries[message.primary];
    struct channel *channel = &primary->channels[message.node];

    if (message.kind == PUSH) {
        receive_push(message);
    } else if (message.kind == JOIN) {
        if (message.push.epoch > primary->epoch || message.push.key == channel->key)
            return;
        channel->is_known = true;
        channel->key = message.push.key;
        follower_progress_note_restart(&channel->progress);
    } else if (channel->deadline_ms != 0 && message.serial == channel->serial) {
        channel->deadline_ms = 0;
        if (message.kind == RECEIPT)
            follower_progress_answered(&channel->progress, &channel->attempt, &message.receipt,
                                       world.now_ms, pause_ms());
        else
            follower_progress_failed(&channel->progress, &channel->attempt, true, world.now_ms,
                                     pause_ms());
        if (message.primary == IMPOSTOR && primary->head == 0 && channel->progress.turn != 0) {
            REQUIRE(channel->progress.standing.confirmed.id != 0, message.node,
                    "an empty primary has not noted that the node has a trail");
            world.seen.losses_noted++;
        }
    }
}

/* A frozen node finds its pushes waiting when it thaws. */
static void deliver_all_that_is_due(void)
{
    for (size_t i = 0; i < world.message_count;) {
        struct message message = world.messages[i];
        if (message.due_ms > world.now_ms ||
            (message.kind == PUSH &&
             world.followers[message.node].frozen_until_ms > world.now_ms)) {
            i++;
            continue;
        }
        world.messages[i] = world.messages[--world.message_count];
        deliver(message);
    }
}

static void write_revision(struct primary *primary)
{
    int64_t count = rng_percent(&world.rng, 3) ? rng_between(&world.rng, 2, 60) : 1;
    int head = primary->head;

    for (int64_t i = 0; i < count; i++)
        head = add_entry(head, i == 0, rng_percent(&world.rng, 40));
    bool is_first = primary->head == 0;
    move_head(primary, head);
    for (struct channel *each = primary->channels; each < primary->channels + NODES; each++) {
        follower_progress_note_news(&each->progress);
        if (is_first)
            follower_progress_note_other_trail(&each->progress, false);
    }
}

/* After a crash it has only what it last saved. Either way the trail may be an older one,
 * though of the same cluster. */
static void restore_or_crash(struct primary *primary, bool restores, bool crashes)
{
    int head = primary->head;

    for (int64_t back = restores ? rng_between(&world.rng, 1, 20) : 0;
         position_of(head).revision > 1 && back > 0;) {
        head = world.entries[head].parent;
        back -= world.entries[head].was_head;
    }
    move_head(primary, head);
    for (struct channel *each = primary->channels; each < primary->channels + NODES; each++) {
        if (crashes) {
            each->progress = (struct follower_progress){.standing.confirmed = each->saved};
            each->deadline_ms = 0;
        }
        follower_progress_note_other_trail(&each->progress,
                                           passes(primary, each->progress.standing.confirmed));
    }
}

static void run_primary(int index)
{
    struct primary *primary = &world.primaries[index];
    bool restores = once_in_ms(8000);
    bool crashes = once_in_ms(10000);

    if (once_in_ms(100) && (index != IMPOSTOR || world.now_ms > TROUBLE_MS / 3))
        write_revision(primary);
    if (restores || crashes)
        restore_or_crash(primary, restores, crashes);
    for (int node = 0; node < NODES; node++) {
        struct channel *channel = &primary->channels[node];
        if (world.now_ms % 1000 == 0)
            channel->saved = channel->progress.standing.confirmed;
        if (channel->deadline_ms != 0 && world.now_ms >= channel->deadline_ms) {
            channel->deadline_ms = 0;
            follower_progress_failed(&channel->progress, &channel->attempt, false, world.now_ms,
                                     pause_ms());
        }
        if (channel->is_known && channel->deadline_ms == 0 &&
            world.now_ms >= follower_progress_due_ms(&channel->progress))
            send_push(index, node);
    }
}

static void restart(struct follower *follower, int primary)
{
    follower->push_rules =
        push_rules_start(push_rules_bound_epoch(&follower->push_rules),
                         follower->push_rules.is_copy_empty, rng_next(&world.rng));
    follower->primary = primary;
    follower->in_force = follower->applied != 0 ? follower->applied : -1;
    follower->joins_at_ms = 0;
}

static void run_follower(int node)
{
    struct follower *follower = &world.followers[node];

    if (once_in_ms(30000))
        follower->frozen_until_ms = world.now_ms + rng_between(&world.rng, 100, 6000);
    if (once_in_ms(60000) && follower->applied != 0)
        follower->applied = add_entry(follower->applied, true, false);
    bool loses_its_copy = once_in_ms(120000);
    if (loses_its_copy)
        follower->applied = follower->base = follower->staged = 0;
    /* Now and then it is pointed at the primary that was replaced. */
    if (loses_its_copy || once_in_ms(10000))
        restart(follower, rng_percent(&world.rng, 20) ? 0 : world.ruler);
    if (once_in_ms(40000) && follower->applied != 0 && follower->push_rules.is_bound)
        restart(follower, IMPOSTOR);
    if (!world.is_troubled && follower->primary != world.ruler)
        restart(follower, world.ruler);

    if (world.now_ms < follower->joins_at_ms || world.now_ms < follower->frozen_until_ms)
        return;
    follower->joins_at_ms = world.now_ms + TIMEOUT_MS;
    post((struct message){.kind = JOIN,
                          .primary = follower->primary,
                          .node = node,
                          .push = {.epoch = push_rules_bound_epoch(&follower->push_rules),
                                   .key = follower->push_rules.key}});
}

/* It is enough to check the latest deletion that a node counts as successful for. */
static void check_deletions(void)
{
    const struct primary *primary = &world.primaries[world.ruler];
    int64_t latest_id = position_of(world.entries[primary->head].last_deletion).id;

    for (int node = 0; primary->head != 0 && node < NODES; node++) {
        const struct standing *standing = &primary->channels[node].progress.standing;
        int in_force = world.followers[node].in_force;
        REQUIRE(passes(primary, standing->confirmed), node, "it confirmed another trail");

        int deletion = world.entries[standing->confirmed.stamp].last_deletion;
        REQUIRE(in_force < 0 || descends_from(in_force, deletion), node,
                "a deletion counts as successful, but is not in force");
        enum deletion_state state = standing_on_deletion(standing, latest_id);
        REQUIRE((state == DELETION_SUCCESSFUL) == (position_of(deletion).id == latest_id), node,
                "the latest deletion has the wrong state");
        world.seen.states[state]++;
    }
}

static void promote(void)
{
    const struct follower *chosen = &world.followers[rng_below(&world.rng, NODES)];

    while (chosen->applied == 0 || !chosen->push_rules.is_bound)
        chosen = &world.followers[rng_below(&world.rng, NODES)];
    world.ruler = 1;
    world.primaries[1].epoch = 2;
    move_head(&world.primaries[1], chosen->applied);
}

static void simulate(uint64_t seed)
{
    memset(&world, 0, sizeof world);
    world.rng = (struct rng){seed};
    world.entry_count = 1;
    world.entries[0].was_head = true;
    world.primaries[0].epoch = 1;
    world.primaries[IMPOSTOR].epoch = 3;
    world.stray = add_entry(0, true, false);
    for (int node = 0; node < NODES; node++) {
        world.followers[node].applied = node % 10 == 0 ? world.stray : 0;
        restart(&world.followers[node], 0);
    }

    for (world.now_ms = TICK_MS; world.now_ms < TROUBLE_MS + CALM_MS; world.now_ms += TICK_MS) {
        world.is_troubled = world.now_ms < TROUBLE_MS;
        if (world.now_ms == TROUBLE_MS / 2)
            promote();
        for (int index = 0; index <= world.ruler; index++)
            run_primary(index);
        run_primary(IMPOSTOR);
        for (int node = 0; node < NODES; node++)
            run_follower(node);
        deliver_all_that_is_due();
        check_deletions();
    }
}

static void a_hundred_nodes_keep_order_and_converge(void **state)
{
    struct rng seeds = rng_seeded(8);
    (void)state;

    for (int round = 0; round < 5; round++) {
        simulate(rng_next(&seeds));
        const struct primary *primary = &world.primaries[world.ruler];
        for (int node = 0; node < NODES; node++) {
            const struct standing *standing = &primary->channels[node].progress.standing;
            REQUIRE(world.followers[node].in_force == primary->head, node, "it did not converge");
            REQUIRE(standing->confirmed.stamp == primary->head && standing->is_online &&
                        !standing->has_failed,
                    node, "the primary does not know that it converged");
        }
        assert_true(world.seen.late > 0 && world.seen.rebuilds > 0 && world.seen.resumed > 0 &&
                    world.seen.lower_epochs > 0);
        assert_true(world.seen.erasures > 0 && world.seen.foreign > 0 && world.seen.adopted > 0 &&
                    world.seen.losses_noted > 0);
        for (size_t i = 0; i < COUNT_OF(world.seen.states); i++)
            assert_true(world.seen.states[i] > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_hundred_nodes_keep_order_and_converge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
