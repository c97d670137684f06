#include "quota/shortcut.h"

#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define PER_SEGMENT ((size_t)SHORTCUT_SETS_PER_SEGMENT * SHORTCUTS_PER_SET)
#define PLACES_PER_RULE 2

_Static_assert(SHORTCUT_MAX_SEGMENTS *PER_SEGMENT < 1 << BUCKET_SHORTCUT_BITS,
               "a bucket can name any place");
_Static_assert(TYPE_COUNT <= 1 << 4 && PERIOD_COUNT <= 1 << 3 && WINDOW_COUNT <= 1 << 1 &&
                   LEVEL_COUNT <= 1 << 3 && NAME_SIZE <= 1 << 10,
               "a shortcut's fields are wide enough");

void shortcuts_init(struct shortcuts *shortcuts)
{
    shortcuts->max_sets = SHORTCUT_MAX_SEGMENTS * SHORTCUT_SETS_PER_SEGMENT;
    shortcuts_outdate(shortcuts, 0);
}

void shortcuts_destroy(struct shortcuts *shortcuts)
{
    for (size_t i = 0; i < SHORTCUT_MAX_SEGMENTS; i++)
        free(shortcuts->segments[i]);
}

void shortcuts_outdate(struct shortcuts *shortcuts, size_t rules)
{
    size_t sets = (rules * PLACES_PER_RULE / PER_SEGMENT + 1) * SHORTCUT_SETS_PER_SEGMENT;
    atomic_store_explicit(&shortcuts->sets,
                          sets < shortcuts->max_sets ? (uint32_t)sets : shortcuts->max_sets,
                          memory_order_relaxed);
    shortcuts->epoch++;
}

static uint64_t hash_of(const struct name_keys *keys, enum level level)
{
    return table_mix(keys->hashes[level] + level,
                     level == LEVEL_SERVER ? 0 : keys->hashes[LEVEL_SERVER]);
}

static uint32_t set_of(const struct shortcuts *shortcuts, uint64_t hash)
{
    return (uint32_t)((hash >> 32) * shortcuts->sets >> 32);
}

/* The place in its set that a shortcut takes if it can, as most do. */
static uint32_t home_of(uint64_t hash)
{
    return (uint32_t)(hash >> 8) % SHORTCUTS_PER_SET;
}

static uint8_t tag_of(uint64_t hash)
{
    return (uint8_t)hash + ((uint8_t)hash == 0);
}

/* A bit for each byte that equals the tag. */
static uint32_t bytes_with(uint64_t word, uint8_t tag)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t low_bits = 0x7f * ones;
    const uint64_t gathers_top_bits = UINT64_C(0x0002040810204081);
    uint64_t differs = word ^ tag * ones;
    uint64_t equals = ~(((differs & low_bits) + low_bits) | differs | low_bits);
    return (uint32_t)(equals * gathers_top_bits >> 56);
}

static uint32_t places_with(const struct shortcut_tags *tags, uint8_t tag)
{
    return bytes_with(tags->words[0], tag) | bytes_with(tags->words[1], tag) << 8;
}

/* The same for every check, where the processor has a faster way. */
static uint32_t places_matching(const struct shortcut_tags *tags, uint8_t tag)
{
#ifdef __SSE2__
    __m128i all = _mm_set_epi64x((int64_t)tags->words[1], (int64_t)tags->words[0]);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(all, _mm_set1_epi8((char)tag)));
#else
    return places_with(tags, tag);
#endif
}

static struct shortcut *at_place(const struct shortcuts *shortcuts, size_t place)
{
    return &shortcuts->segments[place / PER_SEGMENT][place % PER_SEGMENT];
}

static void set_tag(struct shortcuts *shortcuts, size_t place, uint8_t tag)
{
    _Atomic uint64_t *word =
        &shortcuts->tags[place / SHORTCUTS_PER_SET].words[place % SHORTCUTS_PER_SET / 8];
    size_t shift = place % 8 * 8;
    atomic_store_explicit(word, (*word & ~(UINT64_C(0xff) << shift)) | (uint64_t)tag << shift,
                          memory_order_release);
}

