#include "storage/audit/witness.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct chain_head witness_read(const char *path)
{
    char line[160] = "";
    struct chain_head head;
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return CHAIN_START;
    bool is_read = fgets(line, sizeof line, file) != NULL;
    (void)fclose(file);
    if (!is_read || seal_parse((struct text){line, SEAL_LENGTH}, head.seal,
                               &(struct quota_error){""}) != QUOTA_OK)
        return CHAIN_START;

    char *rest = line + SEAL_LENGTH;
    head.position.id = strtoll(rest, &rest, 10);
    head.position.revision = strtoll(rest, &rest, 10);
    head.position.stamp = strtoll(rest, &rest, 10);
    return *rest == '\n' ? head : CHAIN_START;
}

bool witness_write(const char *path, const struct chain_head *head)
{
    char partial[PATH_MAX];

    (void)snprintf(partial, sizeof partial, "%s.partial", path);
    FILE *file = fopen(partial, "we");
    if (file == NULL)
        return false;
    bool is_written = fprintf(file, "%s %" PRId64 " %" PRId64 " %" PRId64 "\n", head->seal,
                              head->position.id, head->position.revision, head->position.stamp) > 0;
    if (fclose(file) == 0 && is_written && rename(partial, path) == 0)
        return true;
    (void)unlink(partial);
    return false;
}
