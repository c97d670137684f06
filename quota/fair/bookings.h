/* Large requests that were refused for lack of room, in the order in which they will get it. */
#ifndef QUOTA_FAIR_BOOKINGS_H
#define QUOTA_FAIR_BOOKINGS_H

#include <stddef.h>
#include <stdint.h>

#define BOOKINGS_MAX 32

struct booking {
    uint64_t key;   /* of the tenant, who has one at most */
    double need;    /* tokens */
    double turn_ns; /* when the tenant's share would have paid for it; the earliest goes first */
    double due_ns;  /* when the tenant was told to come back */
};

/* Zeroed, it is empty. free() releases `items`. */
struct bookings {
    struct booking *items; /* by turn */
    size_t count;
};

/* NULL if the tenant has none. */
const struct booking *bookings_find(const struct bookings *bookings, uint64_t key);

/* What the bookings of other tenants need that go before this one. */
double bookings_ahead_of(const struct bookings *bookings, const struct booking *booking);

/* Replaces the tenant's booking. If there is no room, the last in line goes without. */
void bookings_put(struct bookings *bookings, const struct booking *booking);

/* Takes one of the items. */
void bookings_remove(struct bookings *bookings, const struct booking *booking);

/* What the first needs, or 0. */
static inline double bookings_first_need(const struct bookings *bookings)
{
    return bookings->count > 0 ? bookings->items[0].need : 0;
}

#endif
