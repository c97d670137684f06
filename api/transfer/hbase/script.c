#include "api/transfer/hbase/script.h"

#include <ctype.h>
#include <inttypes.h>

#include "api/transfer/hbase/command.h"
#include "api/transfer/hbase/ruby.h"
#include "quota/base/instant.h"

void script_begin(struct script *script, struct buffer *out)
{
    *script = (struct script){.out = out};
    buffer_put(script->out,
               "# Quotas from quotad, for the HBase shell.\n"
               "# A comment marks whatever HBase cannot say; the JSON export has it all.\n");
}

/* Writes `100req/sec`, or a size in the largest unit that keeps it whole. */
static void put_rate(struct script *script, const struct limit *limit)
{
    static const char *const suffixes[] = {[UNIT_COUNT] = "req",
                                           [UNIT_BYTES] = "B",
                                           [UNIT_CAPACITY] = "CU",
                                           [UNIT_MS] = "ms",
                                           [UNIT_SLOTS] = ""};
    static const char *const sizes[] = {"K", "M", "G", "T", "P"};
    enum unit unit = type_table[limit->type].unit;
    const char *suffix = suffixes[unit];
    int64_t amount = limit->amount;

    for (size_t i = 0;
         i < COUNT_OF(sizes) && unit == UNIT_BYTES && amount > 0 && amount % 1024 == 0; i++) {
        amount /= 1024;
        suffix = sizes[i];
    }
    buffer_printf(script->out, "%" PRId64 "%s%s%s", amount, suffix,
                  limit->period == PERIOD_NONE ? "" : "/", period_name(limit->period).text);
}

/* HBase allows letters and digits of any script, `_`, and inside a table's own name `-` and `.`. */
static bool is_hbase_table(struct text table)
{
    size_t colon = text_find(table, ":");
    for (size_t i = 0; i < table.length; i++) {
        unsigned char byte = (unsigned char)table.bytes[i];
        bool is_inner_sign = (byte == '-' || byte == '.') && i > colon + 1;
        if (byte < 0x80 && !isalnum(byte) && byte != '_' && i != colon && !is_inner_sign)
            return false;
    }
    return true;
}

/* Why HBase cannot have a quota for the subject, or NULL. */
static const char *subject_obstacle(const struct subject *subject)
{
    if (subject_is_plan(subject))
        return "HBase has no plans";
    if (subject->shape.level == LEVEL_SERVER)
        return subject->shape.is_default ? NULL : "HBase has no quota for one server";
    if (subject->shape.level == LEVEL_GROUP)
        return "HBase has no groups";
    if (subject->shape.is_default)
        return "HBase has no default quotas";
    if (!is_hbase_table(subject_name(subject, LEVEL_TABLE)))
        return "HBase allows no table of this name";
    return NULL;
}

/* Why HBase cannot have the limit, or NULL. last_written is the type of the last that it can. */
static const char *limit_obstacle(const struct subject *subject, const struct limit *limit,
                                  enum type last_written)
{
    if (limit->layer == LAYER_SHADOW)
        return "HBase has no shadow limits";
    if (limit->layer == LAYER_OVERRIDE)
        return "HBase has no overrides";
    if (type_table[limit->type].nearest_in_hbase != limit->type)
        return "not one of the nine types that every HBase has";
    if (!arguments_allow_period(limit->period))
        return "HBase's only periods are sec, min, hour and day";
    if (limit->amount == 0)
        return "HBase has no limit of 0";
    if (subject->shape.level == LEVEL_SERVER && limit->scope == SCOPE_CLUSTER)
        return "HBase has no cluster scope for servers";
    return limit->type == last_written ? "HBase has one period for each type" : NULL;
}

static void put_name(struct script *script, enum level level, const char *name)
{
    static const enum argument keys[LEVEL_COUNT] = {[LEVEL_USER] = ARGUMENT_USER,
                                                    [LEVEL_TABLE] = ARGUMENT_TABLE,
                                                    [LEVEL_NAMESPACE] = ARGUMENT_NAMESPACE,
                                                    [LEVEL_SERVER] = ARGUMENT_REGIONSERVER};
    buffer_printf(script->out, "%s => ", arguments_keys[keys[level]]);
    ruby_write_string(script->out, text_of(level == LEVEL_SERVER ? "all" : name));
    buffer_put(script->out, ", ");
}

static void put_command(struct script *script, const struct subject *subject,
                        const struct limit *limit)
{
    enum side side = type_table[limit->type].side;

    buffer_put(script->out, "set_quota TYPE => THROTTLE, ");
    put_name(script, subject->shape.level, subject->name);
    if (subject->shape.within != subject->shape.level)
        put_name(script, subject->shape.within, subject->within);
    if (side != SIDE_BOTH)
        buffer_printf(script->out, "THROTTLE_TYPE => %s, ", side == SIDE_READ ? "READ" : "WRITE");
    buffer_put(script->out, "LIMIT => '");
    put_rate(script, limit);
    buffer_printf(script->out, "'%s\n", limit->scope == SCOPE_CLUSTER ? ", SCOPE => CLUSTER" : "");
}

