/* The other limiters as contenders. Their configurations are in peers/. */
#include "tests/bench/contender.h"
#include "tests/support/endpoint.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/wait.h"

static void fill(char **text, const char *prefix, const char *name, int value)
{
    char *blank = test_format("@%s%s@", prefix, name);
    for (char *found; (found = strstr(*text, blank)) != NULL;) {
        char *filled =
            test_format("%.*s%d%s", (int)(found - *text), *text, value, found + strlen(blank));
        free(*text);
        *text = filled;
    }
    free(blank);
}

/* Copies a file of peers/ to folder, with its @blanks@ filled in, and returns the copy's path. */
static const char *configure(const char *folder, const char *name, const struct workload *workload,
                             int port)
{
    char *text = folder_read(QUOTAD_SOURCE_DIR "/tests/bench/peers", name, NULL);
    fill(&text, "", "port", port);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        struct rate rate = workload->rates[tier];
        fill(&text, tier_names[tier], "_amount", rate.amount);
        fill(&text, tier_names[tier], "_amount_less_one", rate.amount - 1);
        fill(&text, tier_names[tier], "_seconds", rate.seconds);
        fill(&text, tier_names[tier], "_per_minute", rate.amount * 60 / rate.seconds);
    }
    const char *path = folder_write(folder, name, text);
    free(text);
    return path;
}

static struct entrant launch(const char *const *arguments, int port)
{
    struct entrant entrant = {.server = process_start(arguments, NULL),
                              .endpoint = test_format("127.0.0.1:%d", port)};
    WAIT_UNTIL(!process_is_running(entrant.server) || endpoint_accepts(entrant.endpoint));
    if (!process_is_running(entrant.server))
        test_abort("%s did not start:\n%s%s", arguments[0], process_output(entrant.server),
                   process_errors(entrant.server));
    return entrant;
}

struct entrant start_nginx(const struct contender *contender, const struct workload *workload)
{
    (void)contender;
    int port = endpoint_reserve_port();
    const char *folder = folder_create(), *file = configure(folder, "nginx.conf", workload, port);
    struct entrant entrant = launch(WORDS("nginx", "-e", "stderr", "-p", folder, "-c", file), port);
    entrant.load = load_create(workload, &protocol_query, 1, "");
    return entrant;
}

struct entrant start_haproxy(const struct contender *contender, const struct workload *workload)
{
    (void)contender;
    int port = endpoint_reserve_port();
    const char *file = configure(folder_create(), "haproxy.cfg", workload, port);
    struct entrant entrant = launch(WORDS("haproxy", "-db", "-f", file), port);
    entrant.load = load_create(workload, &protocol_query, 1, "");
    return entrant;
}

struct entrant start_redis(const struct contender *contender, const struct workload *workload)
{
    int port = endpoint_reserve_port();
    const char *folder = folder_create(), *file = configure(folder, "redis.conf", workload, port);
    struct entrant entrant = launch(WORDS("redis-server", file, "--dir", folder), port);
    const char *digest = shell_output("redis-cli -p %d -x script load <'%s' | tr -d '\\n'", port,
                                      configure(folder, "bucket.lua", workload, port));
    entrant.load =
        load_create(workload, &protocol_redis, contender->batch > 0 ? contender->batch : 1, digest);
    return entrant;
}
