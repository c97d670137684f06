/* A first read finds the holders. Then each trial is fed by the coarsest step that fits its period,
 * and for periods that need minutes, by hours where those have gone. */
#include "api/history/backtest.h"

#include <stdlib.h>

#include "api/history/range.h"

/* Minutes are read only for so recent a time that they are about this many, which takes seconds. */
#define MAX_MINUTE_ROWS 3000000

enum quota_status backtest_read_window(const struct request *request, const char *name,
                                       int64_t *out_sec, struct quota_error *err)
{
    const char *value = query_get(request->query, name);
    int64_t ms = 0;

    if (value == NULL)
        return QUOTA_OK;
    if (instant_parse_duration(text_of(value), &ms, err) != QUOTA_OK ||
        ms < SEC_PER_MINUTE * 1000 || ms > BACKTEST_MAX_DAYS * SEC_PER_DAY * 1000)
        return quota_fail(err, QUOTA_INVALID,
                          "%s must be a time from 1m to %dd, such as 7d, not '%.255s'", name,
                          BACKTEST_MAX_DAYS, value);
    *out_sec = ms / 1000;
    return QUOTA_OK;
}

bool backtest_knows_type(enum type type)
{
    return type_table[type].mark == MARK_NONE && type != TYPE_CONCURRENCY;
}

static enum quota_status fail_no_memory(const struct backtest *backtest)
{
    return quota_fail(backtest->err, QUOTA_NOMEM, "no memory to try limits on the history");
}

enum quota_status backtest_add_trial(struct backtest *backtest, struct tried_holder *holder,
                                     struct trial trial)
{
    struct trial *trials = realloc(holder->trials, (holder->count + 1) * sizeof trial);

    if (trials == NULL) {
        free(trial.subject);
        return fail_no_memory(backtest);
    }
    if (type_table[trial.type].unit == UNIT_CAPACITY)
        trial.caveats |= CAVEAT_BIT(CAPACITY);
    holder->trials = trials;
    trials[holder->count++] = trial;
    return QUOTA_OK;
}

static void clear_holder(struct tried_holder *holder)
{
    for (size_t i = 0; i < holder->count; i++)
        free(holder->trials[i].subject);
    free(holder->trials);
    free(holder->name);
}

void backtest_clear(struct backtest *backtest)
{
    for (size_t i = 0; i < backtest->count; i++)
        clear_holder(&backtest->holders[i]);
    free(backtest->holders);
}

/* One read of the history. */
struct pass {
    struct backtest *backtest;
    struct reading reading;
    time_zone_fn *zone;
    enum step feeds;             /* the trials whose periods fit this step */
    enum step step;              /* of the rows */
    struct tried_holder *holder; /* of the rows that come now */
    char last_name[NAME_SIZE];   /* while holders are being found */
    int64_t hours_worth_reading;
};

static enum quota_status add_holder(struct pass *pass, const char *name)
{
    struct backtest *backtest = pass->backtest;

    if (backtest->count == BACKTEST_MAX_HOLDERS)
        return quota_fail(backtest->err, QUOTA_INVALID,
                          "over %d names were active in that time; ask for a shorter one",
                          BACKTEST_MAX_HOLDERS);
    if (backtest->count == backtest->capacity) {
        size_t capacity = 2 * backtest->capacity + 16;
        struct tried_holder *holders = realloc(backtest->holders, capacity * sizeof *holders);

        if (holders == NULL)
            return fail_no_memory(backtest);
        backtest->holders = holders;
        backtest->capacity = capacity;
    }

    struct tried_holder *holder = &backtest->holders[backtest->count];
    *holder = (struct tried_holder){.name = strdup(name)};
    enum quota_status status =
        holder->name != NULL ? backtest->choose(backtest, holder) : fail_no_memory(backtest);
    pass->holder = holder->count > 0 ? holder : NULL;
    if (pass->holder != NULL)
        backtest->count++;
    else
        clear_holder(holder);
    return status;
}

static enum quota_status find_holder(void *context, const struct series_row *row)
{
    struct pass *pass = context;

    /* Among servers, `*` is the checks that name none, and those share a bucket. */
    if (strcmp(row->name, CENSUS_REST) == 0 && pass->backtest->level != LEVEL_SERVER) {
        pass->backtest->caveats |= CAVEAT_BIT(REST);
        return QUOTA_OK;
    }
    if (strcmp(row->name, pass->last_name) != 0) {
        text_copy(pass->last_name, text_of(row->name));
        TRY(add_holder(pass, row->name));
    }
    if (pass->holder != NULL && row->figures.of[FIGURE_REFUSED] > 0)
        pass->backtest->caveats |= CAVEAT_BIT(REFUSED);
    return QUOTA_OK;
}