struct shortcut_probe shortcuts_probe(const struct shortcuts *shortcuts,
                                      const struct name_keys *keys, enum level level)
{
    uint64_t hash = hash_of(keys, level);
    uint32_t set = set_of(shortcuts, hash);
    struct shortcut *segment = shortcuts->segments[set / SHORTCUT_SETS_PER_SEGMENT];
    if (segment == NULL)
        return (struct shortcut_probe){0};
    struct shortcut *places = segment + (size_t)set % SHORTCUT_SETS_PER_SEGMENT * SHORTCUTS_PER_SET;
    __builtin_prefetch(places + home_of(hash)); /* without waiting for the tags */
    return (struct shortcut_probe){places, places_matching(&shortcuts->tags[set], tag_of(hash))};
}

bool shortcut_is_for(const struct shortcuts *shortcuts, const struct shortcut *shortcut,
                     const struct name_keys *keys, enum level level, const struct name *server)
{
    struct text holder = {shortcut->text, shortcut->length};
    if (holder.length > SHORTCUT_TEXT_BYTES)
        holder.bytes = shortcut->long_text;
    return shortcut->epoch == shortcuts->epoch && shortcut->level == level &&
           shortcut->server == server && name_keys_spell(keys, level, holder);
}

static bool has_segment(struct shortcuts *shortcuts, size_t place)
{
    struct shortcut *_Atomic *segment = &shortcuts->segments[place / PER_SEGMENT];
    if (*segment == NULL)
        *segment = pool_allocate_aligned(PER_SEGMENT * sizeof(struct shortcut),
                                         shortcuts->sets > SHORTCUT_SETS_PER_SEGMENT);
    return *segment != NULL;
}

void shortcut_open(struct shortcuts *shortcuts, struct bucket *bucket, const struct name_keys *keys,
                   const unsigned limits[SIDE_COUNT])
{
    const struct meter *meter = bucket->meter;
    uint64_t hash = hash_of(keys, meter->shape.level);
    uint32_t set = set_of(shortcuts, hash);
    uint32_t vacant = places_with(&shortcuts->tags[set], 0);
    if (shortcuts->sets == 0 || vacant == 0)
        return;
    uint32_t from_home = vacant >> home_of(hash) << home_of(hash);
    size_t place = (size_t)set * SHORTCUTS_PER_SET +
                   (size_t)__builtin_ctz(from_home != 0 ? from_home : vacant);
    if (!has_segment(shortcuts, place))
        return;

    struct shortcut *shortcut = at_place(shortcuts, place);
    *shortcut = (struct shortcut){
        .amount = meter->rate.amount,
        .burst = meter->rate.burst,
        .server = bucket->server,
        .epoch = shortcuts->epoch,
        .type = meter->type,
        .period = meter->rate.period,
        .window = meter->rate.window,
        .level = meter->shape.level,
        .is_default = meter->shape.is_default,
        .both_limits = limits[SIDE_BOTH],
        .read_limits = limits[SIDE_READ],
        .write_limits = limits[SIDE_WRITE],
        .length = bucket->holder != NULL ? bucket->holder->length : 0,
    };
    if (shortcut->length > SHORTCUT_TEXT_BYTES)
        shortcut->long_text = bucket->holder->text;
    else if (bucket->holder != NULL)
        memcpy(shortcut->text, bucket->holder->text, shortcut->length);
    set_tag(shortcuts, place, tag_of(hash));
    bucket->shortcut = place + 1;
    shortcut_push(shortcuts, bucket);
}

void shortcut_pull(struct shortcuts *shortcuts, struct bucket *bucket)
{
    struct shortcut *shortcut = at_place(shortcuts, bucket->shortcut - 1);
    if (shortcut->is_ahead) {
        shortcut->is_ahead = false;
        bucket->balance = shortcut->balance_at_zero;
        bucket->at_ns = 0;
        bucket->has_changed = bucket->recently_used = true;
    }
    if (shortcut->epoch != shortcuts->epoch)
        shortcut_close(shortcuts, bucket);
}

void shortcut_push(struct shortcuts *shortcuts, const struct bucket *bucket)
{
    at_place(shortcuts, bucket->shortcut - 1)->balance_at_zero =
        bucket->balance - rate_gain(&bucket->meter->rate, 0, bucket->at_ns);
}

void shortcut_close(struct shortcuts *shortcuts, struct bucket *bucket)
{
    at_place(shortcuts, bucket->shortcut - 1)->epoch = shortcuts->epoch - 1; /* for old probes */
    set_tag(shortcuts, bucket->shortcut - 1, 0);
    bucket->shortcut = 0;
}
