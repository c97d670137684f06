#include "api/json/document_input.h"

#include "api/json/document_json.h"
#include "tests/support/document.h"
#include "tests/support/field.h"

#define NOW_MS 1000
#define QUOTED(...) #__VA_ARGS__

static struct quota_error err;

/* Reads a request into an empty document for users/a. The caller clears it. */
static enum quota_status read_request(const char *request, struct document *document)
{
    struct subject subject;
    assert_int_equal(subject_parse(text_of("users/a"), &subject, &err), QUOTA_OK);
    assert_int_equal(document_init(document, &subject, &err), QUOTA_OK);
    json_t *json = field_parse(request);
    enum quota_status status = document_input_merge(json, NOW_MS, document, &err);
    json_decref(json);
    return status;
}

/* clang-format off */
static const char *const accepted[][3] = {
    {QUOTED({"limits": {"Read_Size": {"amount": "1.5K", "per": "Minute", "burst": "2K",
                                      "scope": "CLUSTER", "window": "fixed", "queue_ms": "5"}}}),
     "limits.read_size",
     QUOTED([{"amount": 1536, "per": "min", "burst": 2048, "scope": "cluster", "window": "fixed",
              "queue_ms": 5}])},
    {QUOTED({"limits": {"read_number": ["9/day", "3/s"], "write_number": "1/s"}}),
     "limits.read_number.0.per", "\"sec\""},
    {QUOTED({"limits": {"read_number": {"amount": "5/min", "burst": 7.0, "reduce": null}}}),
     "limits.read_number.0",
     QUOTED({"amount": 5, "per": "min", "burst": 7, "scope": "machine", "window": "smooth"})},
    {QUOTED({"limits": {"read_number": {"amount": "unlimited"}}}),
     "limits.read_number.0.amount", "9007199254740991"},
    {QUOTED({"limits": {"read_number": {"amount": 0, "per": "sec"}}}),
     "limits.read_number.0.burst", "0"},
    {QUOTED({"limits": {"read_size": {"amount": 0.5, "per": "sec"}}}),
     "limits.read_size.0.amount", "1"},
    {QUOTED({"limits": {"concurrency": 4}}), "limits.concurrency", QUOTED([{"amount": 4}])},
    {QUOTED({"limits": {"read_number": []}, "bypass": "true"}), "limits", "{}"},
    {QUOTED({"shadow": {"read_size": {"amount": "1M/s",
                                      "reduce": {"signal": "lag", "at": 9, "to": "1K"}}}}),
     "shadow.read_size.0.reduce", QUOTED({"signal": "lag", "at": 9, "to": 1024, "clear": 9})},
    {QUOTED({"limits": {"read_number": {"amount": "9/s",
             "reduce": {"signal": "lag", "at": -1, "to": 1, "clear": 5}}}}),
     "limits.read_number.0.reduce", QUOTED({"signal": "lag", "at": -1, "to": 1})},
    {QUOTED({"override": {"limits": {"concurrency": "2"}, "for": "250ms", "replace": true}}),
     "override",
     QUOTED({"limits": {"concurrency": [{"amount": 2}]}, "until": "1970-01-01T00:00:01.250Z",
             "replace": true})},
};

static const char *const refused[][2] = {
    {"[]", "a quota must be an object"},
    {QUOTED({"request_number": "5/s"}), "unknown field 'request_number'; a quota takes limits"},
    {QUOTED({"bypass": 1}), "bypass must be true or false"},
    {QUOTED({"limits": "5/s"}), "limits must be an object"},
    {QUOTED({"limits": {"read_size": "1/s", "READ_SIZE": null}}), "read_size is repeated"},
    {QUOTED({"shadow": {"read_number": ["1/s", "2/sec"]}}), "shadow: read_number: two limits"},
    {QUOTED({"limits": {"read_number": 5}}), "with a period"},
    {QUOTED({"limits": {"read_number": [null]}}), "not null"},
    {QUOTED({"limits": {"read_number": {"amount": 5}}}), "per is missing"},
    {QUOTED({"limits": {"read_number": {"per": "s"}}}), "amount is missing"},
    {QUOTED({"limits": {"read_number": {"amount": 1.5, "per": "s"}}}), "whole number"},
    {QUOTED({"limits": {"read_size": {"amount": -0.5, "per": "s"}}}), "whole number"},
    {QUOTED({"limits": {"read_number": {"amount": "5/min", "per": "s"}}}), "amount"},
    {QUOTED({"limits": {"read_number": {"amount": "5/s", "burst": 0}}}), "burst"},
    {QUOTED({"limits": {"read_number": {"amount": "5/s", "scope": "rack"}}}), "rack"},
    {QUOTED({"limits": {"concurrency": {"amount": 4, "per": "s"}}}), "unknown field 'per'"},
    {QUOTED({"limits": {"concurrency": [1, 2]}}), "give one"},
    {QUOTED({"limits": {"read_number": {"amount": "5/s", "reduce": {"signal": "s", "at": 5}}}}),
     "reduce.to is missing"},
    {QUOTED({"limits": {"read_number": {"amount": "5/s",
             "reduce": {"signal": "s", "at": 5, "to": 1, "clear": 6}}}}), "from 1 to 5"},
    {QUOTED({"override": {"for": "1h"}}), "override.limits is missing"},
    {QUOTED({"override": {"limits": {}, "for": "1h"}}), "\"override\": null"},
    {QUOTED({"override": {"limits": {"concurrency": 1}}}), "exactly one of"},
    {QUOTED({"override": {"limits": {"concurrency": 1}, "for": "1h",
                          "until": "2030-01-01T00:00:00Z"}}), "exactly one of"},
    {QUOTED({"override": {"limits": {"concurrency": 1}, "for": 60}}), "\"15m\""},
    {QUOTED({"override": {"limits": {"concurrency": 1}, "for": "0s"}}), "above 0"},
    {QUOTED({"override": {"limits": {"concurrency": 1}, "until": "noon"}}), "override.until"},
};
/* clang-format on */

static void a_request_has_a_long_form_that_can_be_sent_back(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(accepted); i++) {
        struct document first;
        if (read_request(accepted[i][0], &first) != QUOTA_OK)
            test_abort("%s: %s", accepted[i][0], err.message);
        struct buffer out = {0};
        buffer_put(&out, "{");
        document_json_write(&out, &first);
        buffer_append(&out, "}", sizeof "}");
        json_t *reply = field_parse(out.bytes);
        assert_field(reply, accepted[i][1], accepted[i][2]);

        struct document second;
        assert_int_equal(read_request(out.bytes, &second), QUOTA_OK);
        assert_true(document_equal(&first, &second));
        json_decref(reply);
        buffer_clear(&out);
        document_clear(&first);
        document_clear(&second);
    }
}

static void a_mistake_is_named(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct document document;
        if (read_request(refused[i][0], &document) != QUOTA_INVALID)
            test_abort("%s was not refused", refused[i][0]);
        assert_contains(err.message, refused[i][1]);
        document_clear(&document);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_has_a_long_form_that_can_be_sent_back),
        cmocka_unit_test(a_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
