#include "quota/ledger/tally.h"

#include "quota/ledger/plan.h"

static void list(struct tallies *tallies, struct meter *meter)
{
    size_t place = 0;
    while (tallies->listed[place].meter != NULL)
        place++;
    tallies->listed[place] = (struct tally){.meter = meter, .serial = tallies->next_serial++};
    tallies->count++;
    meter->tally = (uint16_t)(place + 1);
}

void tally_count(struct tallies *tallies, const struct meter *meter, bool is_shadow)
{
    const struct rule *copy = meter->rule;
    struct rule *rule = copy->is_lent ? copy->plan->rule : copy->holder->rule;
    struct meter *counted = &rule->meters[meter - copy->meters - meter->kind.is_reduction];
    if (counted->tally == 0 && tallies->count < METRICS_MAX_TALLIES)
        list(tallies, counted);
    struct tally *tally =
        counted->tally == 0 ? &tallies->rest : &tallies->listed[counted->tally - 1];
    tally->refusals += !is_shadow;
    tally->shadow_refusals += is_shadow;
}

void tally_move(struct tallies *tallies, struct meter *from, struct meter *to)
{
    to->tally = from->tally;
    from->tally = 0;
    if (to->tally != 0)
        tallies->listed[to->tally - 1].meter = to;
}

void tally_remove(struct tallies *tallies, struct meter *meter)
{
    if (meter->tally == 0)
        return;
    tallies->listed[meter->tally - 1].meter = NULL;
    tallies->count--;
    meter->tally = 0;
}
