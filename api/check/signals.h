/* Taking a reading of a signal, from any protocol. */
#ifndef API_CHECK_SIGNALS_H
#define API_CHECK_SIGNALS_H

#include "api/check/form.h"
#include "api/core/host.h"

/* Gives a prepared report to the engine and to the other nodes. *value is the signal's. */
enum quota_status signals_report(const struct host *host, struct text name,
                                 const struct signal_report *report, int64_t now_ns, int64_t *value,
                                 struct quota_error *err);

#endif
