#include "quota/base/table.h"
#include "tests/support/rng.h"
#include "tests/support/test.h"

#define ITEMS 20000

static struct entry items[ITEMS];
static bool seen[ITEMS];

static void mark(void *item)
{
    seen[(struct entry *)item - items] = true;
}

static void a_walk_misses_nothing_while_the_table_grows(void **state)
{
    struct rng rng = rng_seeded(1);
    struct table table;
    size_t count = 0;
    (void)state;
    assert_true(table_init(&table));
    while (count < ITEMS / 2)
        table_insert(&table, &items[count++], rng_next(&rng));

    for (size_t slot = 0; slot < table.slots; slot++) {
        for (struct entry *at = *table_slot(&table, slot); at != NULL; at = at->next)
            mark(at);
        if (count < ITEMS)
            table_insert(&table, &items[count++], rng_next(&rng));
    }
    for (size_t i = 0; i < ITEMS / 2; i++)
        assert_true(seen[i]);
    assert_true(table.slots >= ITEMS);

    for (size_t i = 0; i < ITEMS; i += 2)
        table_remove(&table, &items[i]);
    for (size_t i = 0; i < ITEMS; i++)
        assert_ptr_equal(table_find(&table, items[i].hash), i % 2 == 0 ? NULL : &items[i]);
    table_destroy(&table, mark);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_misses_nothing_while_the_table_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
