#include "quota/counting/top_summary.h"

/* A toll is a quantile of this many entries. Its choice affects accuracy, never the bounds. */
#define SAMPLE_SIZE 32

_Static_assert((QUOTA_MAX & (QUOTA_MAX + 1)) == 0, "a sum is past it if any higher bit is set");

static const struct top_measures nothing;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Sums are tested for saturation all at once, so that the adding is a few vector instructions. */
static inline void add_measures(struct top_measures *restrict to,
                                const struct top_measures *restrict amounts)
{
    uint64_t bits = 0;

#pragma GCC unroll 8
    for (int i = 0; i < TYPE_COUNT; i++)
        bits |= to->of[i] += amounts->of[i];
    for (int i = 0; bits > QUOTA_MAX && i < TYPE_COUNT; i++)
        to->of[i] = least(to->of[i], QUOTA_MAX);
}

const struct top_measures *top_summary_paid(const struct top_summary *summary, size_t entry)
{
    return entry < summary->payers ? &summary->paid[entry] : &nothing;
}

const struct top_measures *top_summary_peaks(const struct top_summary *summary, size_t entry)
{
    return summary->has_peaks ? &summary->peaks[entry] : &summary->sums[entry];
}

static uint64_t unpaid(const struct top_summary *summary, size_t entry, int measure)
{
    return summary->sums[entry].of[measure] - top_summary_paid(summary, entry)->of[measure];
}

void top_summary_clear(struct top_summary *summary)
{
    if (summary->name_bytes == 0 && memcmp(&summary->tolls, &nothing, sizeof nothing) == 0)
        return;
    summary->count = summary->name_bytes = summary->payers = 0;
    summary->tolls = nothing;
    memset(summary->slots, 0, sizeof summary->slots);
}

/* The slot that has the hash, or the empty one where it belongs. */
static inline uint16_t *find_slot(struct top_summary *summary, uint64_t hash)
{
    size_t slot = hash % TOP_SUMMARY_SLOTS;

    while (summary->slots[slot] != 0 && summary->keys[summary->slots[slot] - 1].hash != hash)
        slot = (slot + 1) % TOP_SUMMARY_SLOTS;
    return &summary->slots[slot];
}

/* What is left to the sampled entry that `rank` others are ahead of. */
static uint64_t choose_toll(const struct top_summary *summary, int measure, size_t rank)
{
    uint64_t falling[SAMPLE_SIZE];

    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        uint64_t value = unpaid(summary, i * summary->count / SAMPLE_SIZE, measure);
        size_t place = i;

        for (; place > 0 && falling[place - 1] < value; place--)
            falling[place] = falling[place - 1];
        falling[place] = value;
    }
    return falling[rank];
}

static bool outlasts(const struct top_summary *summary, size_t entry,
                     const struct top_measures *toll)
{
    const struct top_measures *paid = top_summary_paid(summary, entry);
    uint64_t signs = 0;

#pragma GCC unroll 8
    for (int i = 0; i < TYPE_COUNT; i++)
        signs |= toll->of[i] + paid->of[i] - summary->sums[entry].of[i];
    return signs >> 63 != 0;
}

/* Moves an entry down to `place` and has it pay. Names lie in the order of their entries. */
static void keep_entry(struct top_summary *summary, size_t entry, size_t place,
                       const struct top_measures *toll)
{
    struct top_measures paid = *top_summary_paid(summary, entry);
    struct top_key key = summary->keys[entry];

    for (int i = 0; i < TYPE_COUNT; i++)
        paid.of[i] = least(paid.of[i] + toll->of[i], summary->sums[entry].of[i]);
    summary->paid[place] = paid;
    if (place != entry) {
        summary->sums[place] = summary->sums[entry];
        if (summary->has_peaks)
            summary->peaks[place] = summary->peaks[entry];
        memmove(summary->names + summary->name_bytes, summary->names + key.offset, key.length);
    }
    key.offset = (uint32_t)summary->name_bytes;
    summary->keys[place] = key;
    summary->name_bytes += key.length;
}

