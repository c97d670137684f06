/* Time zones from the system's database. The C library knows one at a time, for the whole process.
 */
#ifndef SERVER_OS_TIME_ZONE_H
#define SERVER_OS_TIME_ZONE_H

#include "quota/base/calendar.h"
#include "quota/base/status.h"

/* Refuses a name that the database lacks, which the C library would silently take for UTC. */
enum quota_status time_zone_check(const char *name, struct quota_error *err);

/* Makes a zone that has passed the check the process's, and gives it. Call it before there are
 * other threads. */
enum quota_status time_zone_adopt(const char *name, time_zone_fn **out, struct quota_error *err);

/* The zone that the process has already. */
time_zone_fn *time_zone_of_process(void);

#endif
