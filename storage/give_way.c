#include "storage/give_way.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#include "quota/instant.h"

#define LOOK_EVERY_NS (40 * NS_PER_US)
/* Of SQLite's virtual machine: some microseconds. */
#define STEPS_PER_CALL 100
#define WRITES_PER_FLUSH 64

/* Reading a thread's CPU clock brings the scheduler's books up to date. sched_yield would too, but
 * it forfeits our share, which made imports on a busy core 6 x slower. */
void give_way(void)
{
    static _Thread_local int64_t due_ns;
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = now.tv_sec * NS_PER_SEC + now.tv_nsec;
    if (now_ns < due_ns)
        return;
    due_ns = now_ns + LOOK_EVERY_NS;
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

static ssize_t read_politely(int file, void *bytes, size_t size, off64_t offset)
{
    give_way();
    return pread64(file, bytes, size, offset);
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
        int earlier = errno; /* callers read it after a step that went well */
        (void)sync_file_range(file, run.first, offset - run.first, SYNC_FILE_RANGE_WRITE);
        errno = earlier;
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
}

static int on_progress(void *context)
{
    (void)context;
    give_way();
    return 0;
}

void give_way_in_sql(sqlite3 *handle)
{
    sqlite3_progress_handler(handle, STEPS_PER_CALL, on_progress, NULL);
}
