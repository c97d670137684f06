/* A request that its lane has finished with, but whose reply waits for other nodes. */
#ifndef SERVER_CLUSTER_PARKED_H
#define SERVER_CLUSTER_PARKED_H

#include "api/core/continuation.h"
#include "api/core/routes.h"
#include "quota/base/list.h"
#include "storage/audit/position.h"

struct parked {
    const struct route *route;
    struct request *request;
    struct reply *reply;
    struct continuation continuation;
    /* Called once, from any thread, when the reply is complete. After that this struct is gone. */
    void (*resume)(void *context);
    void *context;

    struct list queue;
    struct position goal; /* of a write: the end of the trail straight after it */
    int64_t deadline_ms;  /* when its wait ends */
};

#endif