static bool is_in_scope(void *context, const char *name)
{
    const struct backtest *backtest = ((const struct pass *)context)->backtest;
    return token_scope_covers_name(backtest->request->scope, backtest->level, text_of(name));
}

static int64_t seconds_of(enum period period)
{
    return period_ns(period) / NS_PER_SEC;
}

static enum step step_that_fits(enum period period)
{
    if (period_is_local(period))
        return STEP_DAY;
    return seconds_of(period) % SEC_PER_HOUR == 0 ? STEP_HOUR : STEP_MINUTE;
}

static int64_t cost_of(enum type type, const struct figures *figures)
{
    const int64_t *of = figures->of;

    return type_cost(type, &(struct work){.amounts = {[WORK_READS] = of[FIGURE_READS],
                                                      [WORK_WRITES] = of[FIGURE_WRITES],
                                                      [WORK_READ_BYTES] = of[FIGURE_READ_BYTES],
                                                      [WORK_WRITE_BYTES] = of[FIGURE_WRITE_BYTES],
                                                      [WORK_HANDLER_MS] = of[FIGURE_HANDLER_MS]}});
}

/* The most that any one period within a row can have had. */
static int64_t most_possible(const struct trial *trial, const struct figures *figures)
{
    int64_t cost = cost_of(trial->type, figures);

    if (type_table[trial->type].unit != UNIT_COUNT)
        return cost;
    return lesser(cost, bounded_product(figures->of[FIGURE_PEAK], seconds_of(trial->period)));
}

static int compare_name(const void *name, const void *holder)
{
    return strcmp(name, ((const struct tried_holder *)holder)->name);
}

static bool is_fed(void *context, const char *name)
{
    struct pass *pass = context;
    const struct backtest *backtest = pass->backtest;

    pass->holder =
        bsearch(name, backtest->holders, backtest->count, sizeof *backtest->holders, compare_name);
    for (size_t i = 0; pass->holder != NULL && i < pass->holder->count; i++) {
        if (step_that_fits(pass->holder->trials[i].period) == pass->feeds)
            return true;
    }
    return false;
}

/* A day or an hour can be passed over if whole periods fill it, and none of them can be over. */
static bool is_worth_detail(void *context, enum step step, const struct figures *figures)
{
    const struct pass *pass = context;

    (void)step;
    for (size_t i = 0; i < pass->holder->count; i++) {
        const struct trial *trial = &pass->holder->trials[i];
        int64_t seconds = seconds_of(trial->period);

        if (step_that_fits(trial->period) == pass->feeds &&
            (SEC_PER_HOUR % seconds != 0 || pass->reading.range.end % seconds != 0 ||
             most_possible(trial, figures) > trial->amount))
            return true;
    }
    return false;
}

static void note_period(struct trial *trial, int64_t use)
{
    trial->busiest = greater(trial->busiest, use);
    trial->periods_over += use > trial->amount;
}

static void close_window(struct trial *trial)
{
    note_period(trial, trial->in_window);
    trial->in_window = 0;
}

static int64_t window_at(const struct pass *pass, const struct trial *trial, int64_t sec)
{
    return period_window_at(trial->period, pass->zone, sec * NS_PER_SEC);
}

static void feed_trial(const struct pass *pass, struct trial *trial, const struct series_row *row)
{
    int64_t cost = cost_of(trial->type, &row->figures);
    int64_t length = pass->step == STEP_MINUTE ? SEC_PER_MINUTE : SEC_PER_HOUR;
    /* A stored day may be of another time zone, so it goes by its middle. */
    bool is_day = pass->step == STEP_DAY;
    int64_t first = window_at(pass, trial, row->start_sec + (is_day ? SEC_PER_DAY / 2 : 0));
    int64_t last = is_day ? first : window_at(pass, trial, row->start_sec + length - 1);

    if (last < window_at(pass, trial, pass->backtest->range.start))
        return;
    if (first != trial->window)
        close_window(trial);
    trial->window = first;
    if (first == last) {
        trial->in_window = bounded_sum(trial->in_window, cost);
        return;
    }

    /* The row covers several periods. One of them had at least the average, and one the peak. */
    int64_t proven = (cost + last - first) / (last - first + 1);
    if (trial->type == TYPE_REQUEST_NUMBER)
        proven = greater(proven, lesser(row->figures.of[FIGURE_PEAK], cost));
    note_period(trial, greater(proven, trial->in_window));
    trial->in_window = 0;
    if (most_possible(trial, &row->figures) > trial->amount ||
        length % seconds_of(trial->period) != 0)
        trial->caveats |= CAVEAT_BIT(COARSE);
}

