/* Seeded traffic with leases, settles, refunds and restarts, against a model of every figure. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "quota/base/instant.h"
#include "quota/counting/figures.h"
#include "tests/support/instance.h"
#include "tests/support/rng.h"

/* The traffic starts at 23:20 on 31 January, and stays within the two days that have minutes. */
#define START_SEC (INT64_C(1893456000) + 31 * 86400 - 2400)
#define ROUNDS 4
#define ACTIONS 200
#define USERS 4
#define MAX_ENTRIES 4096
#define MAX_TICKETS 8

static const char *const levels[] = {"user", "group", "table", "namespace", "server"};
static const char *const names[][USERS] = {{"a", "b", "c", "limited"},
                                           {"g", "g", "h", "h"},
                                           {"m:t", "m:u", "n:t", "n:t"},
                                           {"m", "m", "n", "n"},
                                           {"s", "s", "s", "s"}};
#define AS_NAME(id, name) name,
static const char *const fields[] = {FIGURES(AS_NAME)};
#undef AS_NAME

/* One charge or refusal. A refund lowers what is left of it, but not the peak that it made. */
struct entry {
    int user, ticket;
    int64_t sec, operations;
    int64_t left[FIGURE_PEAK];
};

static struct world {
    struct rng rng;
    struct instance *server;
    int64_t now_ms;
    struct entry entries[MAX_ENTRIES];
    int entry_count, ticket_serial;
    struct ticket {
        char id[64];
        int serial, user;
        int64_t ends_ms;
        int64_t counted[FIGURE_REFUSED];
    } tickets[MAX_TICKETS];
} world;

static void start(const char *data)
{
    char now[INSTANT_SIZE];

    instant_format(world.now_ms, now);
    world.server = instance_start(
        &(struct instance_options){data, .flags = WORDS("--manual-clock", now, "--top", "off")});
    memset(world.tickets, 0, sizeof world.tickets);
}

static struct entry *add_entry(int user, int ticket)
{
    assert_true(world.entry_count < MAX_ENTRIES);
    world.entries[world.entry_count] = (struct entry){user, ticket, .sec = world.now_ms / 1000};
    return &world.entries[world.entry_count++];
}

/* Takes a ticket's count to new totals: more is charged now, and less comes off the latest first.
 */
static void count_totals(struct ticket *ticket, const int64_t totals[FIGURE_REFUSED])
{
    struct entry *added = add_entry(ticket->user, ticket->serial);

    for (int i = 0; i < FIGURE_REFUSED; i++) {
        int64_t refund = ticket->counted[i] - totals[i];

        added->left[i] = greater(-refund, 0);
        for (int k = world.entry_count - 1; refund > 0; k--) {
            int64_t part = world.entries[k].ticket == ticket->serial
                               ? lesser(refund, world.entries[k].left[i])
                               : 0;

            world.entries[k].left[i] -= part;
            refund -= part;
        }
        ticket->counted[i] = totals[i];
    }
    added->operations = added->left[FIGURE_READS] + added->left[FIGURE_WRITES];
}

/* Draws work, and spells it as members of an object. The caller frees the result. */
static char *draw_work(int64_t out[FIGURE_REFUSED], bool only_reads)
{
    int64_t scans = only_reads ? 0 : rng_between(&world.rng, 0, 2);

    for (int i = 0; i < FIGURE_REFUSED; i++)
        out[i] = rng_between(&world.rng, 1, i < FIGURE_READ_BYTES ? 9 : 5000);
    if (only_reads)
        out[FIGURE_WRITES] = out[FIGURE_WRITE_BYTES] = 0;
    out[FIGURE_READS] += scans;
    return test_format("\"reads\":%" PRId64 ",\"scans\":%" PRId64 ",\"writes\":%" PRId64
                       ",\"read_bytes\":%" PRId64 ",\"write_bytes\":%" PRId64
                       ",\"handler_ms\":%" PRId64,
                       out[0] - scans, scans, out[1], out[2], out[3], out[4]);
}

