/* The files of api/web/, which the build compiles in and lists here. */
#ifndef API_OPS_DASHBOARD_H
#define API_OPS_DASHBOARD_H

#include <stddef.h>

struct dashboard_file {
    const char *name; /* its path under api/web/ */
    const char *content_type;
    const char *bytes;
    const size_t *size;
};

/* Ends with a row whose name is NULL. */
extern const struct dashboard_file dashboard_files[];

#endif
