#include "tests/bench/own_waits.h"

#include "quota/instant.h"

/* The server is charged all its time between the replies on either side, so doubt is against it. */
static bool was_kept_off(const struct own_waits *waits, struct reading after)
{
    const struct reading *before = &waits->before, *last = &waits->last;
    int64_t server_lost_ns =
        last->now_ns - waits->began_ns - (after.server_cpu_ns - before->server_cpu_ns);
    int64_t load_lost_ns =
        last->now_ns - before->now_ns - (last->load_cpu_ns - before->load_cpu_ns);
    return server_lost_ns > OWN_WAITS_MOST_LOST_US * NS_PER_US ||
           load_lost_ns > OWN_WAITS_MOST_LOST_US * NS_PER_US;
}

static void add_held(struct own_waits *waits)
{
    for (size_t i = 0; i < waits->count; i++)
        histogram_add(waits->held[i].latencies, waits->held[i].ns);
    waits->count = 0;
}

void own_waits_take(struct own_waits *waits, struct reading reading, int64_t due_ns, bool is_last,
                    struct histogram *latencies)
{
    if (!waits->is_open) {
        if (was_kept_off(waits, reading))
            waits->count = 0;
        add_held(waits);
        waits->before = waits->last;
        waits->began_ns = due_ns;
    }
    if (waits->count == OWN_WAITS_MOST_HELD)
        add_held(waits);
    if (latencies != NULL) {
        waits->held[waits->count].latencies = latencies;
        waits->held[waits->count++].ns = reading.now_ns - due_ns;
    }
    waits->last = reading;
    waits->is_open = !is_last;
}
