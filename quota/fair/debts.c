#include "quota/fair/debts.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "quota/base/list.h"

#define STEPS_PER_PAYMENT 512

struct debtor {
    struct entry entry;
    size_t place;
    double finish;
    double overdraft; /* as it was when the debt was set */
    int64_t since_ns;
    float size;
    uint16_t weight;
    bool is_repaying, was_refused;
};

bool debtors_init(struct debtors *debtors)
{
    debtors->cells.cell_size = sizeof(struct debtor);
    return table_init(&debtors->all);
}

void debtors_destroy(struct debtors *debtors)
{
    table_destroy(&debtors->all, NULL);
    pool_destroy(&debtors->cells);
}

/* When the debtor next needs attention: at the start of its overdraft, or else at its finish. */
static double next_tag(const struct debtor *debtor)
{
    if (debtor->overdraft == 0 || debtor->is_repaying)
        return debtor->finish;
    return debtor->finish - debtor->overdraft / debtor->weight;
}

/* The heap orders integers, and the bits of positive doubles are in the order of their values. */
static int64_t heap_key(const struct debtor *debtor)
{
    double tag = next_tag(debtor);
    int64_t bits;
    memcpy(&bits, &tag, sizeof bits);
    return tag > 0 ? bits : 0;
}

static struct debtor *debtor_at(const struct debts *debts, size_t place)
{
    return OWNER_OF(debts->tags.heap[place].place, struct debtor, place);
}

static struct debtor *find(const struct debts *debts, uint64_t key)
{
    return (struct debtor *)table_find(&debts->debtors->all, key);
}

static struct debt debt_at(const struct debtor *debtor, double paid)
{
    double owed = debtor->finish > paid ? (debtor->finish - paid) * debtor->weight : 0;
    return (struct debt){owed,
                         debtor->overdraft < owed ? debtor->overdraft : owed,
                         debtor->size,
                         debtor->since_ns,
                         debtor->was_refused,
                         debtor->weight};
}

struct debt debts_get(const struct debts *debts, uint64_t key)
{
    const struct debtor *debtor = find(debts, key);
    if (debtor == NULL)
        return (struct debt){0};
    if (debts->undivided == 0)
        return debt_at(debtor, debts->paid);
    if (debts->undivided >= debts->owed)
        return debt_at(debtor, debtor->finish);
    return debt_at(debtor, debts->paid + debts->undivided / (double)debts->weight);
}

/* Takes the debtor out of the sums. */
static void subtract(struct debts *debts, const struct debtor *debtor)
{
    struct debt debt = debt_at(debtor, debts->paid);
    debts->owed -= debt.owed;
    debts->overdraft = debts->overdraft > debt.overdraft ? debts->overdraft - debt.overdraft : 0;
    debts->weight -= debtor->weight;
    debts->repaying_weight -= debtor->is_repaying ? debtor->weight : 0;
}

static void release(struct debts *debts, struct debtor *debtor)
{
    subtract(debts, debtor);
    deadlines_remove(&debts->tags, debtor->place);
    table_remove(&debts->debtors->all, &debtor->entry);
    pool_return(&debts->debtors->cells, debtor, sizeof *debtor);
    if (debts->tags.count > 0)
        return;
    assert(debts->weight == 0 && debts->repaying_weight == 0);
    debts->paid = debts->undivided = debts->owed = debts->overdraft = 0;
}

void debts_destroy(struct debts *debts)
{
    while (debts->tags.count > 0)
        release(debts, debtor_at(debts, debts->tags.count - 1));
    free(debts->tags.heap);
}

void debts_set(struct debts *debts, uint64_t key, struct debt debt)
{
    struct debtor *debtor = find(debts, key);
    bool is_new = debtor == NULL;
    if (debt.owed <= 0) {
        if (!is_new)
            release(debts, debtor);
        return;
    }
    assert(debt.weight > 0 && debt.weight <= UINT16_MAX && debt.overdraft >= 0);
    if (!is_new)
        subtract(debts, debtor);
    else if (deadlines_reserve(&debts->tags))
        debtor = pool_take(&debts->debtors->cells, sizeof *debtor);
    if (debtor == NULL)
        return;

    debtor->finish = debts->paid + debt.owed / debt.weight;
    debtor->overdraft = debt.overdraft;
    debtor->size = (float)debt.size;
    debtor->weight = (uint16_t)debt.weight;
    debtor->since_ns = debt.since_ns;
    debtor->was_refused = debt.was_refused;
    debtor->is_repaying = false;
    debts->owed += debt.owed;
    debts->overdraft += debt.overdraft;
    debts->weight += debt.weight;
    if (is_new) {
        table_insert(&debts->debtors->all, &debtor->entry, key);
        deadlines_add(&debts->tags, (struct deadline){heap_key(debtor), &debtor->place});
    } else {
        deadlines_move(&debts->tags, debtor->place, heap_key(debtor));
    }
}

/* Pays each unit of weight so much, which takes no debtor past its next tag. */
static void divide(struct debts *debts, double each)
{
    double repaid = each * (double)debts->repaying_weight;
    debts->paid += each;
    debts->undivided -= each * (double)debts->weight;
    debts->owed -= each * (double)debts->weight;
    debts->overdraft = debts->overdraft > repaid ? debts->overdraft - repaid : 0;
}

void debts_pay(struct debts *debts, double tokens)
{
    if (debts->tags.count > 0 && tokens > 0)
        debts->undivided += tokens;
    for (int step = 0; step < STEPS_PER_PAYMENT && debts->undivided > 0; step++) {
        struct debtor *first = debtor_at(debts, 0);
        double gap = next_tag(first) - debts->paid;
        if (gap * (double)debts->weight > debts->undivided) {
            divide(debts, debts->undivided / (double)debts->weight);
            debts->undivided = 0;
            return;
        }
        if (gap > 0)
            divide(debts, gap);
        if (first->overdraft == 0 || first->is_repaying) {
            release(debts, first);
        } else {
            first->is_repaying = true;
            debts->repaying_weight += first->weight;
            deadlines_move(&debts->tags, 0, heap_key(first));
        }
    }
}

void debts_rebase(struct debts *debts, double most)
{
    if (debts->paid <= most)
        return;
    for (size_t place = 0; place < debts->tags.count; place++) {
        struct debtor *debtor = debtor_at(debts, place);
        debtor->finish -= debts->paid;
        debts->tags.heap[place].at_ns = heap_key(debtor);
    }
    debts->paid = 0;
}
