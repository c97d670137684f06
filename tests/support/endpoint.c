#include "tests/support/endpoint.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/wait.h"

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *without_scheme(const char *endpoint)
{
    const char *rest = after(endpoint, "http://");
    return rest != NULL ? rest : endpoint;
}

static int connect_to(const struct sockaddr *address, socklen_t size)
{
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -1;
    const struct timeval patience = {.tv_sec = WAIT_PATIENCE_MS / 1000};
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (address->sa_family != AF_UNIX)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(descriptor, address, size) == 0)
        return descriptor;
    int error = errno;
    close(descriptor);
    errno = error;
    return -1;
}

static int connect_unix(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        test_abort("too long for a Unix socket: %s", path);
    memcpy(address.sun_path, path, strlen(path));
    return connect_to((const struct sockaddr *)&address, sizeof address);
}

static int connect_tcp(const char *endpoint)
{
    char host[INET6_ADDRSTRLEN], port[6];
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if ((sscanf(endpoint, "[%45[^]]]:%5[0-9]", host, port) != 2 &&
         sscanf(endpoint, "%45[^:]:%5[0-9]", host, port) != 2) ||
        getaddrinfo(host, port, &hints, &found) != 0)
        test_abort("not a numeric HOST:PORT or unix:PATH: %s", endpoint);
    int descriptor = connect_to(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return descriptor;
}

int endpoint_connect(const char *endpoint)
{
    const char *path = after(without_scheme(endpoint), "unix:");
    return path != NULL ? connect_unix(path) : connect_tcp(without_scheme(endpoint));
}

bool endpoint_accepts(const char *endpoint)
{
    int descriptor = endpoint_connect(endpoint);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

const char *endpoint_host(const char *endpoint)
{
    endpoint = without_scheme(endpoint);
    return after(endpoint, "unix:") != NULL ? "localhost" : endpoint;
}

/* The socket stays bound, so that the kernel gives the port to no other test. It does not listen,
 * so a server that sets SO_REUSEADDR, as all of them do, can take the port again and again. */
int endpoint_reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(descriptor, (struct sockaddr *)&address, size) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&address, &size) != 0)
        test_abort("cannot find a free port: %s", strerror(errno));
    return ntohs(address.sin_port);
}
