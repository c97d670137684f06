#include "tests/chaos/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/wait.h"

#define PAUSE_MS 25

static bool is_clear_refusal(const struct client_reply *reply)
{
    return reply->status == 307 ||
           (reply->status == 503 && (strstr(reply->body, "was not tried") != NULL ||
                                     strstr(reply->body, "may yet stand") != NULL));
}

static void *keep_writing(void *context)
{
    struct load *load = context;
    char path[64];

    for (int64_t number = 0; !load->is_stopping && load->count < LOAD_MAX_WRITES; number++) {
        snprintf(path, sizeof path, "/v1/quotas/users/%s-%" PRId64, load->id, number);
        int64_t sent_ms = wait_now_ms();
        const struct client_reply *reply = client_try_call(
            load->writer_client, "PUT", path, "{\"limits\":{\"request_number\":\"1/day\"}}");
        if (reply != NULL && reply->status == 200) {
            load->acknowledged[load->count] = (struct load_write){
                number, json_integer_value(field_find(reply->json, "revision"))};
            load->count++;
            load->last_acknowledged_ms = wait_now_ms();
            load->last_sent_ms = sent_ms;
        } else if (reply != NULL && !is_clear_refusal(reply)) {
            fprintf(stderr, "a write to %s got %d: %s\n", load->id, reply->status, reply->body);
            load->unclear_refusals++;
        }
        /* On the primary, a write should be under way whenever a fault comes. */
        wait_ms(reply != NULL && reply->status == 200 ? 1 : PAUSE_MS);
    }
    return NULL;
}

static void *keep_checking(void *context)
{
    struct load *load = context;

    while (!load->is_stopping) {
        int64_t life = load->life;
        const struct client_reply *reply =
            client_try_call(load->checker_client, "POST", "/v1/check", "{\"user\":\"steady\"}");
        if (reply != NULL && reply->status == 200 &&
            json_integer_value(field_find(reply->json, "limit.amount")) == 1000000) {
            load->checks++;
        } else if (reply != NULL || (life % 2 == 0 && life == load->life && !load->is_stopping)) {
            fprintf(stderr, "a check on %s got: %s\n", load->id,
                    reply != NULL ? reply->body : "no reply");
            load->failed_checks++;
        }
        wait_ms(PAUSE_MS);
    }
    return NULL;
}

void load_start(struct load *load, const struct member *member)
{
    load->id = member->id;
    load->writer_client = client_open(member->url);
    load->checker_client = client_open(member->url);
    assert_int_equal(pthread_create(&load->writer, NULL, keep_writing, load), 0);
    assert_int_equal(pthread_create(&load->checker, NULL, keep_checking, load), 0);
}

void load_stop(struct load *load)
{
    load->is_stopping = true;
    pthread_join(load->writer, NULL);
    pthread_join(load->checker, NULL);
    client_close(load->writer_client);
    client_close(load->checker_client);
}
