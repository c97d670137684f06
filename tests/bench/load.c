#include "tests/bench/load.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "tests/support/endpoint.h"
#include "tests/support/wait.h"

#define MAX_REPLY_BYTES 32768
#define MAX_EVENTS 64
/* Waking late from a rest would count against the server. */
#define WAKE_EARLY_MS 2

struct load {
    const struct protocol *protocol;
    char *extra;
    int64_t batch;
    char *bytes;    /* all the requests, end to end */
    size_t *starts; /* of each, and then the end of the last */
    size_t count, next;
};

struct connection {
    int socket;
    uint32_t calls;
    int64_t since_ns;            /* when its request was sent, or was due */
    struct histogram *latencies; /* for that request, or NULL */
    struct connection *next_idle;
    size_t filled;
    char input[MAX_REPLY_BYTES];
};

struct run {
    struct load *load;
    struct connection *connections, *idle, *last_idle;
    int connection_count, poller, in_flight;
    int64_t progress_ns;              /* when a request last left or a reply last came */
    int64_t checks_left, deadline_ns; /* a reply leads to another request until either is reached */
    struct tally tally;
};

struct pacer {
    struct run run;
    int64_t due_ns, interval_ns;
};

struct load *load_create(const struct workload *workload, const struct protocol *protocol,
                         size_t batch, const char *extra)
{
    struct load *load = test_allocated(malloc(sizeof *load));
    *load = (struct load){
        .protocol = protocol, .batch = (int64_t)batch, .count = workload->check_count / batch};
    load->extra = test_format("%s", extra);
    load->starts = test_allocated(calloc(load->count + 1, sizeof *load->starts));

    struct workload_check *checks = workload_checks(workload);
    size_t size;
    FILE *stream = test_allocated(open_memstream(&load->bytes, &size));
    for (size_t i = 0; i < load->count; i++) {
        protocol->write(stream, checks + i * batch, batch, extra);
        load->starts[i + 1] = (size_t)ftell(stream);
    }
    assert_int_equal(fclose(stream), 0);
    free(checks);
    return load;
}

void load_destroy(struct load *load)
{
    if (load == NULL)
        return;
    free(load->extra);
    free(load->bytes);
    free(load->starts);
    free(load);
}

static void send_next(struct run *run, int64_t since_ns, struct histogram *latencies)
{
    struct load *load = run->load;
    struct connection *connection = run->idle;
    size_t start = load->starts[load->next], length = load->starts[load->next + 1] - start;
    if (load->protocol->number != NULL)
        load->protocol->number(load->bytes + start, length, &connection->calls);
    if (send(connection->socket, load->bytes + start, length, MSG_NOSIGNAL) != (ssize_t)length)
        test_abort("cannot send a request: %s", strerror(errno));
    load->next = (load->next + 1) % load->count;
    connection->since_ns = since_ns;
    connection->latencies = latencies;
    run->idle = connection->next_idle;
    if (run->in_flight++ == 0)
        run->progress_ns = since_ns;
}

static void send_if_wanted(struct run *run, int64_t now_ns, struct histogram *latencies)
{
    if (run->checks_left <= 0 || now_ns >= run->deadline_ns)
        return;
    run->checks_left -= run->load->batch;
    send_next(run, now_ns, latencies);
}

/* Idle connections take turns, since the server cuts off one that never asks anything. */
static void set_idle(struct run *run, struct connection *connection)
{
    connection->filled = 0;
    connection->next_idle = NULL;
    *(run->idle == NULL ? &run->idle : &run->last_idle->next_idle) = connection;
    run->last_idle = connection;
}

static void receive(struct run *run, struct connection *connection)
{
    ssize_t count = recv(connection->socket, connection->input + connection->filled,
                         sizeof connection->input - connection->filled, 0);
    if (count <= 0)
        test_abort("the server hung up, or sent a reply of over %d bytes", MAX_REPLY_BYTES);
    connection->filled += (size_t)count;

    struct text input = {connection->input, connection->filled};
    struct verdicts verdicts = {0};
    if (!run->load->protocol->read(input, &verdicts) ||
        (run->load->protocol->is_pipelined &&
         verdicts.admitted + verdicts.refused < run->load->batch))
        return;
    if (verdicts.admitted + verdicts.refused != run->load->batch)
        test_abort("not a verdict for each check:\n%.*s", (int)input.length, input.bytes);
    run->tally.verdicts.admitted += verdicts.admitted;
    run->tally.verdicts.refused += verdicts.refused;

    int64_t now_ns = wait_now_ns();
    if (connection->latencies != NULL)
        histogram_add(connection->latencies, now_ns - connection->since_ns);
    set_idle(run, connection);
    run->in_flight--;
    send_if_wanted(run, now_ns, connection->latencies);
}

