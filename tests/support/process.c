#include "tests/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "tests/support/folder.h"
#include "tests/support/wait.h"

#define RUNNING (-1)

/* A file in memory. Unlike a pipe, it never blocks the writer. */
struct capture {
    int descriptor;
    char *text;
};

/* The child shares a process group with a keeper: a shell that kills the group when its input
 * ends. We hold the only other end, the lifeline, which the kernel closes if we die. */
struct process {
    char *name;
    pid_t id, keeper;
    int lifeline;
    int status; /* or RUNNING */
    struct capture output, errors;
};

static struct capture capture_open(void)
{
    int descriptor = memfd_create("capture", MFD_CLOEXEC);
    if (descriptor < 0 || fcntl(descriptor, F_SETFL, O_APPEND) != 0)
        test_abort("cannot capture output: %s", strerror(errno));
    return (struct capture){.descriptor = descriptor};
}

static const char *capture_read(struct capture *capture)
{
    free(capture->text);
    capture->text = folder_read_descriptor(capture->descriptor, NULL);
    return capture->text;
}

static void capture_close(struct capture *capture)
{
    close(capture->descriptor);
    free(capture->text);
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words[count] != NULL)
        count++;
    return count;
}

static bool is_inherited(const char *variable, const char *const *additions)
{
    size_t name_length = strcspn(variable, "=") + 1;
    for (; *additions != NULL; additions++) {
        if (strncmp(variable, *additions, name_length) == 0)
            return false;
    }
    return strncmp(variable, "QUOTAD_", strlen("QUOTAD_")) != 0;
}

static const char **merge_environment(const char *const *additions)
{
    size_t ours = count_words((const char *const *)environ), added = count_words(additions);
    const char **merged = test_allocated(calloc(ours + added + 1, sizeof *merged));
    size_t count = 0;
    for (size_t i = 0; i < ours; i++) {
        if (is_inherited(environ[i], additions))
            merged[count++] = environ[i];
    }
    memcpy(merged + count, additions, added * sizeof *merged);
    return merged;
}

/* A negative stream is /dev/null. Group 0 is a new one. */
static pid_t spawn(const char *const *arguments, const char *const *environment,
                   const int streams[3], pid_t group)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) {
        if (streams[i] < 0)
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    }

    /* A signal that we ignore, such as SIGPIPE, must not be ignored for the child. */
    sigset_t every_signal;
    sigfillset(&every_signal);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &every_signal);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    const char *const nothing[] = {NULL};
    const char **merged = merge_environment(environment != NULL ? environment : nothing);
    pid_t id;
    int error = posix_spawnp(&id, arguments[0], &actions, &attributes, (char *const *)arguments,
                             (char *const *)merged);
    free(merged);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        test_abort("cannot start %s: %s", arguments[0], strerror(error));
    return id;
}

struct process *process_start(const char *const *arguments, const char *const *environment)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        test_abort("cannot make a pipe: %s", strerror(errno));
    struct process *process = test_allocated(malloc(sizeof *process));
    *process = (struct process){.name = test_format("%s", arguments[0]),
                                .lifeline = ends[1],
                                .status = RUNNING,
                                .output = capture_open(),
                                .errors = capture_open()};

    /* The kernel sends SIGHUP to an orphaned group that has a stopped member. */
    process->keeper = spawn(WORDS("/bin/sh", "-c", "trap '' HUP; read -r _; kill -KILL 0"), NULL,
                            (int[]){ends[0], -1, -1}, 0);
    close(ends[0]);
    int streams[] = {-1, process->output.descriptor, process->errors.descriptor};
    process->id = spawn(arguments, environment, streams, process->keeper);
    return process;
}

pid_t process_id(const struct process *process)
{
    return process->id;
}

const char *process_output(struct process *process)
{
    return capture_read(&process->output);
}

const char *process_errors(struct process *process)
{
    return capture_read(&process->errors);
}

static void reap(struct process *process, int options)
{
    int status;
    if (process->status == RUNNING && waitpid(process->id, &status, options) == process->id)
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool process_is_running(struct process *process)
{
    reap(process, WNOHANG);
    return process->status == RUNNING;
}

static _Noreturn void fail_with_output(struct process *process, const char *problem)
{
    test_abort("%s %s\nIts output:\n%s\nIts errors:\n%s", process->name, problem,
               process_output(process), process_errors(process));
}

void process_await(struct process *process, const char *text)
{
    int64_t deadline_ms = wait_now_ms() + WAIT_PATIENCE_MS;
    for (;;) {
        bool may_write = process_is_running(process) && wait_now_ms() < deadline_ms;
        if (strstr(process_output(process), text) || strstr(process_errors(process), text))
            return;
        if (!may_write)
            fail_with_output(process, test_format("never wrote \"%s\"", text));
        wait_ms(2);
    }
}

void process_signal(struct process *process, int signal_number)
{
    if (!process_is_running(process))
        fail_with_output(process, test_format("ended early, with status %d", process->status));
    kill(process->id, signal_number);
    siginfo_t change;
    if (signal_number == SIGSTOP)
        waitid(P_PID, (id_t)process->id, &change, WSTOPPED | WEXITED | WNOWAIT);
}

static void require_no_sanitizer_report(struct process *process)
{
    const char *errors = process_errors(process);
    if (strstr(errors, "Sanitizer:") != NULL || strstr(errors, ": runtime error: ") != NULL)
        fail_with_output(process, "has a sanitizer's report");
}

int process_wait_within(struct process *process, int64_t limit_ms)
{
    int64_t deadline_ms = wait_now_ms() + limit_ms;
    while (process_is_running(process)) {
        if (wait_now_ms() > deadline_ms)
            fail_with_output(process, test_format("still runs after %" PRId64 " ms", limit_ms));
        wait_ms(2);
    }
    require_no_sanitizer_report(process);
    return process->status;
}

int process_wait(struct process *process)
{
    return process_wait_within(process, WAIT_PATIENCE_MS);
}

void process_stop(struct process *process)
{
    process_signal(process, SIGTERM);
    if (process_wait(process) != 0)
        fail_with_output(process, test_format("answered SIGTERM with status %d", process->status));
    process_free(process);
}

void process_free(struct process *process)
{
    if (process == NULL)
        return;
    /* The keeper is not reaped yet, so the group's id is still ours. */
    kill(-process->keeper, SIGKILL);
    if (process_is_running(process))
        kill(process->id, SIGKILL); /* it may have left the group */
    reap(process, 0);
    waitpid(process->keeper, NULL, 0);
    close(process->lifeline);
    require_no_sanitizer_report(process);
    capture_close(&process->output);
    capture_close(&process->errors);
    free(process->name);
    free(process);
}

int64_t process_cpu_ns(const struct process *process)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->id, &clock) != 0 || clock_gettime(clock, &used) != 0)
        test_abort("cannot read the CPU time of %s", process->name);
    return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

int64_t process_figure(const struct process *process, const char *name)
{
    char file[32], label[64];
    snprintf(file, sizeof file, "%d/status", (int)process->id);
    snprintf(label, sizeof label, "\n%s:", name);
    char *status = folder_read("/proc", file, NULL);
    const char *line = strstr(status, label);
    if (line == NULL)
        test_abort("%s has no figure %s", process->name, name);
    int64_t figure = strtoll(line + strlen(label), NULL, 10);
    free(status);
    return figure;
}
