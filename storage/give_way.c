#include "storage/give_way.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sqlite3.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "quota/instant.h"

#define LOOK_EVERY_NS (25 * NS_PER_US)
/* So many long yields in a row show that the core is busy, and it is then taken to stay so. One
 * would not: any pause makes one, and two threads that stop yielding make each other's long. */
#define LONG_YIELD_NS (250 * NS_PER_US)
#define BUSY_AFTER_YIELDS 3
#define BUSY_FOR_NS (10 * NS_PER_MS)
#define WRITES_PER_FLUSH 64
#define BYTES_AT_ONCE ((off_t)256 << 10)

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* A yield hands the core over at once, but forfeits the rest of our slice, which on a busy core
 * would starve the work. There we read our CPU clock instead: that brings the scheduler's books up
 * to date, so it ends the slice on time. */
void give_way(void)
{
    static _Thread_local int64_t due_ns, busy_until_ns, long_yields;
    int64_t before_ns = read_ns(CLOCK_MONOTONIC);
    if (before_ns < due_ns)
        return;
    if (before_ns < busy_until_ns) {
        (void)read_ns(CLOCK_THREAD_CPUTIME_ID);
        due_ns = before_ns + LOOK_EVERY_NS;
        return;
    }
    (void)sched_yield();
    int64_t after_ns = read_ns(CLOCK_MONOTONIC);
    long_yields = after_ns - before_ns > LONG_YIELD_NS ? long_yields + 1 : 0;
    if (long_yields >= BUSY_AFTER_YIELDS)
        busy_until_ns = after_ns + BUSY_FOR_NS;
    due_ns = after_ns + LOOK_EVERY_NS;
}

static ssize_t read_politely(int file, void *bytes, size_t size, off64_t offset)
{
    give_way();
    return pread64(file, bytes, size, offset);
}

/* The range may hold many more dirty pages than the writes that marked it out. */
static void start_writing(int file, off64_t first, off64_t end)
{
    int earlier = errno; /* callers read it after a step that went well */
    for (off64_t at = first; at < end; at += BYTES_AT_ONCE) {
        off64_t size = end - at < BYTES_AT_ONCE ? end - at : BYTES_AT_ONCE;
        (void)sync_file_range(file, at, size, SYNC_FILE_RANGE_WRITE);
        give_way();
    }
    errno = earlier;
}

/* A sync of many megabytes is milliseconds inside the kernel, which cannot give way. So writes that
 * climb through a file, as a log's and a checkpoint's do, are sent on to the disk a few at a time.
 * It does not wait for them to finish, since that would take their errors away from the sync. */
static void flush_behind(int file, off64_t offset)
{
    static _Thread_local struct run {
        int file, writes;
        off64_t first, last;
    } run;

    if (file != run.file || offset < run.last) {
        run = (struct run){.file = file, .first = offset};
    } else if (run.writes >= WRITES_PER_FLUSH) {
        start_writing(file, run.first, offset);
        run = (struct run){.file = file, .first = offset};
    }
    run.writes++;
    run.last = offset;
}

static ssize_t write_politely(int file, const void *bytes, size_t size, off64_t offset)
{
    flush_behind(file, offset);
    give_way();
    return pwrite64(file, bytes, size, offset);
}

/* Cutting a long log back frees its cached pages, for milliseconds. One that is being emptied must
 * go at once: its frames still look valid, and after a crash some would undo the rest. */
static int truncate_politely(int file, off_t size)
{
    struct stat now;
    off_t at = size > 0 && fstat(file, &now) == 0 ? now.st_size : 0;

    while ((at -= BYTES_AT_ONCE) > size) {
        if (ftruncate(file, at) != 0)
            return -1;
        give_way();
    }
    return ftruncate(file, size);
}

/* A build of SQLite that makes other calls is left as it is. */
void give_way_in_files(void)
{
    sqlite3_vfs *files = sqlite3_vfs_find("unix");
    if (files == NULL)
        return;
    if (files->xGetSystemCall(files, "pread64") != NULL)
        (void)files->xSetSystemCall(files, "pread64", (sqlite3_syscall_ptr)read_politely);
    if (files->xGetSystemCall(files, "pwrite64") != NULL)
        (void)files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write_politely);
    if (files->xGetSystemCall(files, "ftruncate") != NULL)
        (void)files->xSetSystemCall(files, "ftruncate", (sqlite3_syscall_ptr)truncate_politely);
}
