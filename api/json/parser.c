/* jansson is never shown a failed allocation: its allocator jumps out of the parse instead. A
 * journal has each address that the parse took or gave back, so those that it still holds are the
 * ones noted an odd number of times. */
#include "api/json/parser.h"

#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

#define FIRST_ROOM 256
/* So many blocks take a few MiB, which is more than the tree of any ordinary request. */
#define MANY_BLOCKS 65536

struct journal {
    jmp_buf on_failure;
    void **blocks;
    size_t count, room;
    size_t reserved; /* two entries for each block taken, so that giving one back cannot fail */
    void *first_blocks[FIRST_ROOM];
};

/* The journal of the parse that this thread is running, or NULL. */
static _Thread_local struct journal *open_journal;
/* The most blocks that any one parse on this thread has allocated since parser_tidy. */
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

static void *journal_malloc(size_t size)
{
    struct journal *journal = open_journal;
    if (journal == NULL)
        return malloc(size);
    void *block = journal->reserved < journal->room || grow(journal) ? malloc(size) : NULL;
    if (block == NULL)
        longjmp(journal->on_failure, 1);
    journal->reserved += 2;
    journal->blocks[journal->count++] = block;
    return block;
}

static void journal_free(void *block)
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
    if (setjmp(open_journal->on_failure) == 0)
        return json_loadb(text.bytes, text.length, flags, error);
    free_what_is_held(open_journal);
    if (error != NULL)
        *error = (json_error_t){0};
    return NULL;
}

static void install_allocator(void)
{
    json_set_alloc_funcs(journal_malloc, journal_free);
}

json_t *parser_load(struct text text, size_t flags, json_error_t *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct journal journal;

    pthread_once(&once, install_allocator);
    journal.blocks = journal.first_blocks;
    journal.count = journal.reserved = 0;
    journal.room = FIRST_ROOM;
    open_journal = &journal;
    json_t *value = load_or_undo(text, flags, error);
    open_journal = NULL;
    if (journal.reserved / 2 > most_blocks)
        most_blocks = journal.reserved / 2;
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
