#include <stdio.h>

#include "tests/support/test.h"
#include "tests/unit/api/heard.h"

#define THROTTLE(type, limit) \
    "TYPE => THROTTLE, THROTTLE_TYPE => " type ", LIMIT => " limit ", SCOPE => MACHINE"
#define FIVE THROTTLE("REQUEST_NUMBER", "5req/sec")
#define HEADER "OWNER  QUOTAS\n"
#define BYPASS " USER => a GLOBAL_BYPASS => true\n"

/* Names that look like syntax or chatter wherever a terminal cuts them. */
static const struct {
    const char *owner, *quota;
} records[] = {
    {"USER => Zoë van der Ærø, TABLE => billing:invoices_of_last_year", FIVE},
    {"USER => o’neil, jr", THROTTLE("ATOMIC_READ_SIZE", "1.50M/min")},
    {"TABLE => a_table_that_ends_in_exit",
     "TYPE => SPACE, TABLE => a_table_that_ends_in_exit, LIMIT => 1.00G, VIOLATION_POLICY => "
     "NO_WRITES_COMPACTIONS"},
    {"USER => hbase/rs1.example.com@EXAMPLE.COM#exit", "GLOBAL_BYPASS => true"},
    {"USER => etl, NAMESPACE => true", THROTTLE("REQUEST_HANDLER_USAGE_MS", "500ms/sec")},
};

static const char meaning[] =
    "users/Zoë%20van%20der%20Ærø/tables/billing:invoices_of_last_year request_number 5/sec\n"
    "users/o’neil,%20jr atomic_read_size 1572864/min\n"
    "users/hbase%2Frs1.example.com@EXAMPLE.COM%23exit bypass on\n"
    "users/etl/namespaces/true request_handler_usage_ms 500/sec\n";

/* Prints the next so many characters of text, padded. */
static void print_cell(FILE *out, const char **text, int width)
{
    for (int column = 0; column < width; column++) {
        uint32_t point = 0;
        size_t size = text_decode(text_of(*text), &point);
        fprintf(out, "%.*s", size > 0 ? (int)size : 1, size > 0 ? *text : " ");
        *text += size;
    }
}

/* Lays the records out as the HBase shell does on a terminal of this width. */
static char *print_listing(int width)
{
    char *listing = NULL;
    size_t size = 0;
    FILE *out = test_allocated(open_memstream(&listing, &size));

    fprintf(out, "%-*s  QUOTAS\n", width / 4, "OWNER");
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const char *owner = records[i].owner;
        const char *quota = records[i].quota;
        while (*owner != '\0' || *quota != '\0') {
            fputc(' ', out);
            print_cell(out, &owner, width / 4);
            fputc(' ', out);
            print_cell(out, &quota, width - width / 4 - 2);
            fputc('\n', out);
        }
    }
    fprintf(out, "%zu row(s)\n", COUNT_OF(records));
    fclose(out);
    return listing;
}

static void a_terminal_may_have_any_width(void **state)
{
    (void)state;
    for (int width = 40; width <= 300; width++) {
        char *listing = print_listing(width);
        heard_expect("wrapped", listing, meaning);
        free(listing);
    }
}

static void a_listing_may_be_partial_or_follow_commands(void **state)
{
    (void)state;
    heard_expect(
        "no header",
        " USER => etl, TABLE = TYPE => THROTTLE, THROTTLE_TYPE => READ_SIZE, LIMIT => 5.0\n"
        " > billing:invoices   0K/min, SCOPE => MACHINE\n",
        "users/etl/tables/billing:invoices read_size 5120/min\n");
    heard_expect("piped, then cut by a pager",
                 HEADER " USER => a TYPE => THROTTLE, THROTTLE_TYPE => READ_NUMBER, LIMIT => 1\n"
                        "0req/sec, SCOPE => CLUSTER\n1 row(s) in 0.0310 seconds\n",
                 "users/a read_number 10/sec cluster\n");
    heard_expect("each listing has its own count, and the order is kept",
                 HEADER BYPASS "1 row(s)\n" HEADER BYPASS
                               "set_quota USER => 'a', GLOBAL_BYPASS => false\n" HEADER BYPASS
                               "1 row(s)\n",
                 "users/a bypass on\nusers/a bypass on\nusers/a bypass off\nusers/a bypass on\n");
}

static void a_damaged_listing_is_refused(void **state)
{
    static const struct {
        const char *body;
        int line;
        const char *cause;
    } rows[] = {
        {HEADER BYPASS "2 row(s)\n", 3, "says 2 row(s), but the listing has 1"},
        {HEADER BYPASS BYPASS "1 row(s)\n", 4, "says 1 row(s), but the listing has 2"},
        {HEADER " USER => a TYPE => THROTTLE, THROTTLE_TYPE => READ_NUMBER, LIMIT => 5req/s", 2,
         "cut short"},
        {HEADER BYPASS " stray\n", 3, "stray"},
        {BYPASS " stray\n", 2, "stray"},
        {HEADER " USER => a TYPE => OTHER, LIMIT => 1\n", 2, "OTHER"},
        {HEADER " TABLE => t TYPE => SPACE, LIMIT => 1G, VIOLATION_POLICY => NO_\n"
                " USR => a " FIVE "\n",
         2, "unknown key"},
        {HEADER " USER => a " THROTTLE("READ_SIZE", "1,500M/sec") "\n", 2, "after a comma"},
        {HEADER " USER => a " THROTTLE("READ_SIZE", "5req/sec") "\n", 2, "does not fit"},
        {HEADER " USER => a, GROUP => g " FIVE "\n", 2, "not an owner"},
        {HEADER " TABLE => t GLOBAL_BYPASS => true\n", 2, "USER alone"},
        /* With the columns lost, the end of events_2024 must not join the limit of 10. */
        {"OWNER QUOTAS\n"
         " TABLE => events_20 TYPE => THROTTLE, THROTTLE_TYPE => READ_NUMBER, LIMIT => 1\n"
         " 24 0req/sec, SCOPE => MACHINE\n",
         2, "columns have moved"},
        {"OWNER\tQUOTAS\n"
         " TABLE => events_20\tTYPE => THROTTLE, THROTTLE_TYPE => READ_NUMBER, LIMIT => 1\n"
         " 24\t0req/sec, SCOPE => MACHINE\n",
         2, "columns have moved"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        heard_expect_refusal(rows[i].body, rows[i].line, rows[i].cause);
}

static void rounded_sizes_and_a_missing_footer_are_warned_of(void **state)
{
    struct heard exact =
        heard_from(text_of(HEADER " USER => a " THROTTLE("READ_SIZE", "512B/sec") "\n1 row(s)\n"));
    struct heard rough =
        heard_from(text_of(HEADER BYPASS " USER => a " THROTTLE("READ_SIZE", "1T/sec") "\n"));

    (void)state;
    assert_string_equal(exact.statements, "users/a read_size 512/sec\n");
    assert_string_equal(exact.warnings, "");
    assert_contains(rough.warnings, "line 3: list_quotas rounds sizes");
    assert_contains(rough.warnings, "line 1: the listing has no \"N row(s)\" footer");
    heard_clear(&exact);
    heard_clear(&rough);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_may_have_any_width),
        cmocka_unit_test(a_listing_may_be_partial_or_follow_commands),
        cmocka_unit_test(a_damaged_listing_is_refused),
        cmocka_unit_test(rounded_sizes_and_a_missing_footer_are_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
