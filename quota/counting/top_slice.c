#include "quota/counting/top_slice.h"

#include <stdlib.h>

void top_slice_clear(struct top_slice *slice)
{
    free(slice->keys);
    *slice = (struct top_slice){0};
}

static const uint64_t *figures_of(const struct top_summary *summary, int figure, size_t entry)
{
    if (figure == TOP_SUM)
        return summary->sums[entry].of;
    return figure == TOP_PEAK ? top_summary_peaks(summary, entry)->of
                              : top_summary_paid(summary, entry)->of;
}

/* Sets the widths, and returns their sum. `bits` gets a bound on each number. */
static size_t measure_columns(struct top_slice *slice, const struct top_summary *summary,
                              struct top_measures bits[TOP_FIGURE_COUNT])
{
    size_t row_bytes = 0;

    for (int figure = 0; figure < TOP_FIGURE_COUNT; figure++) {
        for (size_t entry = 0; entry < summary->count; entry++) {
            const uint64_t *numbers = figures_of(summary, figure, entry);

            for (int i = 0; i < TYPE_COUNT; i++)
                bits[figure].of[i] |= numbers[i];
        }
        for (int i = 0; i < TYPE_COUNT; i++) {
            for (uint64_t rest = bits[figure].of[i]; rest != 0; rest >>= 8)
                slice->columns[figure][i].width++;
            row_bytes += slice->columns[figure][i].width;
        }
    }
    return row_bytes;
}

static void fill_columns(const struct top_column columns[TYPE_COUNT],
                         const struct top_summary *summary, int figure)
{
    for (size_t entry = 0; entry < summary->count; entry++) {
        const uint64_t *numbers = figures_of(summary, figure, entry);

        for (int i = 0; i < TYPE_COUNT; i++) {
            for (size_t byte = 0; byte < columns[i].width; byte++)
                columns[i].bytes[entry * columns[i].width + byte] =
                    (unsigned char)(numbers[i] >> (8 * byte));
        }
    }
}

bool top_slice_pack(struct top_slice *slice, const struct top_summary *summary)
{
    struct top_measures bits[TOP_FIGURE_COUNT] = {0};
    size_t count = summary->count;

    top_slice_clear(slice);
    slice->tolls = summary->tolls;
    size_t row_bytes = sizeof *slice->keys + measure_columns(slice, summary, bits);
    slice->keys = count > 0 ? malloc(count * row_bytes + summary->name_bytes) : NULL;
    if (slice->keys == NULL) {
        for (int i = 0; i < TYPE_COUNT; i++)
            slice->tolls.of[i] += bits[TOP_SUM].of[i];
        return count == 0;
    }

    unsigned char *at = mempcpy(slice->keys, summary->keys, count * sizeof *slice->keys);
    slice->count = count;
    slice->name_bytes = summary->name_bytes;
    slice->names = (const char *)at;
    at = mempcpy(at, summary->names, summary->name_bytes);
    for (int figure = 0; figure < TOP_FIGURE_COUNT; figure++) {
        for (int i = 0; i < TYPE_COUNT; i++) {
            slice->columns[figure][i].bytes = at;
            at += count * slice->columns[figure][i].width;
        }
        fill_columns(slice->columns[figure], summary, figure);
    }
    return true;
}

uint64_t top_slice_get(const struct top_slice *slice, enum top_figure figure, int measure,
                       size_t entry)
{
    const struct top_column *column = &slice->columns[figure][measure];
    uint64_t number = 0;

    for (size_t byte = 0; byte < column->width; byte++)
        number |= (uint64_t)column->bytes[entry * column->width + byte] << (8 * byte);
    return number;
}