/* It polls without sleeping, since waking it would be work for the server's core. */
static void poll_once(struct run *run)
{
    struct epoll_event events[MAX_EVENTS];
    int64_t began_ns = wait_now_ns();
    int count = epoll_wait(run->poller, events, MAX_EVENTS, 0);
    for (int i = 0; i < count; i++)
        receive(run, events[i].data.ptr);
    if (count > 0) {
        run->progress_ns = wait_now_ns();
        run->tally.load_busy_ns += run->progress_ns - began_ns;
    } else if (run->in_flight > 0 && began_ns - run->progress_ns > WAIT_PATIENCE_MS * NS_PER_MS) {
        test_abort("the server left %d requests unanswered", run->in_flight);
    }
}

static void drain(struct run *run)
{
    while (run->in_flight > 0)
        poll_once(run);
}

static struct run open_run(struct load *load, const char *endpoint, int connections)
{
    struct run run = {.load = load,
                      .connections =
                          test_allocated(calloc((size_t)connections, sizeof *run.connections)),
                      .connection_count = connections,
                      .poller = epoll_create1(EPOLL_CLOEXEC)};
    for (int i = 0; i < connections; i++) {
        struct connection *connection = &run.connections[i];
        connection->socket = endpoint_connect(endpoint);
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
        if (connection->socket < 0 ||
            epoll_ctl(run.poller, EPOLL_CTL_ADD, connection->socket, &event) != 0)
            test_abort("cannot connect to %s: %s", endpoint, strerror(errno));
        if (load->protocol->greet != NULL)
            load->protocol->greet(connection->socket, load->extra);
        set_idle(&run, connection);
    }
    return run;
}

static void close_run(struct run *run)
{
    for (int i = 0; i < run->connection_count; i++)
        close(run->connections[i].socket);
    close(run->poller);
    free(run->connections);
}

struct tally load_run(struct load *load, const char *endpoint, struct stretch stretch)
{
    struct histogram latencies = {0};
    struct run run = open_run(load, endpoint, stretch.connections);

    int64_t began_ns = wait_now_ns();
    run.checks_left = stretch.checks;
    run.deadline_ns = began_ns + stretch.ms * NS_PER_MS;
    for (int i = 0; i < stretch.connections; i++)
        send_if_wanted(&run, wait_now_ns(), &latencies);
    drain(&run);
    run.tally.elapsed_ns = wait_now_ns() - began_ns;
    run.tally.p99_ns = histogram_percentile(&latencies, 99);
    close_run(&run);
    return run.tally;
}

struct pacer *pacer_start(struct load *load, const char *endpoint, int connections,
                          int64_t requests_per_sec)
{
    struct pacer *pacer = test_allocated(malloc(sizeof *pacer));
    pacer->run = open_run(load, endpoint, connections);
    pacer->interval_ns = NS_PER_SEC / requests_per_sec;
    pacer->due_ns = wait_now_ns();
    return pacer;
}

void pacer_turn(struct pacer *pacer, struct histogram *latencies)
{
    struct run *run = &pacer->run;
    int64_t began_ns = wait_now_ns();
    for (int64_t now_ns = began_ns; pacer->due_ns <= now_ns; now_ns = wait_now_ns()) {
        if (now_ns - began_ns > WAIT_PATIENCE_MS * NS_PER_MS)
            test_abort("the server cannot keep up with the paced load");
        if (run->idle != NULL) {
            send_next(run, pacer->due_ns, latencies);
            pacer->due_ns += pacer->interval_ns;
        } else {
            poll_once(run);
        }
    }
    poll_once(run);
}

void pacer_rest(struct pacer *pacer, int64_t ms)
{
    pacer->due_ns += ms * NS_PER_MS;
    drain(&pacer->run);
    int64_t sleep_ms = (pacer->due_ns - wait_now_ns()) / NS_PER_MS - WAKE_EARLY_MS;
    if (sleep_ms > 0)
        wait_ms(sleep_ms);
}

struct verdicts pacer_stop(struct pacer *pacer)
{
    drain(&pacer->run);
    close_run(&pacer->run);
    struct verdicts verdicts = pacer->run.tally.verdicts;
    free(pacer);
    return verdicts;
}
