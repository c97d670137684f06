#include "quota/ledger/plan.h"

#include <stdlib.h>

#define FIRST_DEFAULT_LOAN (PLAN_LOANS / 2)

struct plan *plan_obtain(struct table *plans, uint64_t seed, const char *name)
{
    uint64_t hash = name_hash(seed, text_of(name));
    for (struct entry *at = *table_chain(plans, hash); at != NULL; at = at->next) {
        struct plan *plan = OWNER_OF(at, struct plan, entry);
        if (strcmp(plan->name, name) == 0)
            return plan;
    }

    struct subject subject = {.shape = {LEVEL_PLAN, LEVEL_PLAN, false}};
    char path[SUBJECT_PATH_SIZE];
    text_copy(subject.name, text_of(name));
    size_t length = subject_path(&subject, path);
    struct plan *plan = calloc(1, sizeof *plan + strlen(name) + length + 2);
    if (plan == NULL)
        return NULL;
    plan->path = memcpy(stpcpy(plan->name, name) + 1, path, length);
    table_insert(plans, &plan->entry, hash);
    return plan;
}

/* The defaults come last, so an edit reaches a subject's own rule before the one behind it. */
static struct shape shape_of_loan(int number)
{
    int place = number % FIRST_DEFAULT_LOAN;
    bool is_default = number >= FIRST_DEFAULT_LOAN;
    if (place < LEVEL_COUNT)
        return (struct shape){place, place, is_default};
    return (struct shape){LEVEL_USER, place == LEVEL_COUNT ? LEVEL_TABLE : LEVEL_NAMESPACE,
                          is_default};
}

static int loan_for(struct shape shape)
{
    int place = shape.within == shape.level ? (int)shape.level
                                            : LEVEL_COUNT + (shape.within == LEVEL_NAMESPACE);
    return place + (shape.is_default ? FIRST_DEFAULT_LOAN : 0);
}

/* NULL without memory. free() releases it. */
static struct rule *copy_in_shape(const struct rule *rule, struct shape shape)
{
    void *memory = malloc(rule_size(rule->count));
    if (memory == NULL)
        return NULL;
    struct rule *copy = rule_copy(rule, memory);
    copy->level = shape.level;
    copy->within = shape.within;
    copy->is_default = shape.is_default;
    for (struct meter *meter = copy->meters; meter < copy->meters + copy->count; meter++)
        meter->kind.place = rule_place(copy, meter->scope == SCOPE_CLUSTER);
    return copy;
}

struct loan *plan_lend(struct plan *plan, struct shape shape)
{
    struct loan *loan = &plan->loans[loan_for(shape)];
    if (!loan->is_taken && plan->rule != NULL &&
        (loan->rule = copy_in_shape(plan->rule, shape)) == NULL)
        return NULL;
    loan->is_taken = true;
    return loan;
}

/* The memory that the edit of one loan needs. */
struct renewal {
    struct rule *rule;
    struct version *version;
};

static bool prepare_renewal(const struct loan *loan, const struct rule *rule, struct shape shape,
                            struct renewal *out)
{
    out->rule = rule != NULL ? copy_in_shape(rule, shape) : NULL;
    out->version = ledger_new_version(loan->rule);
    return (rule == NULL || out->rule != NULL) && out->version != NULL;
}

bool plan_replace(struct plan *plan, struct rule *rule, struct ledger *ledger)
{
    struct renewal renewals[PLAN_LOANS] = {0};
    bool has_memory = true;
    for (int i = 0; i < PLAN_LOANS && has_memory; i++) {
        if (plan->loans[i].is_taken)
            has_memory = prepare_renewal(&plan->loans[i], rule, shape_of_loan(i), &renewals[i]);
    }
    for (int i = 0; i < PLAN_LOANS; i++) {
        struct loan *loan = &plan->loans[i];
        if (has_memory && loan->is_taken) {
            free(ledger_renew_loan(ledger, loan, shape_of_loan(i), renewals[i].rule,
                                   renewals[i].version));
        } else {
            free(renewals[i].rule);
            free(renewals[i].version);
        }
    }
    if (has_memory)
        plan->rule = rule;
    return has_memory;
}
