/* quotad: reads its options, starts the server, and then does nothing but wait for signals. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/os/system.h"
#include "server/os/time_zone.h"
#include "server/server.h"
#include "server/verify_command.h"

#define EXIT_USAGE 2

/* With a standard stream closed, its number would go to a socket, and the log after it. */
static void fill_standard_streams(void)
{
    int fd = 0;
    do {
        fd = open("/dev/null", O_RDWR);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        (void)close(fd);
}

/* Every thread inherits the mask, so only sigwait takes these. A closed pipe, or a file at its size
 * limit, should fail one write and not end the process. */
static sigset_t claim_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return signals;
}

/* Left to itself, the C library raises both after one large body or reply, and then each thread
 * keeps up to 64 MiB that it has freed. */
static void return_large_blocks(void)
{
    (void)mallopt(M_MMAP_THRESHOLD, 1 << 20);
    (void)mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

static int serve(const struct options *options, const sigset_t *signals)
{
    struct server *server = NULL;
    struct quota_error err;
    if (server_start(options, &server, &err) != QUOTA_OK) {
        log_write(EVENT_start_failed, "%s", err.message);
        return EXIT_FAILURE;
    }
    server_announce(server, stdout);

    int number = 0;
    while (sigwait(signals, &number) == 0 && number == SIGHUP)
        server_reread(server);
    log_write(EVENT_stopping, "%s: finishing open requests",
              number == SIGINT ? "SIGINT" : "SIGTERM");
    server_stop(server);
    log_write(EVENT_stopped, "quotad has stopped");
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    struct options options;
    struct quota_error err;

    if (options_parse(arguments + (count > 0), environ, &options, &err) != QUOTA_OK) {
        (void)fprintf(stderr, "quotad: %s\nSee quotad --help.\n", err.message);
        return EXIT_USAGE;
    }
    if (options.help)
        options_print_help(stdout);
    if (options.version)
        (void)puts("quotad " QUOTAD_VERSION);
    if (options.help || options.version)
        return EXIT_SUCCESS;
    if (options.verify != NULL)
        return verify_command_run(&options);

    fill_standard_streams();
    system_keep_files_private();
    return_large_blocks();
    sigset_t signals = claim_signals();
    if (time_zone_adopt(options.time_zone, &options.engine.time_zone, &err) != QUOTA_OK ||
        log_open(STDERR_FILENO, options.log_level, options.log_format, &err) != QUOTA_OK) {
        (void)fprintf(stderr, "quotad: %s\n", err.message);
        return EXIT_FAILURE;
    }
    int code = serve(&options, &signals);
    log_close();
    return code;
}
