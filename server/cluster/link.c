#include "server/cluster/link.h"

#include "server/cluster/follower_progress.h"
#include "server/os/clock.h"

enum quota_status link_open(struct link *link, struct node_credentials *credentials,
                            struct quota_error *err)
{
    link->credentials = credentials;
    link->timeout_ms = credentials->options->push_timeout_ms;
    link->socket = CURL_SOCKET_BAD;
    link->set = call_create_set();
    if (link->set == NULL)
        return quota_fail(err, QUOTA_SYSTEM, "cannot start libcurl");
    /* A connection to an earlier primary may have died in silence by the time that it is elected
     * again, and a call on that would wait out the whole timeout. */
    (void)curl_multi_setopt(link->set, CURLMOPT_MAXCONNECTS, 1L);
    return QUOTA_OK;
}

void link_close(struct link *link)
{
    call_clear(&link->call);
    if (link->set != NULL)
        (void)curl_multi_cleanup(link->set);
    link->set = NULL;
}

static CURLcode await_end(struct link *link)
{
    int64_t deadline_ms = clock_steady_ms() + link->timeout_ms;
    int count = 0;

    while (!atomic_exchange(&link->is_broken_off, false)) {
        if (curl_multi_perform(link->set, &count) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
        const CURLMsg *message = curl_multi_info_read(link->set, &count);
        if (message != NULL)
            return message->data.result;
        int64_t left_ms = deadline_ms - clock_steady_ms();
        if (left_ms <= 0)
            return CURLE_OPERATION_TIMEDOUT;
        link_pause(link, left_ms);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

enum quota_status link_put(struct link *link, const char *node_url, const char *path,
                           const struct buffer *body, struct quota_error *err)
{
    char url[NODE_URL_SIZE + 32];

    (void)snprintf(url, sizeof url, "%s%s", node_url, path);
    TRY(call_prepare(&link->call, link->credentials, url, body, err));
    CURLcode code = curl_multi_add_handle(link->set, link->call.easy) == CURLM_OK
                        ? await_end(link)
                        : CURLE_OUT_OF_MEMORY;
    if (code != CURLE_OK ||
        curl_easy_getinfo(link->call.easy, CURLINFO_ACTIVESOCKET, &link->socket) != CURLE_OK)
        link->socket = CURL_SOCKET_BAD;
    (void)curl_multi_remove_handle(link->set, link->call.easy);
    return call_outcome(&link->call, code, err);
}

void link_pause(struct link *link, int64_t ms)
{
    (void)curl_multi_poll(link->set, NULL, 0, ms < INT_MAX ? (int)ms : INT_MAX, NULL);
}

/* No answer is due on an idle connection, so it becomes readable only by ending. */
bool link_await_close(struct link *link, int64_t ms)
{
    struct curl_waitfd watched = {.fd = link->socket, .events = CURL_WAIT_POLLIN};

    (void)curl_multi_poll(link->set, &watched, link->socket != CURL_SOCKET_BAD, (int)ms, NULL);
    return watched.revents != 0;
}

int64_t link_backoff_ms(const struct link *link)
{
    const struct options *options = link->credentials->options;
    uint64_t random = 0;

    options->engine.random(&random, sizeof random);
    return follower_progress_pause_ms(options->push_backoff_ms, random);
}

void link_wake(struct link *link)
{
    (void)curl_multi_wakeup(link->set);
}

void link_break_off(struct link *link)
{
    atomic_store(&link->is_broken_off, true);
    link_wake(link);
}
