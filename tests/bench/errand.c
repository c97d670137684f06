#include "tests/bench/errand.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "quota/base/text.h"
#include "tests/support/endpoint.h"
#include "tests/support/test.h"

#define STEP_BYTES 16384
#define LENGTH_HEADER "\r\nContent-Length:"

struct errand {
    int socket;
    char *head;
    struct text body;
    size_t sent;        /* of the head and then the body */
    size_t reply_bytes; /* 0 until the reply's head is whole */
    size_t received;
    char input[STEP_BYTES + 1];
};

struct errand *errand_create(const char *endpoint, const char *path, const char *body)
{
    struct errand *errand = test_allocated(calloc(1, sizeof *errand));
    errand->socket = endpoint_connect(endpoint);
    if (errand->socket < 0)
        test_abort("cannot connect to %s: %s", endpoint, strerror(errno));
    errand->body = text_of(body != NULL ? body : "");
    errand->head = test_format("%s %s HTTP/1.1\r\nHost: localhost" LENGTH_HEADER " %zu\r\n\r\n",
                               body != NULL ? "POST" : "GET", path, errand->body.length);
    return errand;
}

void errand_destroy(struct errand *errand)
{
    close(errand->socket);
    free(errand->head);
    free(errand);
}

static size_t bytes_moved(const struct errand *errand, ssize_t count)
{
    if (count == 0 || (count < 0 && errno != EAGAIN))
        test_abort("the server hung up on %s", errand->head);
    return count < 0 ? 0 : (size_t)count;
}

static void read_head(struct errand *errand)
{
    ssize_t count = recv(errand->socket, errand->input + errand->received,
                         STEP_BYTES - errand->received, MSG_DONTWAIT);
    errand->received += bytes_moved(errand, count);
    errand->input[errand->received] = '\0';

    const char *end = strstr(errand->input, "\r\n\r\n");
    if (end == NULL)
        return;
    const char *length = strcasestr(errand->input, LENGTH_HEADER);
    if (length == NULL || !text_starts_with(text_of(errand->input), "HTTP/1.1 200"))
        test_abort("%s got %.2000s", errand->head, errand->input);
    errand->reply_bytes = (size_t)(end - errand->input) + strlen("\r\n\r\n") +
                          strtoull(length + strlen(LENGTH_HEADER), NULL, 10);
}

bool errand_step(struct errand *errand)
{
    struct text head = text_of(errand->head);
    struct text unsent = errand->sent < head.length
                             ? text_after(head, errand->sent)
                             : text_after(errand->body, errand->sent - head.length);
    if (unsent.length > 0) {
        size_t length = unsent.length < STEP_BYTES ? unsent.length : STEP_BYTES;
        errand->sent += bytes_moved(
            errand, send(errand->socket, unsent.bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL));
    } else if (errand->reply_bytes == 0) {
        read_head(errand);
    } else {
        errand->received +=
            bytes_moved(errand, recv(errand->socket, errand->input, STEP_BYTES, MSG_DONTWAIT));
    }
    if (errand->reply_bytes == 0 || errand->received < errand->reply_bytes)
        return false;
    errand->sent = errand->reply_bytes = errand->received = 0;
    return true;
}
