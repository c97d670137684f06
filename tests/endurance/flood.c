#include "tests/endurance/flood.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/endpoint.h"
#include "tests/support/wait.h"

#define MOST_DIGITS 20

struct instance *flood_start(const char *listen, const char *const *flags)
{
    struct instance *server =
        instance_start(&(struct instance_options){.listen = listen, .flags = flags});
    flood_cap_memory(server, FLOOD_CAP_BYTES);
    tenant_set_up(server);
    return server;
}

void flood_stop(struct instance *server)
{
    tenant_assert_served(server);
    assert_true(tenant_is_spent(server));
    tenant_assert_write_works(server);
    instance_stop(server);
}

int *flood_open(struct instance *server, const char *endpoint, int64_t count, struct text opening)
{
    int *sockets = test_allocated(calloc((size_t)count, sizeof *sockets));
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = files.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);

    for (int64_t i = 0; i < count; i++) {
        sockets[i] = endpoint_connect(endpoint);
        assert_true(sockets[i] >= 0);
        /* One that is refused may be hung up on before all of this is sent. */
        (void)send(sockets[i], opening.bytes, opening.length, MSG_NOSIGNAL);
        if (i % 250 == 0)
            tenant_assert_served(server);
    }
    return sockets;
}

void flood_close(struct instance *server, int *sockets, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        close(sockets[i]);
    free(sockets);
    WAIT_UNTIL(instance_metric(server, "quotad_connections") == 1);
}

void flood_cap_memory(const struct instance *server, int64_t bytes)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_DATA, &limit), 0);
    limit.rlim_cur = (rlim_t)bytes;
    if (FLOOD_JUDGES_MEMORY)
        assert_int_equal(prlimit(process_id(server->process), RLIMIT_DATA, &limit, NULL), 0);
}

int64_t flood_note_mib(const struct instance *server, const char *when)
{
    int64_t mib = process_figure(server->process, "VmRSS") / 1024;
    print_message("%s: %" PRId64 " MiB resident; the peak is %" PRId64 "\n", when, mib,
                  process_figure(server->process, "VmHWM") / 1024);
    return mib;
}

void flood_assert_within(const struct instance *server, const char *when, int64_t most_mib)
{
    if (flood_note_mib(server, when) > most_mib && FLOOD_JUDGES_MEMORY)
        test_abort("that is more than %" PRId64 " MiB", most_mib);
}

char *flood_text(const char *before, const char *piece, int64_t first, int64_t count,
                 const char *after)
{
    size_t piece_bytes = 0;
    for (const char *at = piece; *at != '\0'; at++)
        piece_bytes += *at == '#' ? MOST_DIGITS : 1;
    char *text =
        test_allocated(malloc(strlen(before) + (size_t)count * piece_bytes + strlen(after) + 1));
    char *end = stpcpy(text, before);

    for (int64_t number = first; number < first + count; number++) {
        for (const char *at = piece; *at != '\0'; at++) {
            if (*at == '#')
                end += snprintf(end, MOST_DIGITS, "%" PRId64, number);
            else
                *end++ = *at;
        }
    }
    stpcpy(end, after);
    return text;
}
