#include "quota/lease/lease_demand.h"

#include "quota/base/bounds.h"

#define BUSY_CHECKS 8
#define HEADROOM_PERCENT 110
/* A lease that serves fewer checks saves little, and strands much of a small limit. */
#define LEAST_CHECKS_SERVED 4
/* Under a long period leases come from the balance, and together take only this part of it. */
#define BALANCE_PARTS 64
#define MAX_PAUSE_NS (50 * NS_PER_MS)

static void roll(struct demand *demand, int64_t now_ns)
{
    if (now_ns < demand->ends_ns)
        return;
    bool follows_on = now_ns < demand->ends_ns + DEMAND_SPAN_NS;
    demand->last = follows_on ? demand->current : (struct demand_span){0};
    demand->current = (struct demand_span){0};
    demand->ends_ns = (follows_on ? demand->ends_ns : now_ns) + DEMAND_SPAN_NS;
}

void demand_note(struct demand *demand, int64_t cost, int64_t now_ns)
{
    roll(demand, now_ns);
    demand->current.checks++;
    demand->current.cost = bounded_sum(demand->current.cost, cost);
}

bool demand_is_busy(struct demand *demand, int64_t now_ns)
{
    roll(demand, now_ns);
    return greater(demand->current.checks, demand->last.checks) >= BUSY_CHECKS;
}

int64_t demand_lease_size(struct demand *demand, const struct rate *rate, wide balance,
                          int64_t nodes, int64_t now_ns)
{
    if (!demand_is_busy(demand, now_ns))
        return 0;
    struct demand_span span =
        demand->current.cost > demand->last.cost ? demand->current : demand->last;
    int64_t refill =
        rate_tokens(rate, (wide)rate->amount * DEMAND_SPAN_NS * HEADROOM_PERCENT / 100);
    int64_t spare = rate_tokens(rate, balance) / BALANCE_PARTS / nodes;
    int64_t size =
        lesser(span.cost * HEADROOM_PERCENT / 100, lesser(greater(refill, spare), rate->burst / 2));
    return (wide)size * span.checks >= (wide)span.cost * LEAST_CHECKS_SERVED ? size : 0;
}

/* Short enough that the counter does not fill up meanwhile. Random, or else the node that always
 * comes just after another would starve. */
int64_t demand_pause_ns(const struct rate *rate, uint64_t chance)
{
    wide half_fill_ns = rate_full(rate) / greater(rate->amount, 1) / 2;
    int64_t mean_ns = half_fill_ns < MAX_PAUSE_NS ? (int64_t)half_fill_ns : MAX_PAUSE_NS;
    return mean_ns / 2 + (int64_t)(chance % (uint64_t)(mean_ns + 1));
}
