/* libquotad's handle. It is made here, not in quota/library/, because it may read a clock. */
#include <stdlib.h>

#include "quota/library/boundary.h"
#include "server/os/clock.h"
#include "server/os/time_zone.h"

#define DAY_MS 86400000

struct handle {
    struct quotad quotad; /* first, so that each points to the other */
    struct quota_clock system_clock;
    int64_t (*clock)(void *context);
    void *clock_context;
};

static const struct layout options_layout =
    BOUNDARY_LAYOUT(quotad_options, signal_ttl_ms, QUOTAD_OPTIONS_INIT);

const char *quotad_version(void)
{
    return QUOTAD_VERSION;
}

static int64_t read_system_clock(const struct quotad *quotad)
{
    return clock_now_ns(&((const struct handle *)quotad)->system_clock);
}

/* The engine adds to the time, so it must stay well inside its type. */
static int64_t read_given_clock(const struct quotad *quotad)
{
    const struct handle *handle = (const struct handle *)quotad;
    int64_t now_ns = handle->clock(handle->clock_context);
    if (now_ns < 0)
        return 0;
    return now_ns < CLOCK_MAX_MS * NS_PER_MS ? now_ns : CLOCK_MAX_MS * NS_PER_MS;
}

static enum quota_status read_numbers(const struct quotad_options *given,
                                      struct engine_options *out, struct quota_error *err)
{
    const struct {
        const char *name;
        int64_t value, *out;
        int32_t max;
    } rows[] = {
        {"max_buckets", given->max_buckets, &out->max_buckets, INT32_MAX},
        {"max_tickets", given->max_tickets, &out->max_tickets, INT32_MAX},
        {"max_estimates", given->max_estimates, &out->max_estimates, INT32_MAX},
        {"max_regions", given->max_regions, &out->max_regions, INT32_MAX},
        {"max_servers", given->max_servers, &out->max_servers, INT32_MAX},
        {"max_signals", given->max_signals, &out->max_signals, INT32_MAX},
        {"max_sources", given->max_sources, &out->max_sources, INT32_MAX},
        {"quarantine_ms", given->quarantine_ms, &out->quarantine_ms, DAY_MS},
        {"signal_ttl_ms", given->signal_ttl_ms, &out->signal_ttl_ms, DAY_MS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].value < 0 || rows[i].value > rows[i].max)
            return quota_fail(err, QUOTA_INVALID, "%s must be from 1 to %d, or 0 for its default",
                              rows[i].name, rows[i].max);
        if (rows[i].value > 0)
            *rows[i].out = rows[i].value;
    }
    return QUOTA_OK;
}

static enum quota_status create(const struct quotad_options *theirs, struct quotad **out,
                                struct quota_error *err)
{
    TRY(boundary_require("out", out, err));
    *out = NULL;
    struct quotad_options given = QUOTAD_OPTIONS_INIT;
    struct engine_options options = engine_default_options();
    if (theirs != NULL)
        TRY(boundary_read(&options_layout, theirs, &given, err));
    TRY(read_numbers(&given, &options, err));
    if (given.local_time != 0)
        options.time_zone = time_zone_of_process();

    struct handle *handle = calloc(1, sizeof *handle);
    if (handle == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the handle");
    clock_start(&handle->system_clock);
    handle->clock = given.clock;
    handle->clock_context = given.clock_context;
    handle->quotad.now_ns = given.clock != NULL ? read_given_clock : read_system_clock;

    enum quota_status status = engine_create(&options, &handle->quotad.engine, err);
    if (status != QUOTA_OK) {
        free(handle);
        return status;
    }
    *out = &handle->quotad;
    return QUOTA_OK;
}

enum quotad_status quotad_create(const struct quotad_options *options, struct quotad **out,
                                 struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(create(options, out, &err), &err, error);
}

void quotad_destroy(struct quotad *quotad)
{
    if (quotad == NULL)
        return;
    engine_destroy(quotad->engine);
    boundary_free_periods(quotad);
    free(quotad);
}

void quotad_upkeep(struct quotad *quotad)
{
    struct handle *handle = (struct handle *)quotad;
    int64_t now_ns = boundary_now_ns(quotad);
    if (handle->clock == NULL && clock_follow_system(&handle->system_clock))
        engine_set_wall_offset(quotad->engine, handle->system_clock.wall_offset_ns, now_ns);
    engine_upkeep(quotad->engine, now_ns);
}
