#include "server/net/channel.h"

#include <assert.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "server/os/system.h"

void channel_serve_soon(struct channel *channel)
{
    assert(thread_is_current(&channel->loop->thread));
    list_move_last(&channel->frontend->due, &channel->in_due);
    channel->frontend->base.has_work = true;
}

/* It is freed at the end of the turn, when no event, timer or retry can be about to use it. */
static void hang_up(struct channel *channel)
{
    channel->is_closed = true;
    channel_serve_soon(channel);
}

static void cut_off(struct channel *channel)
{
    metrics_add(channel->loop->server_context->host.metrics, METRIC_refused_connections_total, 1);
    channel->is_ending = false;
    hang_up(channel);
}

static void overload(struct channel *channel, const char *why)
{
    log_write(EVENT_overloaded, "clients are cut off, since %s", why);
    cut_off(channel);
}

static void destroy(struct channel *channel)
{
    struct server_context *server_context = channel->loop->server_context;

    channel->frontend->type->close(channel);
    transport_end(&channel->transport);
    /* A client that is still sending would get a reset, and might never read our last words. */
    if (channel->is_ending) {
        (void)event_loop_watch(channel->loop, EPOLL_CTL_DEL, channel->transport.fd, 0, NULL);
        linger_close(&server_context->linger, channel->transport.fd);
    } else {
        system_close(channel->transport.fd);
    }
    body_clear(&channel->held, &server_context->body_budget);
    body_clear(&channel->unsent, &server_context->reply_budget);
    caller_log_out(&channel->caller);
    list_remove(&channel->siblings);
    list_remove(&channel->in_due);
    event_loop_count_closed(channel->loop);
    free(channel);
}

/* Writes what the socket takes, and returns the rest. */
static struct text write_some(struct channel *channel, struct text bytes)
{
    while (bytes.length > 0) {
        ssize_t count = transport_write(&channel->transport, bytes);
        if (count == TRANSPORT_BROKEN)
            hang_up(channel);
        if (count <= 0)
            break;
        bytes = text_after(bytes, (size_t)count);
        channel->wait_bytes += (size_t)count;
    }
    return bytes;
}

static void write_unsent(struct channel *channel)
{
    struct body *unsent = &channel->unsent;
    struct text rest = write_some(
        channel, text_after((struct text){unsent->bytes, unsent->length}, channel->sent));

    channel->sent = unsent->length - rest.length;
    if (rest.length > 0)
        return;
    body_clear(unsent, &channel->loop->server_context->reply_budget);
    channel->sent = 0;
    channel->has_new_wait = true;
}

/* A client with no token gets no share of the budget, which those with one depend on. */
static void keep_unsent(struct channel *channel, struct text bytes)
{
    struct body *unsent = &channel->unsent;
    size_t most = caller_is_known(&channel->caller, channel->loop) ? CHANNEL_MAX_UNSENT_BYTES
                                                                   : BODY_FREE_BYTES;

    if (channel->sent > 0 && unsent->length + bytes.length > unsent->capacity) {
        unsent->length -= channel->sent;
        memmove(unsent->bytes, unsent->bytes + channel->sent, unsent->length);
        channel->sent = 0;
    }
    if (unsent->length + bytes.length > most)
        overload(channel, "they leave too many replies unread");
    else if (!body_append(unsent, bytes, most, &channel->loop->server_context->reply_budget))
        overload(channel, "unread replies fill --max-body-mib");
}

/* A paused or ending channel leaves the epoll set, which would report a hang-up without end. */
static void watch(struct channel *channel)
{
    bool writes = channel->unsent.length > 0 || transport_wants_to_write(&channel->transport);
    bool reads = !channel->is_paused && !channel->is_ending;
    uint32_t events = (reads ? EPOLLIN : 0) | (writes ? EPOLLOUT : 0);

    if (channel->is_ending && !writes)
        hang_up(channel);
    if (events == channel->events || channel->is_closed)
        return;
    int operation = channel->events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    if (!event_loop_watch(channel->loop, events == 0 ? EPOLL_CTL_DEL : operation,
                          channel->transport.fd, events, &channel->source))
        hang_up(channel);
    channel->events = events;
}

/* Serves what the channel holds, and so many new bytes, which lie just after the room for that. */
static void serve(struct channel *channel, size_t new_bytes)
{
    struct channel_frontend *frontend = channel->frontend;
    struct body_budget *budget = &channel->loop->server_context->body_budget;
    struct text input = {frontend->input, channel->held.length + new_bytes};
    struct buffer *out = &frontend->output;
    bool is_behind = channel->unsent.length > 0;
    bool was_idle = channel->held.length == 0 && !channel->owes_input;

    if (channel->held.length > 0) {
        memcpy(frontend->input, channel->held.bytes, channel->held.length);
        body_clear(&channel->held, budget);
    }
    buffer_reset(out);
    struct text rest = text_after(input, frontend->type->serve(channel, input, out));
    if (!is_behind && (was_idle || (rest.length < input.length && !channel->owes_input)))
        channel->has_new_wait = true;
    channel->wait_bytes += new_bytes;

    struct text unwritten = is_behind ? buffer_text(out) : write_some(channel, buffer_text(out));
    if (out->failed)
        overload(channel, "there is no memory for their replies");
    else if (rest.length > 0 && !channel->is_ending &&
             !body_append(&channel->held, rest, rest.length, budget))
        overload(channel, "their requests fill --max-body-mib");
    else if (unwritten.length > 0 && !channel->is_closed)
        keep_unsent(channel, unwritten);
}

