#include "storage/history/fold.h"

#include <stdlib.h>

/* A name's weight is its largest share of the level's total under any figure. */
#define SHARE(sum) "(" sum ") / (total(" sum ") OVER () + 1)"

/* clang-format off */
static const char lightest_first[] =
    "SELECT name.id, name, reads, writes, read_bytes, write_bytes, handler_ms, refused, "
    "peak_per_sec, count(*) OVER () "
    "FROM use CROSS JOIN name ON name.id = key - ?1 "
    "WHERE key BETWEEN ?1 AND ?2 AND level = ?3 AND name != '" CENSUS_REST "' "
    "ORDER BY max(" SHARE("reads + writes") ", " SHARE("read_bytes + write_bytes") ", "
    SHARE("handler_ms") ", " SHARE("refused") "), name.id";
/* clang-format on */

enum { COLUMN_ID, COLUMN_NAME, COLUMN_FIGURES, COLUMN_COUNT = COLUMN_FIGURES + FIGURE_COUNT };

struct chosen {
    int64_t *ids;
    size_t count;
    struct figures sum;
};

static bool has_quota(const struct fold *fold, enum level level, const char *name)
{
    struct text texts[LEVEL_COUNT] = {0};

    name_place(texts, level, name);
    return fold->has_quota(fold->context, texts, level);
}

static enum quota_status choose(const struct fold *fold, enum level level, struct chosen *out,
                                struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    struct cursor cursor = cursor_start(fold->db, lightest_first,
                                        DB_ARGS(DB_INT(use_key(fold->period_id, 0)),
                                                DB_INT(use_key(fold->period_id, NAME_ID_MAX)),
                                                db_string(level_table[level].name)));

    while (cursor_next(&cursor)) {
        size_t half = (size_t)(cursor_int(&cursor, COLUMN_COUNT) + 1) / 2;
        struct figures figures;

        if (out->ids == NULL && (out->ids = calloc(half, sizeof *out->ids)) == NULL)
            status = quota_fail(err, QUOTA_NOMEM, "no memory to make %s smaller", fold->db->path);
        if (out->ids == NULL || out->count == half)
            break;
        if (has_quota(fold, level, cursor_text(&cursor, COLUMN_NAME).bytes))
            continue;
        use_read_figures(&cursor, COLUMN_FIGURES, &figures);
        figures_add(&out->sum, &figures);
        out->ids[out->count++] = cursor_int(&cursor, COLUMN_ID);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status move_to_rest(const struct fold *fold, enum level level,
                                      const struct chosen *chosen, struct quota_error *err)
{
    int64_t rest_id = 0;

    TRY(rollup_name_id(fold->db, fold->ids, level, CENSUS_REST, fold->start_sec, &rest_id, err));
    TRY(rollup_add(fold->db, use_key(fold->period_id, rest_id), &chosen->sum, err));
    for (size_t i = 0; i < chosen->count; i++) {
        TRY(db_run(fold->db, "DELETE FROM use WHERE key = ?",
                   DB_ARGS(DB_INT(use_key(fold->period_id, chosen->ids[i]))), err));
        TRY(db_run(fold->db,
                   "DELETE FROM name WHERE id = ?1 AND first_day_sec = ?2 AND last_day_sec = ?2",
                   DB_ARGS(DB_INT(chosen->ids[i]), DB_INT(fold->start_sec)), err));
    }
    return QUOTA_OK;
}

enum quota_status fold_lighter_half(const struct fold *fold, struct quota_error *err)
{
    fold->ids->generation++;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct chosen chosen = {0};
        enum quota_status status = choose(fold, level, &chosen, err);

        if (status == QUOTA_OK && chosen.count > 0)
            status = move_to_rest(fold, level, &chosen, err);
        free(chosen.ids);
        TRY(status);
    }
    return db_run(fold->db, "UPDATE period SET folds = folds + 1 WHERE id = ?",
                  DB_ARGS(DB_INT(fold->period_id)), err);
}
