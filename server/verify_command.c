#include "server/verify_command.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>

#include "api/admin/audit_verify.h"
#include "server/os/folder.h"
#include "server/os/system.h"
#include "storage/audit/witness.h"

enum { EXIT_SOUND, EXIT_TAMPERED, EXIT_UNKNOWN };

/* A folder remembers its last head. Asking for that head tells whether the trail has gone back. */
static enum quota_status verify_folder(const char *folder, const char *noted,
                                       struct verification *out, struct chain_head *lost,
                                       struct quota_error *err)
{
    char path[PATH_MAX];

    folder_file(folder, WITNESS_FILE, path);
    struct chain_head witnessed = witness_read(path);
    folder_file(folder, "quota.db", path);
    TRY(verify_file(path, folder_is_claimed(folder), (struct noted_heads){noted, witnessed.seal},
                    out, err));
    if (!out->has_witnessed)
        *lost = witnessed;
    return QUOTA_OK;
}

static enum quota_status verify_path(const char *path, const char *noted, struct verification *out,
                                     struct chain_head *lost, struct quota_error *err)
{
    char copy[PATH_MAX];
    struct stat file;

    if (stat(path, &file) != 0)
        return system_fail(err, errno, "cannot verify %s", path);
    if (S_ISDIR(file.st_mode))
        return verify_folder(path, noted, out, lost, err);
    if (!S_ISREG(file.st_mode))
        return quota_fail(err, QUOTA_INVALID, "%s is neither a file nor a folder", path);
    (void)snprintf(copy, sizeof copy, "%s", path);
    return verify_file(path, folder_is_claimed(dirname(copy)),
                       (struct noted_heads){.required = noted}, out, err);
}

static enum quota_status verify(const struct options *options, struct buffer *out, bool *is_ok,
                                struct quota_error *err)
{
    char noted[SEAL_SIZE];
    struct verification verification = {0};
    struct chain_head lost = CHAIN_START;

    if (options->verify_head != NULL)
        TRY(seal_parse(text_of(options->verify_head), noted, err));
    TRY(verify_path(options->verify[0] != '\0' ? options->verify : options->data,
                    options->verify_head != NULL ? noted : NULL, &verification, &lost, err));
    audit_verify_write(out, &verification, &lost);
    *is_ok = verification_is_ok(&verification);
    return out->failed ? quota_fail(err, QUOTA_NOMEM, "no memory for the answer") : QUOTA_OK;
}

int verify_command_run(const struct options *options)
{
    struct buffer answer = {0};
    struct quota_error err;
    bool is_ok = false;

    enum quota_status status = verify(options, &answer, &is_ok, &err);
    if (status == QUOTA_OK)
        (void)printf("%.*s\n", (int)answer.length, answer.bytes);
    else
        (void)fprintf(stderr, "quotad: %s\n", err.message);
    buffer_clear(&answer);
    if (status != QUOTA_OK)
        return EXIT_UNKNOWN;
    return is_ok ? EXIT_SOUND : EXIT_TAMPERED;
}