static void check(struct ticket *slot)
{
    static const char *const modes[] = {"charge", "charge", "force", "peek", "partial"};
    int user = (int)rng_below(&world.rng, USERS);
    const char *mode = modes[rng_below(&world.rng, COUNT_OF(modes))];
    bool is_lease = strcmp(mode, "partial") == 0;
    bool holds = is_lease || rng_percent(&world.rng, 60);
    int64_t totals[FIGURE_REFUSED];
    char *work = draw_work(totals, is_lease);
    char *body = test_format("{\"user\":\"%s\",\"group\":\"%s\",\"table\":\"%s\",\"server\":\"s\","
                             "\"mode\":\"%s\",\"hold\":%s,\"ttl_ms\":600000,%s}",
                             names[0][user], names[1][user], names[2][user], mode,
                             holds ? "true" : "false", work);
    const struct client_reply *reply = instance_check(world.server, body);

    free(work);
    free(body);
    if (strcmp(mode, "peek") == 0)
        return;
    if (reply->status == 429) {
        add_entry(user, 0)->left[FIGURE_REFUSED] = 1;
        return;
    }
    *slot =
        (struct ticket){.serial = ++world.ticket_serial, user, .ends_ms = world.now_ms + 600000};
    if (holds)
        text_copy(slot->id, text_of(field_string(reply->json, "ticket")));
    if (!is_lease)
        count_totals(slot, totals);
}

static void settle(struct ticket *ticket)
{
    bool is_final = rng_percent(&world.rng, 25);
    int64_t totals[FIGURE_REFUSED];
    char *work = draw_work(totals, false);
    char *body = test_format("{\"ticket\":\"%s\",\"final\":%s,%s}", ticket->id,
                             is_final ? "true" : "false", work);
    bool is_settled = field_boolean(
        client_expect(world.server->client, 200, "POST", "/v1/settle", body)->json, "settled");

    free(work);
    free(body);
    assert_int_equal(is_settled, world.now_ms < ticket->ends_ms);
    if (is_settled)
        count_totals(ticket, totals);
    ticket->ends_ms = world.now_ms + 600000;
    if (is_final || !is_settled)
        ticket->id[0] = '\0';
}

static int64_t step_start(const char *step, int64_t sec)
{
    struct tm date;

    gmtime_r(&(time_t){sec}, &date);
    if (strcmp(step, "month") == 0)
        return timegm(&(struct tm){.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = 1});
    return sec - sec % (step[0] == 'm' ? 60 : step[0] == 'h' ? 3600 : 86400);
}

struct view {
    size_t level;
    const char *step;
    int64_t from_sec, to_sec;
};

static bool is_in(const struct view *view, const char *name, const struct entry *entry)
{
    return strcmp(names[view->level][entry->user], name) == 0 && entry->sec >= view->from_sec &&
           entry->sec < view->to_sec;
}

/* Appends the rows of one name. Entries are in the order of their times. */
static void model_name(const struct view *view, const char *name, json_t *rows)
{
    for (int i = 0; i < world.entry_count;) {
        int64_t start_sec = step_start(view->step, world.entries[i].sec);
        struct figures sum = {0};
        int64_t in_second = 0;
        char start[INSTANT_SIZE];

        for (; i < world.entry_count && step_start(view->step, world.entries[i].sec) == start_sec;
             i++) {
            const struct entry *entry = &world.entries[i];

            if (i > 0 && entry->sec != entry[-1].sec)
                in_second = 0;
            if (!is_in(view, name, entry))
                continue;
            struct figures figures = {.of[FIGURE_PEAK] = in_second += entry->operations};
            memcpy(figures.of, entry->left, sizeof entry->left);
            figures_add(&sum, &figures);
        }
        if (figures_are_empty(&sum))
            continue;
        instant_format(start_sec * 1000, start);
        json_t *row = json_pack("{ssss}", "name", name, "start", start);
        for (int k = 0; k < FIGURE_COUNT; k++)
            json_object_set_new(row, fields[k], json_integer(sum.of[k]));
        json_array_append_new(rows, row);
    }
}

