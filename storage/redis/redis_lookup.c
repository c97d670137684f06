#include "storage/redis/redis_lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* The thread owns this and sends it back by value, so nobody has to wait for the thread to end. */
struct lookup {
    int fd, error;
    char host[REDIS_URL_PART_SIZE]; /* the name, and then its address */
};

/* A name with addresses of both kinds gets its IPv4 one, as it would from hiredis. */
static void *run(void *context)
{
    struct lookup lookup = *(struct lookup *)context;
    struct addrinfo *found = NULL;

    free(context);
    lookup.error =
        getaddrinfo(lookup.host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (lookup.error == 0) {
        const struct addrinfo *chosen = found;
        while (chosen->ai_family != AF_INET && chosen->ai_next != NULL)
            chosen = chosen->ai_next;
        if (chosen->ai_family != AF_INET)
            chosen = found;
        lookup.error = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, lookup.host,
                                   sizeof lookup.host, NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    (void)send(lookup.fd, &lookup, sizeof lookup, MSG_NOSIGNAL);
    (void)close(lookup.fd);
    return NULL;
}

int redis_lookup_start(const char *host)
{
    int ends[2];
    pthread_t thread;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (lookup != NULL) {
        lookup->fd = ends[1];
        text_copy(lookup->host, text_of(host));
        if (pthread_create(&thread, NULL, run, lookup) == 0) {
            (void)pthread_detach(thread);
            return ends[0];
        }
    }
    free(lookup);
    (void)close(ends[0]);
    (void)close(ends[1]);
    return -1;
}

bool redis_lookup_finish(int fd, char out[REDIS_URL_PART_SIZE])
{
    struct lookup lookup = {.error = EAI_SYSTEM};

    (void)recv(fd, &lookup, sizeof lookup, 0);
    (void)close(fd);
    (void)snprintf(out, REDIS_URL_PART_SIZE, "%s",
                   lookup.error == 0 ? lookup.host : gai_strerror(lookup.error));
    return lookup.error == 0;
}
