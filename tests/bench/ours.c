/* quotad as a contender: the server, and its engine alone. */
#include "tests/bench/contender.h"
#include "tests/bench/direct.h"
#include "tests/support/folder.h"
#include "tests/support/instance.h"
#include "tests/support/shell.h"

#define SECRET "a-token-for-the-benchmark-0123456789"

/* A data folder with the workload's quotas. The last one is kept, since an import takes seconds. */
static const char *imported_data(const struct workload *workload)
{
    static const char *data;
    static char *imported;

    char *quotas = workload_export(workload);
    if (imported == NULL || strcmp(imported, quotas) != 0) {
        struct instance *server = instance_start(NULL);
        client_expect(server->client, 200, "POST", "/v1/import", quotas);
        data = server->data;
        instance_stop(server);
    }
    free(imported);
    imported = quotas;
    return data;
}

struct entrant start_quotad(const struct contender *contender, const struct workload *workload)
{
    const char *folder = folder_create(), *data = folder_path(folder, "data");
    shell_output("cp -R '%s' '%s'", imported_data(workload), data);

    const struct protocol *protocol =
        contender->protocol != NULL ? contender->protocol : &protocol_quotad;
    bool is_http = protocol->scheme == NULL;
    char *listen = contender->over_unix
                       ? test_format("unix:%s/socket", folder)
                       : test_format("%s127.0.0.1:0", is_http ? "" : protocol->scheme);
    char *tokens =
        test_format("QUOTAD_TOKENS=%s", folder_write(folder, "tokens", "load caller " SECRET "\n"));
    struct instance *server = instance_start(&(struct instance_options){
        .data = data,
        .listen = is_http ? listen : NULL,
        .flags = is_http ? contender->flags : WORDS("--listen", listen),
        .environment = WORDS(contender->has_two_threads ? "QUOTAD_THREADS=2" : "QUOTAD_THREADS=1",
                             contender->with_tokens ? tokens : NULL)});

    const char *header = contender->with_tokens ? "Authorization: Bearer " SECRET "\r\n" : "";
    struct entrant entrant = {
        .endpoint =
            test_format("%s", is_http ? server->url : instance_endpoint(server, protocol->scheme)),
        .load = load_create(workload, protocol, contender->batch > 0 ? contender->batch : 1,
                            is_http ? header : SECRET)};
    entrant.server = instance_detach(server);
    free(listen);
    free(tokens);
    return entrant;
}

struct entrant start_engine(const struct contender *contender, const struct workload *workload)
{
    return (struct entrant){
        .direct =
            direct_create(workload, contender->batch > 0 ? contender->batch : 1, contender->holds)};
}