static void take_toll(struct top_summary *summary, size_t rank)
{
    struct top_measures toll;
    size_t kept = 0;

    for (int measure = 0; measure < TYPE_COUNT; measure++)
        toll.of[measure] = choose_toll(summary, measure, rank);
    add_measures(&summary->tolls, &toll);
    summary->name_bytes = 0;
    for (size_t entry = 0; entry < summary->count; entry++) {
        if (outlasts(summary, entry, &toll))
            keep_entry(summary, entry, kept++, &toll);
    }
    summary->count = summary->payers = kept;
}

/* Frees at least a quarter of the table. Medians do that unless the measures favour different
 * names; then the tolls rise, and at rank 0 every sampled entry leaves, so this ends. */
__attribute__((noinline)) static void make_room(struct top_summary *summary)
{
    for (size_t rank = SAMPLE_SIZE / 2; summary->count > TOP_SUMMARY_NAMES / 4 * 3 ||
                                        summary->name_bytes > TOP_SUMMARY_NAME_BYTES / 4 * 3;
         rank /= 2)
        take_toll(summary, rank);

    memset(summary->slots, 0, sizeof summary->slots);
    for (size_t entry = 0; entry < summary->count; entry++)
        *find_slot(summary, summary->keys[entry].hash) = (uint16_t)(entry + 1);
}

/* Adds an entry for an absent name, with its measures left for the caller to set. */
static size_t append(struct top_summary *summary, const struct top_name *name, uint16_t *slot)
{
    size_t prefix = name->namespace.length > 0 ? name->namespace.length + 1 : 0;
    size_t length = prefix + name->text.length;

    if (summary->count == TOP_SUMMARY_NAMES ||
        summary->name_bytes + length > TOP_SUMMARY_NAME_BYTES) {
        make_room(summary);
        slot = find_slot(summary, name->hash);
    }

    char *out = summary->names + summary->name_bytes;
    if (prefix > 0) {
        memcpy(out, name->namespace.bytes, name->namespace.length);
        out[prefix - 1] = ':';
    }
    memcpy(out + prefix, name->text.bytes, name->text.length);
    summary->keys[summary->count] =
        (struct top_key){name->hash, (uint32_t)summary->name_bytes, (uint32_t)length};
    summary->name_bytes += length;
    *slot = (uint16_t)(summary->count + 1);
    return summary->count++;
}

__attribute__((flatten)) void top_summary_add(struct top_summary *summary,
                                              const struct top_name *name,
                                              const struct top_measures *amounts)
{
    uint16_t *slot = find_slot(summary, name->hash);

    if (*slot != 0)
        add_measures(&summary->sums[*slot - 1], amounts);
    else
        summary->sums[append(summary, name, slot)] = *amounts;
}

void top_summary_refund(struct top_summary *summary, const struct top_name *name,
                        const struct top_measures *amounts)
{
    size_t slot = *find_slot(summary, name->hash);

    if (slot == 0)
        return;
    for (int i = 0; i < TYPE_COUNT; i++)
        summary->sums[slot - 1].of[i] -= least(amounts->of[i], unpaid(summary, slot - 1, i));
}

static void absorb_entry(struct top_summary *summary, const struct top_summary *second, size_t from)
{
    const struct top_key *key = &second->keys[from];
    const struct top_measures *sums = &second->sums[from];
    uint16_t *slot = find_slot(summary, key->hash);

    if (*slot == 0) {
        struct top_name name = {key->hash, .text = {second->names + key->offset, key->length}};
        size_t entry = append(summary, &name, slot);

        summary->sums[entry] = summary->peaks[entry] = *sums;
        summary->paid[entry] = *top_summary_paid(second, from);
        summary->payers = summary->count;
        return;
    }

    size_t entry = *slot - 1U;
    uint64_t *peaks = summary->peaks[entry].of;
    add_measures(&summary->sums[entry], sums);
    add_measures(&summary->paid[entry], top_summary_paid(second, from));
    for (int i = 0; i < TYPE_COUNT; i++)
        peaks[i] = peaks[i] > sums->of[i] ? peaks[i] : sums->of[i];
}

void top_summary_absorb(struct top_summary *summary, const struct top_summary *second)
{
    summary->has_peaks = true;
    for (size_t from = 0; from < second->count; from++)
        absorb_entry(summary, second, from);
    add_measures(&summary->tolls, &second->tolls);
}
