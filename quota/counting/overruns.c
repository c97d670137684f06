#include "quota/counting/overruns.h"

#include <stdlib.h>

#include "quota/base/instant.h"
#include "quota/model/check.h"

struct overrun {
    struct overrun *earlier;
    int64_t minute, charged_ns;
    struct figures amounts;
};

struct open_ticket {
    struct entry entry;
    struct list in_ages;
    int64_t settled_ns;
    struct overrun *latest;
};

bool overruns_init(struct overruns *overruns)
{
    list_init(&overruns->by_age);
    return table_init(&overruns->tickets);
}

static void forget(struct overruns *overruns, struct open_ticket *ticket)
{
    for (struct overrun *at = ticket->latest, *earlier; at != NULL; at = earlier) {
        earlier = at->earlier;
        overruns->count--;
        free(at);
    }
    list_remove(&ticket->in_ages);
    table_remove(&overruns->tickets, &ticket->entry);
    free(ticket);
}

static struct open_ticket *oldest(const struct overruns *overruns)
{
    return overruns->tickets.count > 0
               ? OWNER_OF(overruns->by_age.next, struct open_ticket, in_ages)
               : NULL;
}

static struct open_ticket *find(const struct overruns *overruns, uint64_t ticket)
{
    return (struct open_ticket *)table_find(&overruns->tickets, ticket);
}

void overruns_destroy(struct overruns *overruns)
{
    while (overruns->tickets.count > 0)
        forget(overruns, oldest(overruns));
    table_destroy(&overruns->tickets, NULL);
}

/* Nothing tells of a ticket that lapses, but none outlives its last settle by more than this. */
static void forget_lapsed(struct overruns *overruns, int64_t now_ns)
{
    struct open_ticket *ticket = NULL;

    while ((ticket = oldest(overruns)) != NULL &&
           (overruns->count >= OVERRUNS_MAX ||
            now_ns - ticket->settled_ns > CHECK_MAX_TTL_MS * NS_PER_MS))
        forget(overruns, ticket);
}

void overruns_add(struct overruns *overruns, uint64_t ticket, const struct figures *amounts,
                  int64_t minute, int64_t now_ns)
{
    forget_lapsed(overruns, now_ns);
    struct open_ticket *open = find(overruns, ticket);
    if (open == NULL) {
        if (figures_are_empty(amounts) || (open = calloc(1, sizeof *open)) == NULL)
            return;
        list_init(&open->in_ages);
        table_insert(&overruns->tickets, &open->entry, ticket);
    }
    open->settled_ns = now_ns;
    list_move_last(&overruns->by_age, &open->in_ages);
    if (open->latest != NULL && open->latest->minute == minute) {
        figures_add(&open->latest->amounts, amounts);
        return;
    }

    struct overrun *overrun = figures_are_empty(amounts) ? NULL : malloc(sizeof *overrun);
    if (overrun != NULL) {
        *overrun = (struct overrun){open->latest, minute, now_ns, *amounts};
        open->latest = overrun;
        overruns->count++;
    }
}

bool overruns_refund(struct overruns *overruns, uint64_t ticket, struct figures *refund,
                     struct figures *taken, int64_t *charged_ns)
{
    const struct open_ticket *open = figures_are_empty(refund) ? NULL : find(overruns, ticket);

    *taken = (struct figures){0};
    for (struct overrun *at = open != NULL ? open->latest : NULL; at != NULL; at = at->earlier) {
        for (int i = 0; i < FIGURE_PEAK; i++) {
            taken->of[i] = lesser(refund->of[i], at->amounts.of[i]);
            refund->of[i] -= taken->of[i];
            at->amounts.of[i] -= taken->of[i];
        }
        if (!figures_are_empty(taken)) {
            *charged_ns = at->charged_ns;
            return true;
        }
    }
    return false;
}

void overruns_end(struct overruns *overruns, uint64_t ticket)
{
    struct open_ticket *open = find(overruns, ticket);

    if (open != NULL)
        forget(overruns, open);
}
