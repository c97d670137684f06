#include "tests/unit/quota/rig.h"

#include "quota/model/limit_parse.h"

static void require(enum quota_status status, const struct quota_error *err)
{
    if (status != QUOTA_OK)
        test_abort("%s", err->message);
}

struct rig rig_open(const struct engine_options *options)
{
    struct engine_options defaults = engine_default_options();
    struct rig rig = {.now_ns = RIG_START_NS};
    struct quota_error err;
    require(engine_create(options != NULL ? options : &defaults, &rig.engine, &err), &err);
    return rig;
}

void rig_close(struct rig *rig)
{
    engine_destroy(rig->engine);
}

void rig_advance(struct rig *rig, int64_t ms)
{
    rig->now_ns += ms * NS_PER_MS;
}

struct limit rig_limit(enum type type, const char *spelling)
{
    struct limit limit;
    struct quota_error err;
    require(limit_parse(type, text_of(spelling), &limit, &err), &err);
    return limit;
}

void rig_put(struct rig *rig, const char *path, const struct limit *limits, size_t count)
{
    struct subject subject;
    struct document document;
    struct quota_error err;
    require(subject_parse(text_of(path), &subject, &err), &err);
    require(document_init(&document, &subject, &err), &err);
    for (size_t i = 0; i < count; i++)
        require(document_put(&document, &limits[i], &err), &err);
    if (document_has_layer(&document, LAYER_OVERRIDE))
        document.override_until_ms = rig->now_ns / NS_PER_MS + 3600000;
    require(engine_put(rig->engine, &document, rig->now_ns, &err), &err);
    document_clear(&document);
}

void rig_set(struct rig *rig, const char *path, const char *spelling)
{
    struct limit limit = {0};
    if (spelling != NULL)
        limit = rig_limit(TYPE_REQUEST_NUMBER, spelling);
    rig_put(rig, path, &limit, spelling != NULL);
}

static struct text given(const char *name)
{
    return name != NULL ? text_of(name) : (struct text){0};
}

static int64_t stated(int64_t amount)
{
    return amount != 0 ? amount : WORK_UNSTATED;
}

void rig_weigh(struct rig *rig, const char *path, int weight)
{
    struct quota_error err;
    struct document document = {.path = (char *)path, .weight = weight};
    assert_int_equal(engine_put(rig->engine, &document, rig->now_ns, &err), QUOTA_OK);
}

struct check rig_check(struct ask ask)
{
    struct check check;
    struct quota_error err;
    check_init(&check);
    check.names[LEVEL_USER] = given(ask.user);
    check.names[LEVEL_GROUP] = given(ask.group);
    check.names[LEVEL_TABLE] = given(ask.table);
    check.names[LEVEL_SERVER] = given(ask.server);
    check.region = given(ask.region);
    check.work.amounts[WORK_READS] = stated(ask.reads);
    check.work.amounts[WORK_WRITES] = stated(ask.writes);
    check.work.amounts[WORK_READ_BYTES] = stated(ask.read_bytes);
    check.ttl_ms = stated(ask.ttl_ms);
    check.mode = ask.mode;
    check.hold = ask.hold;
    require(check_prepare(&check, &err), &err);
    return check;
}

struct decision rig_ask(struct rig *rig, struct ask ask)
{
    struct check check = rig_check(ask);
    struct decision decision;
    engine_check(rig->engine, &check, 1, rig->now_ns, &decision);
    return decision;
}

int rig_admitted(struct rig *rig, int count, struct ask ask)
{
    int admitted = 0;
    for (int i = 0; i < count; i++)
        admitted += rig_ask(rig, ask).reason == REASON_NONE;
    return admitted;
}

struct settle rig_settle_for(const struct decision *decision)
{
    struct settle settle = {.ticket = decision->ticket, .final = true};
    for (int field = 0; field < WORK_FIELD_COUNT; field++)
        settle.amounts[field] = WORK_UNSTATED;
    return settle;
}

struct settlement rig_settle(struct rig *rig, struct settle settle)
{
    struct settlement settlement;
    engine_settle(rig->engine, &settle, 1, rig->now_ns, &settlement);
    return settlement;
}

enum quota_status rig_signal(struct rig *rig, const char *name, const char *source, int64_t reading,
                             int64_t *value)
{
    struct quota_error err;
    return engine_signal(rig->engine, text_of(name), text_of(source), reading, rig->now_ns, value,
                         &err);
}

struct engine_metrics rig_metrics(struct rig *rig)
{
    struct engine_metrics metrics;
    inspect_metrics(rig->engine, rig->now_ns, &metrics);
    return metrics;
}
