/* One connection in gRPC, without TLS, on which any number of calls may be open. */
#ifndef TESTS_SUPPORT_GRPC_CLIENT_H
#define TESTS_SUPPORT_GRPC_CLIENT_H

#include "tests/support/grpc_frames.h"
#include "tests/support/test.h"

/* In place of one of gRPC's statuses. */
enum { GRPC_RESET = -1, GRPC_GOAWAY = -2, GRPC_CLOSED = -3 };
enum { GRPC_CODE_OK = 1, GRPC_CODE_OVER_LIMIT = 2 };

struct grpc_outcome {
    uint32_t stream;
    int status;
    char why[256];
    /* The rest is from the message, and 0 where that says nothing. Limits are the last status's. */
    int code; /* or a health check's answer */
    int statuses, unit;
    int64_t amount, remaining, reset_sec, retry_after;
};

struct grpc_client;

/* `token` is sent with each call, unless it is NULL. It is borrowed. */
struct grpc_client *grpc_open(const char *endpoint, const char *token);
void grpc_close(struct grpc_client *client);
void grpc_use_token(struct grpc_client *client, const char *token);
int grpc_socket(const struct grpc_client *client);

/* Each begins a call, and returns its stream. Descriptors are as for frame_write_request. */
uint32_t grpc_send(struct grpc_client *client, const char *path, struct text message);
uint32_t grpc_send_check(struct grpc_client *client, const char *descriptors, uint32_t hits_addend);

void grpc_cancel(struct grpc_client *client, uint32_t stream);

/* Waits for the next call to end, or for the server to say goodbye or hang up. */
struct grpc_outcome grpc_receive(struct grpc_client *client);

struct grpc_outcome grpc_check(struct grpc_client *client, const char *descriptors,
                               uint32_t hits_addend);

#endif
