#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "quota/status.h"
#include "server/pages.h"
#include "tests/support/test.h"

#define MAPPED_BYTES (8 * PAGES_STEP_BYTES)

static size_t count_kept(const char *bytes, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        kept += bytes[i] == 'x';
    return kept;
}

/* A discarded page reads as zeros. */
static void spend_block_at(size_t offset, size_t step)
{
    size_t page = (size_t)getpagesize();
    char *mapping =
        mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *block = mapping + offset;

    assert_ptr_not_equal(mapping, MAP_FAILED);
    memset(mapping, 'x', MAPPED_BYTES);
    for (size_t spent = 0; spent <= MAPPED_BYTES - offset; spent += step) {
        size_t unspent = MAPPED_BYTES - offset - spent;
        pages_discard_behind(block, spent);
        assert_int_equal(count_kept(mapping, offset), offset);
        assert_int_equal(count_kept(block + spent, unspent), unspent);
        assert_in_range(count_kept(block, spent), 0, 2 * (page - 1));
    }
    assert_int_equal(munmap(mapping, MAPPED_BYTES), 0);
}

static void only_whole_pages_of_spent_bytes_are_discarded(void **state)
{
    static const size_t offsets[] = {0, 1, 16, 4095, 4096 + 16};
    static const size_t steps[] = {PAGES_STEP_BYTES / 4 - 1, PAGES_STEP_BYTES,
                                   PAGES_STEP_BYTES + 8191};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        for (size_t j = 0; j < COUNT_OF(steps); j++)
            spend_block_at(offsets[i], steps[j]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_pages_of_spent_bytes_are_discarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
