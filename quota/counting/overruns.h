/* What the settles of open tickets have added, and in which minutes, so that a later refund comes
 * off the minutes in which it was charged.
 *
 * Say a check at 10:00 is charged 100, and a settle at 10:03 raises that to 500. A last settle of
 * 50 takes 400 off 10:03, and then 50 off 10:00. One thread at a time may use these. */
#ifndef QUOTA_COUNTING_OVERRUNS_H
#define QUOTA_COUNTING_OVERRUNS_H

#include "quota/base/list.h"
#include "quota/base/table.h"
#include "quota/counting/figures.h"

/* Past so many, the ticket that has been quiet for longest is forgotten. */
#define OVERRUNS_MAX (1 << 18)

struct overruns {
    struct table tickets;
    struct list by_age; /* the ticket that was settled last is last */
    size_t count;
};

bool overruns_init(struct overruns *overruns);

/* Accepts zeroed ones. */
void overruns_destroy(struct overruns *overruns);

/* Notes a settle of a ticket that lives on. Its amounts may be empty. */
void overruns_add(struct overruns *overruns, uint64_t ticket, const struct figures *amounts,
                  int64_t minute, int64_t now_ns);

/* Takes what it can of a refund from the ticket's latest overrun that has any of it. That part
 * moves from *refund to *taken. Returns false if the rest of the refund is for the check itself. */
bool overruns_refund(struct overruns *overruns, uint64_t ticket, struct figures *refund,
                     struct figures *taken, int64_t *charged_ns);

void overruns_end(struct overruns *overruns, uint64_t ticket);

#endif