static json_t *read_pages(const struct view *view)
{
    char from[INSTANT_SIZE];
    char to[INSTANT_SIZE];
    char *after = test_format("%s", "");
    json_t *rows = json_array();

    instant_format(view->from_sec * 1000, from);
    instant_format(view->to_sec * 1000, to);
    while (after != NULL) {
        char *path = test_format("/v1/history?by=%s&step=%s&from=%s&to=%s&page_size=%d&after=%s",
                                 levels[view->level], view->step, from, to,
                                 strcmp(view->step, "minute") == 0 ? 97 : 5, after);
        const json_t *page = instance_get(world.server, path)->json;
        const char *next = json_string_value(field_find(page, "next"));

        assert_true(field_boolean(page, "whole"));
        json_array_extend(rows, field_find(page, "history"));
        free(path);
        free(after);
        after = next != NULL ? test_format("%s", next) : NULL;
    }
    return rows;
}

static void compare(const struct view *view)
{
    json_t *got = read_pages(view);
    json_t *wanted = json_array();

    for (int user = 0; user < USERS; user++) {
        if (user == 0 || strcmp(names[view->level][user], names[view->level][user - 1]) != 0)
            model_name(view, names[view->level][user], wanted);
    }
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        if (!json_equal(json_array_get(got, i), json_array_get(wanted, i)))
            test_abort("by %s and %s, row %zu is %s and should be %s", levels[view->level],
                       view->step, i, field_show(json_array_get(got, i)),
                       field_show(json_array_get(wanted, i)));
    }
    assert_int_equal(json_array_size(got), json_array_size(wanted));
    json_decref(got);
    json_decref(wanted);
}

/* Every level at every step, over all the time and between two minutes within it. */
static void compare_all(void)
{
    static const char *const steps[] = {"minute", "hour", "day", "month"};
    int64_t minutes = (world.now_ms / 1000 - START_SEC) / 60 + 1;

    for (size_t i = 0; i < COUNT_OF(levels) * COUNT_OF(steps); i++) {
        struct view view = {i % COUNT_OF(levels), steps[i / COUNT_OF(levels)],
                            START_SEC - START_SEC % 86400, START_SEC + 86400 + 2400};

        compare(&view);
        view.from_sec = START_SEC + 60 * rng_between(&world.rng, 0, minutes - 1);
        view.to_sec = view.from_sec + 60 * rng_between(&world.rng, 1, minutes);
        compare(&view);
    }
}

static void act(void)
{
    struct ticket *ticket = &world.tickets[rng_below(&world.rng, MAX_TICKETS)];

    if (ticket->id[0] != '\0')
        settle(ticket);
    else
        check(ticket);
    if (rng_percent(&world.rng, 50)) {
        int64_t ms = rng_between(&world.rng, 1, rng_percent(&world.rng, 30) ? 120000 : 900);

        instance_advance(world.server, ms);
        world.now_ms += ms;
    }
}

static void every_figure_is_exact(void **state)
{
    int64_t refusals = 0;

    (void)state;
    world.rng = rng_seeded(17);
    world.now_ms = START_SEC * 1000;
    start(NULL);
    instance_set(world.server, "users/limited", "{\"request_number\":\"10/min\"}");
    for (int round = 0; round < ROUNDS; round++) {
        const char *data = world.server->data;

        for (int i = 0; i < ACTIONS; i++)
            act();
        compare_all();
        instance_stop(world.server);
        world.now_ms += 1000;
        start(data);
    }
    compare_all();

    const json_t *page = instance_get(world.server, "/v1/refusals?page_size=1000")->json;
    for (size_t i = 0; i < field_count(page, "refusals"); i++)
        refusals += field_integer(json_array_get(field_find(page, "refusals"), i), "count");
    assert_true(refusals > 0);
    for (int i = 0; i < world.entry_count; i++)
        refusals -= world.entries[i].left[FIGURE_REFUSED];
    assert_int_equal(refusals, 0);
    instance_stop(world.server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_figure_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
