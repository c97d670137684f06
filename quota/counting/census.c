#include "quota/counting/census.h"

#include <stdlib.h>

/* The `day` of a name that has never been let in. */
#define NEVER INT64_MIN

static struct counted_name *create_name(enum level level, size_t length)
{
    struct counted_name *name = malloc(sizeof *name + length + 1);

    if (name != NULL)
        *name = (struct counted_name){.day = NEVER, .level = (uint8_t)level};
    return name;
}

bool census_init(struct census *census)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct census_level *own = &census->levels[level];

        own->rest = create_name(level, strlen(CENSUS_REST));
        if (own->rest == NULL || !table_init(&own->names))
            return false;
        text_copy(own->rest->text, text_of(CENSUS_REST));
    }
    return true;
}

void census_destroy(struct census *census)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        table_destroy(&census->levels[level].names, free);
        free(census->levels[level].rest);
    }
}

void census_start_day(struct census *census, int64_t start_sec)
{
    census->today = start_sec;
    for (struct census_level *own = census->levels; own < census->levels + LEVEL_COUNT; own++)
        own->count = own->rest_checks = own->rest_operations = own->rest_bytes = 0;
}

static struct counted_name *add_name(struct census *census, const struct names *names,
                                     enum level level)
{
    struct counted_name *name = create_name(level, names_long_length(names, level));

    if (name != NULL) {
        names_write_long(names, level, name->text);
        table_insert(&census->levels[level].names, &name->entry, names->hashes[level]);
    }
    return name;
}

/* How many average checks of `*` this one is worth. */
static int64_t weigh(const struct census_level *own, const struct figures *work)
{
    if (own->rest_checks == 0)
        return 1;
    int64_t by_operations =
        figures_operations(work) / (own->rest_operations / own->rest_checks + 1);
    int64_t by_bytes = figures_bytes(work) / (own->rest_bytes / own->rest_checks + 1024);
    return lesser(greater(1, greater(by_operations, by_bytes)), CENSUS_HEAVY_CHECKS);
}

/* Each place holds a majority vote (Boyer and Moore) among the names that hash to it, so junk that
 * comes once each cancels itself out. */
static bool proves_heavy(struct census_level *own, uint64_t hash, const struct figures *work)
{
    uint32_t *tag = &own->candidates[hash % CENSUS_CANDIDATES].tag;
    uint32_t *votes = &own->candidates[hash % CENSUS_CANDIDATES].weight;
    uint32_t weight = (uint32_t)weigh(own, work);

    if (*tag == hash >> 32) {
        *votes += weight;
    } else if (*votes >= weight && weight < CENSUS_HEAVY_CHECKS) {
        *votes -= weight;
        return false;
    } else {
        *tag = (uint32_t)(hash >> 32);
        *votes = weight;
    }
    if (*votes < CENSUS_HEAVY_CHECKS)
        return false;
    *votes = 0;
    return true;
}

struct counted_name *census_consider(struct census *census, const struct names *names,
                                     enum level level, const struct figures *work, int64_t now_ns)
{
    struct census_level *own = &census->levels[level];
    struct counted_name *name = census_find(census, names, level);
    bool is_let_in = own->count < census->max_names ||
                     (own->count < 2 * census->max_names &&
                      (name != NULL || proves_heavy(own, names->hashes[level], work))) ||
                     census->has_quota(census->context, names->texts, level);

    if (is_let_in && name == NULL && (name = add_name(census, names, level)) != NULL)
        name->apart_since_ns = INT64_MAX;
    if (is_let_in && name != NULL) {
        name->day = census->today;
        name->apart_since_ns = lesser(name->apart_since_ns, own->left_out_ns);
        own->count++;
        return name;
    }
    if (name != NULL)
        name->apart_since_ns = INT64_MAX;
    own->left_out_ns = greater(own->left_out_ns, now_ns);
    own->rest_checks++;
    own->rest_operations = bounded_sum(own->rest_operations, figures_operations(work));
    own->rest_bytes = bounded_sum(own->rest_bytes, figures_bytes(work));
    return own->rest;
}

struct counted_name *census_restore(struct census *census, const struct names *names,
                                    enum level level, int64_t day)
{
    if (text_equal(names->texts[level], text_of(CENSUS_REST)))
        return census->levels[level].rest;

    struct counted_name *name = census_find(census, names, level);
    if (name == NULL)
        name = add_name(census, names, level);
    if (name != NULL && day > name->day && day <= census->today) {
        census->levels[level].count += day == census->today;
        name->day = day;
    }
    return name;
}

void census_forget(struct census *census, enum level level, size_t slot, int64_t day)
{
    struct table *table = &census->levels[level].names;

    for (struct entry *at = *table_slot(table, slot), *next; at != NULL; at = next) {
        struct counted_name *name = (struct counted_name *)at;

        next = at->next;
        if (name->day < day && name->next_changed == NULL && name->taker.row == 0) {
            table_remove(table, at);
            free(name);
        }
    }
}