static void read_input(struct channel *channel)
{
    assert(channel->held.length <= CHANNEL_MAX_REQUEST_BYTES);
    ssize_t count = transport_read(
        &channel->transport, channel->frontend->input + channel->held.length, CHANNEL_READ_BYTES);

    if (count > 0)
        serve(channel, (size_t)count);
    else if (count == 0 && channel->unsent.length > 0)
        channel->is_ending = true;
    else if (count != TRANSPORT_LATER)
        hang_up(channel);
}

static void on_ready(struct event_source *source)
{
    struct channel *channel = OWNER_OF(source, struct channel, source);

    if (channel->unsent.length > 0 && !channel->is_closed)
        write_unsent(channel);
    if (!channel->is_paused && !channel->is_ending && !channel->is_closed)
        read_input(channel);
    watch(channel);
}

enum quota_status channel_frontend_open(struct frontend *base, const struct channel_type *type,
                                        struct quota_error *err)
{
    struct channel_frontend *frontend = (struct channel_frontend *)base;

    frontend->type = type;
    list_init(&frontend->channels);
    list_init(&frontend->due);
    if (!buffer_reserve(&frontend->output, CHANNEL_READ_BYTES))
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    if (base->loop->server_context->options->tls_cert == NULL)
        return QUOTA_OK;
    int code = gnutls_priority_init(&frontend->tls_versions, TRANSPORT_TLS_VERSIONS, NULL);
    return code < 0 ? quota_fail(err, QUOTA_SYSTEM, "cannot set up TLS: %s", gnutls_strerror(code))
                    : QUOTA_OK;
}

void channel_frontend_adopt(struct frontend *base, int fd, bool is_unix)
{
    struct channel_frontend *frontend = (struct channel_frontend *)base;
    struct channel *channel = calloc(1, frontend->type->size);

    if (channel == NULL) {
        system_close(fd);
        event_loop_count_closed(base->loop);
        return;
    }
    *channel = (struct channel){.frontend = frontend,
                                .loop = base->loop,
                                .transport.fd = fd,
                                .source = {on_ready},
                                .has_new_wait = true};
    list_init(&channel->in_due);
    list_init(&channel->siblings);
    list_move_last(&frontend->channels, &channel->siblings);
    if (!is_unix)
        (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (!frontend->type->open(channel) ||
        (frontend->tls_versions != NULL && !is_unix &&
         !transport_start_tls(&channel->transport, &base->loop->server_context->certificate,
                              frontend->tls_versions, frontend->type->alpn)))
        hang_up(channel);
    else
        on_ready(&channel->source);
}

void channel_frontend_run(struct frontend *base)
{
    struct channel_frontend *frontend = (struct channel_frontend *)base;

    while (!list_is_empty(&frontend->due)) {
        struct channel *channel = OWNER_OF(list_pop_first(&frontend->due), struct channel, in_due);

        if (channel->is_closed) {
            destroy(channel);
        } else if (!channel->is_ending) {
            serve(channel, 0);
            watch(channel);
        }
    }
    base->has_work = false;
}

static bool is_overdue(struct channel *channel, int64_t now_ms)
{
    const struct channel_type *type = channel->frontend->type;
    bool owes_input = channel->owes_input || channel->transport.is_shaking_hands ||
                      (channel->held.length > 0 && !channel->is_paused);

    if (channel->has_new_wait) {
        channel->has_new_wait = false;
        channel->wait_bytes = 0;
        channel->waiting_since_ms = now_ms;
    }
    if (type->is_overdue != NULL && type->is_overdue(channel, now_ms))
        return true;
    return (owes_input || channel->unsent.length > 0) &&
           event_loop_is_overdue(channel->loop, now_ms - channel->waiting_since_ms,
                                 channel->wait_bytes);
}

void channel_frontend_review(struct frontend *base, int64_t now_ms)
{
    struct list *head = &((struct channel_frontend *)base)->channels;

    for (struct list *at = head->next; at != head; at = at->next) {
        struct channel *channel = OWNER_OF(at, struct channel, siblings);
        if (!channel->is_closed && is_overdue(channel, now_ms))
            cut_off(channel);
    }
}

bool channel_frontend_is_busy(const struct frontend *base, bool is_patient)
{
    const struct list *head = &((const struct channel_frontend *)base)->channels;

    for (struct list *at = head->next; is_patient && at != head; at = at->next) {
        const struct channel *each = OWNER_OF(at, struct channel, siblings);
        if (each->is_busy || each->held.length > 0 || each->unsent.length > 0)
            return true;
    }
    return false;
}

/* Each is served once more, so that a protocol which has a farewell can say it. */
void channel_frontend_close(struct frontend *base)
{
    struct channel_frontend *frontend = (struct channel_frontend *)base;

    for (struct list *at = frontend->channels.next, *next; at != &frontend->channels; at = next) {
        struct channel *channel = OWNER_OF(at, struct channel, siblings);
        next = at->next;
        if (!channel->is_closed && !channel->is_ending)
            serve(channel, 0);
        destroy(channel);
    }
    buffer_clear(&frontend->output);
    if (frontend->tls_versions != NULL)
        gnutls_priority_deinit(frontend->tls_versions);
}
