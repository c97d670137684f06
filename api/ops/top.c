/* GET /v1/top. */
#include <stdlib.h>

#include "api/check/service.h"
#include "api/cluster/node_query.h"
#include "api/core/handlers.h"
#include "api/core/query.h"

#define DEFAULT_ROWS 10

#define AS_NAME(id, name, ...) name,
static const char *const level_names[LEVEL_COUNT] = {LEVELS(AS_NAME)};
#undef AS_NAME

enum order { BY_TOTAL, BY_REFUSALS, BY_RATE };
static const char *const order_names[] = {"total", "refused", "rate"};

static enum quota_status read_type(const struct query *query, enum type *out,
                                   struct quota_error *err)
{
    const char *name = query_get(query, "type");

    *out = TYPE_REQUEST_NUMBER;
    if (name != NULL)
        TRY(type_parse(text_of(name), out, err));
    if (*out == TYPE_CONCURRENCY)
        return quota_fail(err, QUOTA_INVALID,
                          "concurrency has no total: give a rate type, such as request_number, or "
                          "see the slots in use at /v1/usage");
    return QUOTA_OK;
}

static enum quota_status read_query(const struct request *request, struct top_query *out,
                                    struct quota_error *err)
{
    const struct query *query = request->query;
    int level = LEVEL_USER;
    int window = TOP_MINUTE;
    int order = BY_TOTAL;
    bool has_rates = false;
    int64_t limit = DEFAULT_ROWS;

    TRY(query_choice(query, "by", level_names, LEVEL_COUNT, &level, err));
    TRY(query_choice(query, "window", top_window_names, TOP_WINDOW_COUNT, &window, err));
    TRY(query_choice(query, "order", order_names, COUNT_OF(order_names), &order, err));
    TRY(query_integer(query, "limit", 1, NODE_QUERY_TOP_ROWS, &limit, err));
    TRY(query_bool(query, "rates", &has_rates, err));
    *out = (struct top_query){.level = level,
                              .window = window,
                              .by_refusals = order == BY_REFUSALS,
                              .has_rates = has_rates || order == BY_RATE,
                              .by_rate = order == BY_RATE,
                              .limit = (size_t)limit,
                              .scope = request->scope};
    return read_type(query, &out->type, err);
}

static bool is_exempt(const struct settings *settings, enum level level, const char *name)
{
    struct text rest = text_of(name);
    return (level == LEVEL_TABLE || level == LEVEL_NAMESPACE) &&
           settings_is_exempt(settings, text_take_until(&rest, ":"));
}

static void write_row(const struct top_query *query, const struct settings *settings,
                      const struct top_row *row, struct buffer *out)
{
    buffer_item(out);
    buffer_put(out, "{\"name\":");
    buffer_string(out, row->name);
    buffer_key(out, "total");
    buffer_integer(out, row->total);
    buffer_key(out, "peak_per_sec");
    buffer_integer(out, row->peak_per_sec);
    buffer_key(out, "refused");
    buffer_integer(out, row->refused);
    buffer_key(out, "max_error");
    buffer_integer(out, row->max_error);
    if (query->has_rates)
        buffer_integer_member(out, "rate_per_min", row->rate_per_min);
    if (query->has_rates && is_exempt(settings, query->level, row->name))
        buffer_put(out, ",\"exempt\":true");
    buffer_put(out, "}");
}

static void write_report(const struct top_query *query, const struct settings *settings,
                         const struct top_report *report, struct buffer *out)
{
    buffer_put(out, "{\"top\":[");
    for (size_t i = 0; i < report->count; i++)
        write_row(query, settings, &report->rows[i], out);
    buffer_put(out, "],\"by\":");
    buffer_string(out, level_names[query->level]);
    buffer_key(out, "type");
    buffer_string(out, type_table[query->type].name);
    buffer_key(out, "window");
    buffer_string(out, top_window_names[query->window]);
    buffer_key(out, "order");
    buffer_string(out, order_names[query->by_refusals ? BY_REFUSALS
                                   : query->by_rate   ? BY_RATE
                                                      : BY_TOTAL]);
    buffer_key(out, "since");
    buffer_instant(out, report->since_ms);
    buffer_key(out, "max_error");
    buffer_integer(out, report->max_error);
    buffer_put(out, "}");
}

static enum quota_status write_ranking(const struct request *request, const struct top_query *query,
                                       struct reply *reply, struct quota_error *err)
{
    struct top_report report;
    struct settings settings;

    TRY(check_service_top(request->host->checks, query, request->now_ns, &report, err));
    if (report.since_ms < request->host->started_ms)
        report.since_ms = request->host->started_ms;
    report.since_ms += request->instant_ms - request->now_ns / NS_PER_MS;
    engine_get_settings(request->host->engine, &settings);
    write_report(query, &settings, &report, &reply->body);
    free(report.rows);
    return QUOTA_OK;
}

enum quota_status handle_top_part(const struct request *request, struct reply *reply,
                                  struct quota_error *err)
{
    struct top_query query;

    TRY(read_query(request, &query, err));
    query.limit = NODE_QUERY_TOP_ROWS;
    return write_ranking(request, &query, reply, err);
}

enum quota_status handle_top(const struct request *request, struct reply *reply,
                             struct quota_error *err)
{
    struct top_query query;
    bool of_all = false;

    TRY(read_query(request, &query, err));
    TRY(node_query_is_asked(request->query, &of_all, err));
    if (!of_all)
        return write_ranking(request, &query, reply, err);
    TRY(handle_top_part(request, reply, err));
    return node_query_begin(request, reply, &node_query_of_top, query.limit, err);
}