static enum quota_status feed(void *context, const struct series_row *row)
{
    const struct pass *pass = context;

    for (size_t i = 0; i < pass->holder->count; i++) {
        if (step_that_fits(pass->holder->trials[i].period) == pass->feeds)
            feed_trial(pass, &pass->holder->trials[i], row);
    }
    return QUOTA_OK;
}

/* Reads from one time until another, which may be 0 for the end of today. */
static enum quota_status read_span(struct pass *pass, struct series_query query, struct span span,
                                   struct extent *extent)
{
    query.reading = pass->reading;
    query.reading.range.start = greater(span.start, 0);
    if (span.end > 0)
        query.reading.range.end = span.end;
    query.level = pass->backtest->level;
    query.name = pass->backtest->name;
    query.context = pass;
    pass->step = query.step;
    return series_read(&query, extent, pass->backtest->err);
}

static enum quota_status feed_span(struct pass *pass, enum step step, struct span span)
{
    struct series_query query = {
        .step = step, .wants_name = is_fed, .wants_detail = is_worth_detail, .visit = feed};
    struct extent extent;

    TRY(read_span(pass, query, span, &extent));
    if (extent.gap_count > 0)
        pass->backtest->caveats |= CAVEAT_BIT(GAPS);
    return QUOTA_OK;
}

static bool count_hour(void *context, enum step step, const struct figures *figures)
{
    struct pass *pass = context;
    bool is_worth = is_worth_detail(context, step, figures);

    pass->hours_worth_reading += is_worth && step == STEP_HOUR;
    return is_worth && step != STEP_HOUR;
}

static enum quota_status ignore(void *context, const struct series_row *row)
{
    (void)context, (void)row;
    return QUOTA_OK;
}

/* Finds from when on minutes are kept and few enough, as the start of one of the history's hours.
 */
static enum quota_status plan_minutes(struct pass *pass, int64_t from_sec, int64_t *out)
{
    struct series_query query = {
        .step = STEP_MINUTE, .wants_name = is_fed, .wants_detail = count_hour, .visit = ignore};
    int64_t now_sec = pass->reading.now_sec;
    struct extent extent;

    TRY(read_span(pass, query, (struct span){.start = from_sec}, &extent));
    *out = extent.gap_count > 0 && extent.gaps[0].reason == GAP_EXPIRED ? extent.gaps[0].span.end
                                                                        : from_sec;
    int64_t rows = pass->hours_worth_reading * (SEC_PER_HOUR / SEC_PER_MINUTE);
    if (rows > MAX_MINUTE_ROWS)
        *out = now_sec - (now_sec - *out) * MAX_MINUTE_ROWS / rows;
    if (*out > from_sec)
        *out += (pass->reading.range.end - *out) % SEC_PER_HOUR;
    return QUOTA_OK;
}

/* The start of the earliest period of a step's trials that reaches into the range; or -1. */
static int64_t earliest_start(const struct pass *pass)
{
    const struct backtest *backtest = pass->backtest;
    enum period last_seen = PERIOD_NONE;
    int64_t earliest = INT64_MAX;

    for (const struct tried_holder *holder = backtest->holders;
         holder < backtest->holders + backtest->count; holder++) {
        for (const struct trial *trial = holder->trials; trial < holder->trials + holder->count;
             trial++) {
            if (trial->period == last_seen || step_that_fits(trial->period) != pass->feeds)
                continue;
            last_seen = trial->period;
            earliest = lesser(
                earliest, period_window_start_sec(trial->period, pass->zone,
                                                  window_at(pass, trial, backtest->range.start)));
        }
    }
    return earliest == INT64_MAX ? -1 : minute_of(greater(earliest, 0));
}

static enum quota_status feed_step(struct pass *pass, enum step step)
{
    pass->feeds = step;
    int64_t from_sec = earliest_start(pass);
    int64_t minutes_from = 0;

