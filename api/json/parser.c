/* jansson is never shown a failed allocation: its allocator jumps out of the parse instead. A
 * journal has each address that the parse took or gave back, so those that it still holds are the
 * ones noted an odd number of times. */
#include "api/json/parser.h"

#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

#define FIRST_ROOM 256
/* A few MiB. No request that makes sense has a tree of so many. */
#define MANY_BLOCKS 65536

struct journal {
    jmp_buf way_out;
    void **blocks;
    size_t count, room;
    size_t promised; /* two entries for each block taken, so that giving one back cannot fail */
    void *first_blocks[FIRST_ROOM];
};

/* Of the parse that this thread is in, if any. */
static _Thread_local struct journal *open_journal;
/* That one parse of this thread has taken since parser_tidy. */
static _Thread_local size_t most_blocks;

static bool grow(struct journal *journal)
{
    void **blocks = malloc(2 * journal->room * sizeof *blocks);
    if (blocks == NULL)
        return false;
    memcpy(blocks, journal->blocks, journal->count * sizeof *blocks);
    if (journal->blocks != journal->first_blocks)
        free(journal->blocks);
    journal->blocks = blocks;
    journal->room *= 2;
    return true;
}

static void *take(size_t size)
{
    struct journal *journal = open_journal;
    if (journal == NULL)
        return malloc(size);
    void *block = journal->promised < journal->room || grow(journal) ? malloc(size) : NULL;
    if (block == NULL)
        longjmp(journal->way_out, 1);
    journal->promised += 2;
    journal->blocks[journal->count++] = block;
    return block;
}

static void give_back(void *block)
{
    struct journal *journal = open_journal;
    if (journal != NULL)
        journal->blocks[journal->count++] = block;
    free(block);
}

static int by_address(const void *left, const void *right)
{
    uintptr_t first = (uintptr_t) * (void *const *)left;
    uintptr_t second = (uintptr_t) * (void *const *)right;
    return (first > second) - (first < second);
}

static void free_what_is_held(struct journal *journal)
{
    qsort(journal->blocks, journal->count, sizeof *journal->blocks, by_address);
    for (size_t i = 0; i < journal->count; i++) {
        if (i + 1 < journal->count && journal->blocks[i] == journal->blocks[i + 1])
            i++;
        else
            free(journal->blocks[i]);
    }
}

static json_t *load_or_undo(struct text text, size_t flags, json_error_t *error)
{
    if (setjmp(open_journal->way_out) == 0)
        return json_loadb(text.bytes, text.length, flags, error);
    free_what_is_held(open_journal);
    if (error != NULL)
        *error = (json_error_t){0};
    return NULL;
}

static void install_allocator(void)
{
    json_set_alloc_funcs(take, give_back);
}

json_t *parser_load(struct text text, size_t flags, json_error_t *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct journal journal;

    pthread_once(&once, install_allocator);
    journal.blocks = journal.first_blocks;
    journal.count = journal.promised = 0;
    journal.room = FIRST_ROOM;
    open_journal = &journal;
    json_t *value = load_or_undo(text, flags, error);
    open_journal = NULL;
    if (journal.promised / 2 > most_blocks)
        most_blocks = journal.promised / 2;
    if (journal.blocks != journal.first_blocks)
        free(journal.blocks);
    return value;
}

void parser_tidy(void)
{
    if (most_blocks > MANY_BLOCKS)
        (void)malloc_trim(0);
    most_blocks = 0;
}
