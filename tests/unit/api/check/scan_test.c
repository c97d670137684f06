/* Holds the scanner, and the cutting of arrays into items, to jansson's reading of the whole. */
#include "api/check/scan.h"

#include "tests/support/rng.h"
#include "tests/support/test.h"
#include "tests/unit/api/agreement.h"

#define ROUNDS 40000
#define PICK(rng, choices) ((choices)[rng_below(rng, COUNT_OF(choices))])

static const char *const usual[][4] = {
    [FIELD_TEXT] = {"\"a\"", "\"shop\"", "\"Zo\xC3\xAB\"", "\"a,]}[{\""},
    [FIELD_NUMBER] = {"0", "1", "600000", "9007199254740991"},
    [FIELD_FLAG] = {"true", "false", "true", "null"},
    [FIELD_MODE] = {"\"charge\"", "\"peek\"", "\"force\"", "\"partial\""},
    [FIELD_TICKET] = {"\"0123456789abcdef0123456789abcdef\"", "\"x\"", "\"\"",
                      "\"ffffffffffffffffffffffffffffffff\""},
};

/* clang-format off */
static const char *const odd[] = {
    "null", "nul", "-0", "-1", "01", "3.0", "3.5", "3e0", "1E3", "\"3\"", "600001", "truex",
    "9007199254740992", "10000000000000000", "\"true\"", "\"PEEK\"", "[]", "[1,[2]]", "{\"a\":[]}",
    "\"\"", "\"*\"", "\"shop:t\"", "\"a\\\"b\"", "\"a\\\\\"", "\"\\u0061\"", "\"a\tb\"", "\"\x7F\"",
    "\"\xC0\x80\"", "\"\xED\xA0\x80\"", "\"\xF4\x90\x80\x80\"", "\"\xF0\x9F\x98\x80\"", "\"\xC2\x85\"",
    "1e999", "\"\\ud800\"", "{\"\\u0000\":1}", "18446744073709551616",
};
/* clang-format on */

static void put_spaced(struct rng *rng, const char *token, struct buffer *out)
{
    static const char *const spaces[] = {" ", "\r\n", "\t "};

    if (rng_percent(rng, 10))
        buffer_put(out, PICK(rng, spaces));
    buffer_put(out, token);
}

static void put_object(struct rng *rng, const struct form *form, struct buffer *out)
{
    static const char *const odd_names[] = {"x", "", "users", "use", "\\u0075ser", "USER"};
    size_t members = 1 + rng_below(rng, 4);

    put_spaced(rng, "{", out);
    for (size_t i = 0; i < members; i++) {
        bool required = i == 0 && rng_percent(rng, 95);
        const struct field *field = &form->fields[required ? 0 : rng_below(rng, form->field_count)];

        put_spaced(rng, i > 0 ? "," : "", out);
        put_spaced(rng, "\"", out);
        buffer_put(out, rng_percent(rng, 3) ? PICK(rng, odd_names) : field->name.bytes);
        buffer_put(out, "\"");
        put_spaced(rng, ":", out);
        put_spaced(rng, rng_percent(rng, 8) ? PICK(rng, odd) : PICK(rng, usual[field->kind]), out);
    }
    put_spaced(rng, "}", out);
}

static void damage(struct rng *rng, struct buffer *body)
{
    static const char bytes[] = "{}[],:\"\\ 0n\x0B\xC3"; /* and its NUL */
    size_t at = rng_below(rng, body->length);

    if (rng_percent(rng, 30))
        body->length = at + 1;
    else
        body->bytes[at] = PICK(rng, bytes);
}

/* In memory of its exact size, so that a sanitizer sees any read past the end. */
static struct text make_body(struct rng *rng, const struct form *form)
{
    struct buffer body = {0};

    if (rng_percent(rng, 50)) {
        put_object(rng, form, &body);
    } else {
        put_spaced(rng, "[", &body);
        for (size_t left = rng_below(rng, 4); left > 0; left--) {
            if (rng_percent(rng, 5))
                put_spaced(rng, PICK(rng, odd), &body);
            else
                put_object(rng, form, &body);
            put_spaced(rng, left > 1 ? "," : "", &body);
        }
        put_spaced(rng, "]", &body);
    }
    put_spaced(rng, "", &body);
    if (rng_percent(rng, 25))
        damage(rng, &body);
    return (struct text){test_allocated(realloc(body.bytes, body.length)), body.length};
}

static void compare_readings(const struct form *form, uint64_t seed)
{
    struct rng rng = rng_seeded(seed);
    int counts[AGREEMENT_COUNT] = {0};

    for (int round = 0; round < ROUNDS; round++) {
        struct text body = make_body(&rng, form);
        enum agreement agreement = agreement_on(form, body);

        if (agreement == AGREEMENT_NONE)
            test_abort("the readings differ on %.*s", (int)body.length, body.bytes);
        counts[agreement]++;
        free((void *)body.bytes);
    }
    assert_true(counts[AGREEMENT_SCANNED] > ROUNDS / 10);
    assert_true(counts[AGREEMENT_DECLINED] > ROUNDS / 20);
    assert_true(counts[AGREEMENT_MALFORMED] > ROUNDS / 10);
}

static void checks_read_the_same(void **state)
{
    (void)state;
    compare_readings(&form_check, 1);
}

static void settles_read_the_same(void **state)
{
    (void)state;
    compare_readings(&form_settle, 2);
}

static void every_field_can_be_scanned(void **state)
{
    const struct form forms[] = {form_check, form_settle};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct form *form = &forms[i];
        struct buffer body = {0};
        union item item;

        assert_true(form->field_count <= 32);
        buffer_put(&body, "{");
        for (size_t left = form->field_count; left > 0; left--) {
            const struct field *field = &form->fields[left - 1];

            assert_true(field->name.length >= 4);
            buffer_key(&body, field->name.bytes);
            buffer_put(&body, usual[field->kind][1]);
        }
        buffer_put(&body, "}");

        const char *end = body.bytes + body.length;
        assert_ptr_equal(scan_item(form, body.bytes, end, &item), end);
        buffer_clear(&body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_read_the_same),
        cmocka_unit_test(settles_read_the_same),
        cmocka_unit_test(every_field_can_be_scanned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
