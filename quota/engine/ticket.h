/* Tickets: what an admitted check was charged, kept until its actual cost is known. */
#ifndef QUOTA_ENGINE_TICKET_H
#define QUOTA_ENGINE_TICKET_H

#include "quota/engine/estimate.h"
#include "quota/engine/region.h"
#include "quota/engine/sharing.h"

#define TICKET_SPARE_IDS 64

struct charge {
    struct bucket *bucket; /* pinned */
    uint8_t life, resets;  /* the bucket's, when it was charged */
    bool was_reset;
    uint8_t fair;      /* of its limit, when it was charged */
    int64_t window;    /* of the latest payment, as the timeline counts them */
    int64_t in_window; /* how much was paid in that window, since any reset */
};

struct ticket {
    struct entry entry;
    struct ticket_id id;
    size_t deadline_place;
    int64_t issued_ns, ttl_ms;
    struct work work; /* as charged so far */
    struct estimate_key estimate_key;
    struct region_watch watch;
    bool is_lease, was_settled;
    const char *names; /* one a level, each ending in a NUL; stored after the charges */
    size_t charge_count;
    struct charge charges[];
};

struct tickets {
    struct claimer *claimer;
    struct sharing *sharing;
    struct regions *regions;
    struct estimates *estimates;
    struct engine_metrics *metrics;
    int64_t max_count;
    void (*random)(void *out, size_t size);

    struct table all;
    struct deadlines deadlines;
    struct ticket_id spare_ids[TICKET_SPARE_IDS]; /* drawn together, to spare system calls */
    size_t spare_count;
};

void tickets_destroy(struct tickets *tickets);

bool tickets_have_room(const struct tickets *tickets);

/* Ends up to `steps` tickets whose time is over, and says whether that was all. */
bool tickets_lapse(struct tickets *tickets, int steps);

/* A ticket with room for so many charges, or NULL without memory. Issue it before unlocking. */
struct ticket *ticket_create(struct tickets *tickets, const struct check *check,
                             const struct names *names, size_t max_charges);

void ticket_add_charge(struct tickets *tickets, struct ticket *ticket, const struct claim *claim,
                       int64_t cost);

/* Starts its time, after the decision's delay, and names it in the decision. */
void ticket_issue(struct tickets *tickets, struct ticket *ticket, struct decision *decision);

/* The settlement's wait is that of the buckets, whatever the setting of enforcement. */
void ticket_settle(struct tickets *tickets, const struct settle *settle,
                   struct settlement *settlement);

#endif