static bool has_extras(const struct limit *limit)
{
    return limit->burst != limit->amount || limit->window != WINDOW_SMOOTH ||
           limit->queue_ms != 0 || limit->fair != FAIR_NONE || limit->reduce.signal != NULL;
}

/* Writes a comment with all of the limit, and why it is one. */
static void put_comment(struct script *script, const struct document *document,
                        const struct limit *limit, const char *reason)
{
    buffer_printf(script->out, "# %s %s.%s ", document->path, limit_layer_names[limit->layer],
                  type_table[limit->type].name);
    put_rate(script, limit);
    if (limit->scope != SCOPE_MACHINE)
        buffer_printf(script->out, ", scope %s", limit_scope_names[limit->scope]);
    if (limit->burst != limit->amount)
        buffer_printf(script->out, ", burst %" PRId64, limit->burst);
    if (limit->window != WINDOW_SMOOTH)
        buffer_printf(script->out, ", window %s", limit_window_names[limit->window]);
    if (limit->queue_ms != 0)
        buffer_printf(script->out, ", queue_ms %" PRId64, limit->queue_ms);
    if (limit->fair != FAIR_NONE)
        buffer_printf(script->out, ", fair by %s", limit_fair_names[limit->fair]);
    if (limit->reduce.signal != NULL)
        buffer_printf(script->out, ", reduce to %" PRId64 " when %s reaches %" PRId64,
                      limit->reduce.to, limit->reduce.signal, limit->reduce.at);
    if (limit->layer == LAYER_OVERRIDE) {
        char until[INSTANT_SIZE];
        instant_format(document->override_until_ms, until);
        buffer_printf(script->out, ", until %s", until);
    }
    buffer_printf(script->out, ": %s.\n", reason);
}

static void note_server_limit(struct script *script, const struct limit *limit)
{
    enum side side = type_table[limit->type].side;
    script->server_limits_reads |= side != SIDE_WRITE;
    script->server_limits_writes |= side != SIDE_READ;
    script->server_has_long_period |= limit->period != PERIOD_SEC;
}

void script_write_quota(struct script *script, const struct document *document)
{
    struct subject subject;
    document_subject(document, &subject);
    const char *subject_reason = subject_obstacle(&subject);
    enum type last_written = TYPE_COUNT;

    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        const char *obstacle =
            subject_reason != NULL ? subject_reason : limit_obstacle(&subject, limit, last_written);
        if (obstacle != NULL) {
            put_comment(script, document, limit, obstacle);
            continue;
        }
        if (has_extras(limit))
            put_comment(script, document, limit, "HBase has only the rate and the scope");
        put_command(script, &subject, limit);
        last_written = limit->type;
        if (subject.shape.level == LEVEL_SERVER)
            note_server_limit(script, limit);
    }
    if (document->plan != NULL)
        buffer_printf(script->out, "# %s plan %s: HBase has no plans.\n", document->path,
                      document->plan);
    if (document->weight != 0)
        buffer_printf(script->out, "# %s weight %d: HBase has no fair shares.\n", document->path,
                      document->weight);
    if (document->bypass) {
        buffer_put(script->out, "set_quota ");
        put_name(script, LEVEL_USER, subject.name);
        buffer_put(script->out, "GLOBAL_BYPASS => true\n");
    }
}

static void put_exceed(struct script *script, const struct settings *settings)
{
    bool can_lend = script->server_limits_reads && script->server_limits_writes &&
                    !script->server_has_long_period;

    if (settings->exceed && !can_lend) {
        buffer_put(script->out,
                   "# exceed true: HBase needs server limits on both reads and writes, all of "
                   "them per second.\n");
        return;
    }
    if (settings->exceed && settings->exceed_reserve_percent != 0)
        buffer_printf(script->out, "# exceed_reserve_percent %d: HBase keeps no reserve.\n",
                      settings->exceed_reserve_percent);
    buffer_printf(script->out, "%s\n", command_switch_name(STATEMENT_SET_EXCEED, settings->exceed));
}

void script_end(struct script *script, const struct settings *settings)
{
    if (settings->enforcement == ENFORCEMENT_OBSERVE)
        buffer_put(script->out, "# enforcement observe: HBase's throttle is either on or off.\n");
    else
        buffer_printf(script->out, "%s\n",
                      command_switch_name(STATEMENT_SET_ENFORCEMENT,
                                          settings->enforcement == ENFORCEMENT_ON));
    put_exceed(script, settings);

    for (size_t i = 0; i < settings->exempt_count; i++) {
        if (strcmp(settings->exempt_namespaces[i], "hbase") != 0)
            buffer_printf(script->out,
                          "# exempt_namespaces %s: HBase exempts only its own tables.\n",
                          settings->exempt_namespaces[i]);
    }
    if (!settings_is_exempt(settings, text_of("hbase")))
        buffer_put(script->out,
                   "# exempt_namespaces without hbase: HBase always exempts its own tables.\n");
}