    if (from_sec < 0)
        return QUOTA_OK;
    if (step != STEP_MINUTE)
        return feed_span(pass, step, (struct span){.start = from_sec});
    TRY(plan_minutes(pass, from_sec, &minutes_from));
    if (minutes_from > from_sec)
        TRY(feed_span(pass, STEP_HOUR, (struct span){from_sec, minutes_from}));
    pass->backtest->minutes_from = greater(minutes_from, pass->backtest->range.start);
    return feed_span(pass, STEP_MINUTE, (struct span){.start = minutes_from});
}

static bool is_exempt(void *context, const char *name)
{
    return settings_is_exempt(((const struct backtest *)context)->settings, text_of(name));
}

static enum quota_status note_exempt(void *context, const struct series_row *row)
{
    (void)row;
    ((struct backtest *)context)->caveats |= CAVEAT_BIT(EXEMPT);
    return STORE_STOP;
}

/* Exempt tables and namespaces are simply not tried. The other levels' totals have their work. */
static enum quota_status find_exempt_work(const struct pass *pass, int64_t from_sec)
{
    struct backtest *backtest = pass->backtest;
    struct series_query query = {pass->reading,        LEVEL_NAMESPACE,
                                 STEP_MONTH,           .wants_name = is_exempt,
                                 .visit = note_exempt, .context = backtest};
    struct extent extent;

    if (backtest->count == 0 || backtest->level == LEVEL_TABLE ||
        backtest->level == LEVEL_NAMESPACE)
        return QUOTA_OK;
    query.reading.range.start = from_sec;
    return series_read(&query, &extent, backtest->err);
}

/* A read of one name does not meet `*`, which may have that name's work. */
static enum quota_status find_rest(const struct pass *pass, struct span range)
{
    struct backtest *backtest = pass->backtest;
    struct extent extent = {.range = range};

    TRY(series_add_folded(&pass->reading, backtest->level, backtest->name, &extent, backtest->err));
    backtest->caveats |= extent.gap_count > 0 ? CAVEAT_BIT(REST) : 0;
    return QUOTA_OK;
}

static void finish(struct backtest *backtest)
{
    const struct cluster_host *cluster = &backtest->request->host->cluster;
    struct cluster_status status;

    cluster->status(cluster->context, &status);
    if (status.node_count > 1)
        backtest->caveats |= CAVEAT_BIT(NODES);
    unsigned shared =
        backtest->caveats & (CAVEAT_BIT(NODES) | CAVEAT_BIT(GAPS) | CAVEAT_BIT(EXEMPT));
    for (size_t i = 0; i < backtest->count; i++) {
        for (size_t k = 0; k < backtest->holders[i].count; k++) {
            struct trial *trial = &backtest->holders[i].trials[k];

            close_window(trial);
            trial->caveats |= shared;
            backtest->caveats |= trial->caveats;
        }
    }
}

enum quota_status backtest_run(struct backtest *backtest)
{
    struct pass pass = {.backtest = backtest};
    struct series_query holders = {
        .step = STEP_MONTH, .wants_name = is_in_scope, .visit = find_holder};
    struct extent extent;

    TRY(range_begin(backtest->request, &pass.reading, backtest->err));
    pass.zone = totals_zone(archive_totals(pass.reading.archive));
    int64_t from_sec = greater(pass.reading.now_sec - backtest->window_sec, 0);
    TRY(read_span(&pass, holders, (struct span){.start = from_sec}, &extent));
    backtest->range = (struct span){
        lesser(greater(from_sec, extent.since_sec), pass.reading.now_sec), pass.reading.now_sec};
    backtest->minutes_from = backtest->range.start;
    backtest->caveats |= extent.since_sec > from_sec ? CAVEAT_BIT(YOUNG) : 0;
    backtest->caveats |= extent.gap_count > 0 ? CAVEAT_BIT(GAPS) : 0;
    TRY(find_rest(&pass, extent.range));
    TRY(find_exempt_work(&pass, from_sec));
    for (int step = STEP_MINUTE; step <= STEP_DAY && backtest->count > 0; step++)
        TRY(feed_step(&pass, step));
    finish(backtest);
    return QUOTA_OK;
}

void backtest_write_caveats(struct buffer *out, unsigned caveats)
{
#define AS_TEXT(id, text) (text),
    static const char *const texts[CAVEAT_COUNT] = {CAVEATS(AS_TEXT)};
#undef AS_TEXT

    buffer_put(out, "[");
    for (int i = 0; i < CAVEAT_COUNT; i++) {
        if ((caveats >> i & 1) != 0) {
            buffer_item(out);
            buffer_string(out, texts[i]);
        }
    }
    buffer_put(out, "]");
}
