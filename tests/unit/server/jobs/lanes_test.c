#include <semaphore.h>

#include "server/jobs/lanes.h"
#include "server/os/clock.h"
#include "storage/quotas/store.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

static struct store *writer;
static struct lanes *lanes;
static sem_t gate;
static atomic_int begun, abandoned;

static bool pass(void *context, struct store *store)
{
    (void)context;
    atomic_fetch_add(&begun, 1);
    return store != NULL;
}

static bool wait_at_gate(void *context, struct store *store)
{
    return pass(context, store) && sem_wait(&gate) == 0;
}

static void abandon(void *context, const char *why)
{
    (void)context;
    (void)why;
    atomic_fetch_add(&abandoned, 1);
}

static void start(void)
{
    struct quota_error err;
    begun = abandoned = 0;
    assert_int_equal(sem_init(&gate, 0, 0), 0);
    assert_int_equal(store_open(folder_path(folder_create(), "quota.db"), 0, &writer, &err),
                     QUOTA_OK);
    assert_int_equal(lanes_start(writer, (struct writer_chore){0}, &lanes, &err), QUOTA_OK);
}

static void open_gate_and_stop(void)
{
    for (int i = 0; i < LANES_READERS; i++)
        sem_post(&gate);
    lanes_stop(lanes);
    store_close(writer);
}

static void long_jobs_hold_up_no_other_read(void **state)
{
    struct job slow[LANES_READERS];
    struct job quick = {.run = pass, .abandon = abandon};
    (void)state;
    start();
    for (size_t i = 0; i < LANES_READERS; i++) {
        slow[i] = (struct job){.run = wait_at_gate, .abandon = abandon};
        assert_true(lanes_submit(lanes, i == 0 ? LANE_WRITER : LANE_READER, &slow[i]));
    }
    assert_true(lanes_submit(lanes, LANE_READER, &quick));
    WAIT_UNTIL(begun == LANES_READERS + 1);
    open_gate_and_stop();
}

static void a_full_queue_refuses_and_a_closed_one_abandons(void **state)
{
    static struct job queued[LANES_QUEUE_LENGTH + 1];
    struct job slow = {.run = wait_at_gate, .abandon = abandon};
    (void)state;
    start();
    assert_true(lanes_submit(lanes, LANE_WRITER, &slow));
    WAIT_UNTIL(begun == 1);
    for (size_t i = 0; i < COUNT_OF(queued); i++) {
        queued[i] = (struct job){.run = pass, .abandon = abandon};
        assert_int_equal(lanes_submit(lanes, LANE_WRITER, &queued[i]), i < LANES_QUEUE_LENGTH);
    }
    lanes_close_at(lanes, clock_steady_ms());
    open_gate_and_stop();
    assert_int_equal(begun, 1);
    assert_int_equal(abandoned, LANES_QUEUE_LENGTH);
}

static void busy_readers_hold_up_no_probe_of_the_server(void **state)
{
    static const char *const paths[] = {"/metrics", "/v1/status"};
    struct job slow[LANES_READERS];
    struct job quick[COUNT_OF(paths)];
    (void)state;
    start();
    for (size_t i = 0; i < LANES_READERS; i++) {
        slow[i] = (struct job){.run = wait_at_gate, .abandon = abandon};
        assert_true(lanes_submit(lanes, LANE_READER, &slow[i]));
    }
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const struct route *route = routes_find(&(struct host){0}, "GET", text_of(paths[i]));
        quick[i] = (struct job){.run = pass, .abandon = abandon};
        assert_true(lanes_submit(lanes, route->lane, &quick[i]));
    }
    WAIT_UNTIL(begun == LANES_READERS + COUNT_OF(paths));
    open_gate_and_stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_readers_hold_up_no_probe_of_the_server),
        cmocka_unit_test(long_jobs_hold_up_no_other_read),
        cmocka_unit_test(a_full_queue_refuses_and_a_closed_one_abandons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
