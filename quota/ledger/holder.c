#include "quota/ledger/holder.h"

#include <assert.h>

/* With its slots in the table, a holder and its bucket stay under 200 bytes. */
#define CELL_SIZE 168

static size_t size_for(bool is_narrow, size_t length)
{
    size_t size = offsetof(struct holder, name) + length + 1;
    return (is_narrow ? sizeof(struct narrow_holder) : 0) +
           (size > sizeof(struct holder) ? size : sizeof(struct holder));
}

/* The caller writes its name. */
static struct holder *create(struct holders *holders, struct shape shape, size_t length)
{
    bool is_narrow = shape.within != shape.level;
    void *cell = pool_take(&holders->cells, size_for(is_narrow, length));
    if (cell == NULL)
        return NULL;
    struct holder *holder = is_narrow ? holder_of_narrow(cell) : cell;
    *holder = (struct holder){.length = (uint16_t)length,
                              .level = shape.level,
                              .within_level = shape.within,
                              .is_default = shape.is_default};
    return holder;
}

bool holders_init(struct holders *holders, uint64_t seed)
{
    holders->seed = seed;
    holders->cells.cell_size = CELL_SIZE;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct holder *holder = create(holders, (struct shape){level, level, true}, 1);
        holders->defaults[level] = holder;
        if (holder == NULL)
            return false;
        text_copy(holder->name, text_of("*"));
        holder->references = 1;
        if (!table_init(&holders->by_level[level]))
            return false;
    }
    return table_init(&holders->narrow);
}

void holders_destroy(struct holders *holders)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (holders->defaults[level] != NULL)
            pool_return(&holders->cells, holders->defaults[level], size_for(false, 1));
        table_destroy(&holders->by_level[level], NULL);
    }
    table_destroy(&holders->narrow, NULL);
    pool_destroy(&holders->cells);
}

struct holder *holder_find(const struct holders *holders, const struct names *names,
                           enum level level)
{
    if (names->texts[level].length == 0)
        return NULL;
    uint64_t hash = names->hashes[level];
    for (struct entry *at = *table_chain(&holders->by_level[level], hash); at; at = at->next) {
        struct holder *holder = OWNER_OF(at, struct holder, entry);
        if (at->hash == hash &&
            names_match_long(names, level, (struct text){holder->name, holder->length}))
            return holder;
    }
    return NULL;
}

static uint64_t narrow_hash(const struct holder *user, const struct holder *within)
{
    return table_mix(table_mix(within->level, user->entry.hash), within->entry.hash);
}

struct holder *holder_find_narrow(const struct holders *holders, const struct holder *user,
                                  const struct holder *within)
{
    for (struct entry *at = *table_chain(&holders->narrow, narrow_hash(user, within)); at != NULL;
         at = at->next) {
        struct holder *holder = OWNER_OF(at, struct holder, entry);
        const struct narrow_holder *narrow = holder_as_narrow(holder);
        if (narrow->user == user && narrow->within == within)
            return holder;
    }
    return NULL;
}

static struct holder *acquire_plain(struct holders *holders, const struct names *names,
                                    enum level level, bool is_default)
{
    struct holder *holder =
        is_default ? holders->defaults[level] : holder_find(holders, names, level);
    if (holder == NULL) {
        holder =
            create(holders, (struct shape){level, level, false}, names_long_length(names, level));
        if (holder == NULL)
            return NULL;
        names_write_long(names, level, holder->name);
        table_insert(&holders->by_level[level], &holder->entry, names->hashes[level]);
    }
    holder->references++;
    return holder;
}

static void release_plain(struct holders *holders, struct holder *holder)
{
    if (holder == NULL || --holder->references > 0)
        return;
    table_remove(&holders->by_level[holder->level], &holder->entry);
    pool_return(&holders->cells, holder, size_for(false, holder->length));
}

static struct holder *add_narrow(struct holders *holders, struct shape shape, struct holder *user,
                                 struct holder *within)
{
    struct holder *holder = create(holders, shape, user->length);
    if (holder == NULL)
        return NULL;
    text_copy(holder->name, text_of(user->name));
    table_insert(&holders->narrow, &holder->entry, narrow_hash(user, within));

    struct narrow_holder *narrow = holder_as_narrow(holder);
    *narrow = (struct narrow_holder){.user = user, .within = within};
    if (!user->is_default) {
        narrow->next = user->narrower;
        narrow->link = &user->narrower;
        if (narrow->next != NULL)
            narrow->next->link = &narrow->next;
        user->narrower = narrow;
    }
    user->references++;
    within->references++;
    within->narrow_count++;
    return holder;
}

struct holder *holder_acquire(struct holders *holders, const struct names *names,
                              struct shape shape)
{
    struct holder *plain = acquire_plain(holders, names, shape.level, shape.is_default);
    if (plain == NULL || shape.within == shape.level)
        return plain;

    struct holder *within = acquire_plain(holders, names, shape.within, false);
    struct holder *holder = within != NULL ? holder_find_narrow(holders, plain, within) : NULL;
    if (holder == NULL && within != NULL)
        holder = add_narrow(holders, shape, plain, within);
    if (holder != NULL)
        holder->references++;
    release_plain(holders, plain);
    release_plain(holders, within);
    return holder;
}

struct holder *holder_acquire_subject(struct holders *holders, const struct subject *subject)
{
    struct text texts[LEVEL_COUNT] = {0};
    struct names names;
    if (!subject->shape.is_default)
        name_place(texts, subject->shape.level, subject->name);
    if (subject->shape.within != subject->shape.level)
        name_place(texts, subject->shape.within, subject->within);
    names_init(&names, holders->seed, texts);
    return holder_acquire(holders, &names, subject->shape);
}

void holder_release(struct holders *holders, struct holder *holder)
{
    assert(holder == NULL || holder->references > 0);
    if (holder == NULL || !holder_is_narrow(holder)) {
        release_plain(holders, holder);
        return;
    }
    if (--holder->references > 0)
        return;
    struct narrow_holder *narrow = holder_as_narrow(holder);
    if (narrow->link != NULL)
        *narrow->link = narrow->next;
    if (narrow->next != NULL)
        narrow->next->link = narrow->link;
    table_remove(&holders->narrow, &holder->entry);
    narrow->within->narrow_count--;
    release_plain(holders, narrow->user);
    release_plain(holders, narrow->within);
    pool_return(&holders->cells, narrow, size_for(true, holder->length));
}

struct holder *holder_default(const struct holders *holders, const struct holder *holder)
{
    struct holder *plain = holders->defaults[holder->level];
    return holder_is_narrow(holder)
               ? holder_find_narrow(holders, plain, holder_as_narrow(holder)->within)
               : plain;
}

void holder_subject(const struct holder *holder, bool as_default, struct subject *out)
{
    out->shape =
        (struct shape){holder->level, holder->within_level, as_default || holder->is_default};
    text_copy(out->name, text_of(as_default ? "*" : holder->name));
    text_copy(out->within,
              text_of(holder_is_narrow(holder) ? holder_as_narrow(holder)->within->name : ""));
}
