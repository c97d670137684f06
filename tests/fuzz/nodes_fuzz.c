/* Messages between nodes: each is written and read again, and answers to a survey are added up.
 * Addresses are only parsed and compared; nothing connects to them. */
#include <curl/curl.h>
#include <stdlib.h>

#include "api/cluster/node_message.h"
#include "api/cluster/node_query.h"
#include "api/core/continuation.h"
#include "tests/fuzz/oracle.h"

#define NODE_QUERY_ROWS 3

/* libcurl is given the URL, so it must find the host and port in it that were vetted. */
static void check_url(const struct node_url *url)
{
    char written[NODE_URL_SIZE];
    char *host = NULL;
    char *port = NULL;
    struct node_url again;
    struct quota_error err;
    CURLU *parsed = curl_url();

    node_url_format(url, written);
    MUST(node_url_parse(text_of(written), &again, &err) == QUOTA_OK);
    MUST(again.has_tls == url->has_tls && again.port == url->port);
    MUST(strcmp(again.host, url->host) == 0);

    if (curl_url_set(parsed, CURLUPART_URL, written, 0) == CURLUE_OK) {
        MUST(curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK);
        MUST(curl_url_get(parsed, CURLUPART_PORT, &port, 0) == CURLUE_OK);
        MUST(strtol(port, NULL, 10) == url->port);
        if (node_url_vet(&again, "127.0.0.1", false, &err) == QUOTA_OK &&
            strcmp(again.host, url->host) == 0 && host[0] != '[')
            MUST(strncmp(host, "127.", 4) == 0 || text_is_word(text_of(host), "localhost"));
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
}

static void read_url(struct text input)
{
    struct node_url url;
    struct quota_error err;

    if (oracle_accepts(node_url_parse(input, &url, &err), &err))
        check_url(&url);
}

static void read_join(struct text input)
{
    struct join join;
    struct join again;
    struct buffer out = {0};
    struct quota_error err;

    if (!oracle_accepts(join_read(input, &join, &err), &err))
        return;
    join_write(&out, &join);
    MUST(join_read(buffer_text(&out), &again, &err) == QUOTA_OK);
    MUST(strcmp(again.id, join.id) == 0 && again.epoch == join.epoch && again.key == join.key);
    MUST(again.identity == join.identity);
    MUST(strcmp(again.url.host, join.url.host) == 0 && again.url.port == join.url.port);
    check_url(&join.url);
    buffer_clear(&out);
}

static void read_receipt(struct text input)
{
    struct receipt receipt;
    struct receipt again;
    struct buffer out = {0};
    struct quota_error err;

    if (!oracle_accepts(receipt_read(input, &receipt, &err), &err))
        return;
    receipt_write(&out, &receipt);
    MUST(receipt_read(buffer_text(&out), &again, &err) == QUOTA_OK);
    MUST(again.is_taken == receipt.is_taken && again.turn == receipt.turn && receipt.turn > 0);
    MUST(position_equal(again.copy.applied, receipt.copy.applied));
    MUST(position_equal(again.copy.staged, receipt.copy.staged));
    buffer_clear(&out);
}

static bool same_string(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static bool same_entry(const struct audit_entry *a, const struct audit_entry *b)
{
    return a->id == b->id && a->revision == b->revision && a->stamp == b->stamp &&
           a->time_ms == b->time_ms && same_string(a->actor, b->actor) &&
           same_string(a->comment, b->comment) && same_string(a->subject, b->subject) &&
           same_string(a->layer, b->layer) && same_string(a->type, b->type) &&
           same_string(a->per, b->per) && same_string(a->before, b->before) &&
           same_string(a->after, b->after);
}

static void check_push(const struct push *push)
{
    const struct replica_batch *batch = &push->batch;
    struct buffer out = {0};
    struct push again;
    struct quota_error err;

    push_write_begin(&out);
    for (size_t i = 0; i < batch->count; i++) {
        MUST(batch->entries[i].id > (i > 0 ? batch->entries[i - 1].id : batch->after.id));
        push_write_entry(&out, &batch->entries[i]);
    }
    push_write_end(&out, push);

    MUST(push_read(buffer_text(&out), &again, &err) == QUOTA_OK);
    MUST(again.epoch == push->epoch && again.key == push->key && again.turn == push->turn);
    MUST(position_equal(again.batch.after, batch->after) && again.batch.is_last == batch->is_last);
    MUST(again.batch.count == batch->count && again.follower_count == push->follower_count);
    for (size_t i = 0; i < batch->count; i++)
        MUST(same_entry(&again.batch.entries[i], &batch->entries[i]));
    for (size_t i = 0; i < push->follower_count; i++)
        MUST(same_string(again.followers[i], push->followers[i]));
    push_clear(&again);
    buffer_clear(&out);
}

static void read_push(struct text input)
{
    struct push push;
    struct quota_error err;

    if (oracle_accepts(push_read(input, &push, &err), &err))
        check_push(&push);
    push_clear(&push);
}

/* Adds an answer, if there is one, to the survey's own. Says in *is_taken whether it could. */
static json_t *node_query_result(const struct node_query_kind *kind, const char *own,
                                 const struct text *answer, bool *is_taken)
{
    struct continuation continuation = {0};
    struct reply reply = {0};
    struct quota_error err;

    reply_reset(&reply);
    buffer_put(&reply.body, own);
    MUST(node_query_begin(&(struct request){.continuation = &continuation}, &reply, kind,
                          NODE_QUERY_ROWS, &err) == QUOTA_OK);
    if (answer != NULL)
        *is_taken = oracle_accepts(node_query_add(continuation.node_query, *answer, &err), &err);
    node_query_write(continuation.node_query, &reply);
    node_query_destroy(continuation.node_query);

    json_t *result = json_loadb(reply.body.bytes, reply.body.length, JSON_REJECT_DUPLICATES, NULL);
    MUST(result != NULL);
    reply_clear(&reply);
    return result;
}

/* Another node can only add to the figures, and the heaviest still come first. */
static void check_ranking(const json_t *rows)
{
    json_int_t previous = INT64_MAX;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = NULL;
        json_int_t total = 0;
        json_int_t error = 0;

        MUST(json_unpack(json_array_get(rows, i), "{ss sI sI}", "name", &name, "total", &total,
                         "max_error", &error) == 0);
        MUST(total >= 0 && total <= previous && error >= 0 && (i > 0 || total >= 5));
        previous = total;
    }
}

static void read_answer(struct text input)
{
    static struct {
        const struct node_query_kind *kind;
        const char *list, *own;
        json_t *alone;
    } surveys[] = {
        {&node_query_of_top, "top",
         "{\"top\":[{\"name\":\"a\",\"total\":5,\"peak_per_sec\":1,\"refused\":0,\"max_error\":0}],"
         "\"order\":\"total\",\"max_error\":1}",
         NULL},
        {&node_query_of_usage, "usage",
         "{\"usage\":[{\"key\":\"m\",\"node\":\"a\"}],\"next\":null}", NULL},
    };

    for (size_t i = 0; i < COUNT_OF(surveys); i++) {
        bool is_taken = false;
        json_t *result = node_query_result(surveys[i].kind, surveys[i].own, &input, &is_taken);
        const json_t *rows = json_object_get(result, surveys[i].list);

        if (surveys[i].alone == NULL)
            surveys[i].alone = node_query_result(surveys[i].kind, surveys[i].own, NULL, NULL);
        MUST(is_taken || json_equal(result, surveys[i].alone));
        MUST(json_array_size(rows) >= 1 && json_array_size(rows) <= NODE_QUERY_ROWS);
        if (surveys[i].kind == &node_query_of_top)
            check_ranking(rows);
        json_decref(result);
    }
}

void fuzz_input(struct text input)
{
    read_url(input);
    read_join(input);
    read_receipt(input);
    read_push(input);
    read_answer(input);
}
