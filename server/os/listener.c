#include "server/os/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "server/os/system.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
/* The kernel cuts this down to net.core.somaxconn. */
#define BACKLOG 65535

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static void format_address(const struct address *address, const char *scheme,
                           char out[LISTENER_URL_SIZE])
{
    if (address->is_unix)
        (void)snprintf(out, LISTENER_URL_SIZE, "%s%s",
                       address_schemes[address->protocol].unix_socket, address->name);
    else
        (void)snprintf(out, LISTENER_URL_SIZE, strchr(address->name, ':') ? "%s[%s]:%u" : "%s%s:%u",
                       scheme, address->name, address->port);
}

/* A name with addresses of both kinds gets its IPv4 one, which every client tries. */
static enum quota_status resolve(const struct address *address, union endpoint *out,
                                 socklen_t *size, struct quota_error *err)
{
    if (address->is_unix) {
        out->local.sun_family = AF_UNIX;
        text_copy(out->local.sun_path, text_of(address->name));
        *size = sizeof out->local;
        return QUOTA_OK;
    }
    char port[8];
    struct addrinfo *found = NULL;
    (void)snprintf(port, sizeof port, "%u", address->port);
    int code =
        getaddrinfo(address->name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return quota_fail(err, QUOTA_SYSTEM, "%s", gai_strerror(code));

    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL)
        chosen = chosen->ai_next;
    memcpy(out, chosen->ai_addr, chosen->ai_addrlen);
    *size = chosen->ai_addrlen;
    freeaddrinfo(found);
    return QUOTA_OK;
}

static bool is_loopback(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET)
        return ntohl(endpoint->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return endpoint->any.sa_family == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
}

/* Removes the socket file of a server that died. Anything else at the path is left alone. */
static enum quota_status clear_stale_socket(const union endpoint *endpoint, struct quota_error *err)
{
    struct stat file;
    if (lstat(endpoint->local.sun_path, &file) != 0)
        return QUOTA_OK;
    if (!S_ISSOCK(file.st_mode))
        return quota_fail(err, QUOTA_CONFLICT, "a file that is not a socket has that path");

    int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (probe >= 0 && connect(probe, &endpoint->any, sizeof endpoint->local) != 0 &&
        errno == ECONNREFUSED)
        (void)unlink(endpoint->local.sun_path);
    system_close(probe);
    return QUOTA_OK;
}

static void set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

/* Connections inherit these. Idle ones have no timeout, so probes find the peers that vanished. */
static void tune_tcp(int fd, int family)
{
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
    if (family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
}

/* Who may connect is the operator's choice, so the umask that guards our data does not apply. */
static bool share_socket_file(const union endpoint *endpoint)
{
    return endpoint->any.sa_family != AF_UNIX ||
           chmod(endpoint->local.sun_path, ACCESSPERMS & ~system_inherited_umask()) == 0;
}

static enum quota_status bind_and_listen(union endpoint *endpoint, socklen_t size,
                                         struct listener *listener, struct quota_error *err)
{
    int family = endpoint->any.sa_family;
    int fd = socket(family, SOCKET_TYPE, 0);
    if (fd < 0)
        return system_fail(err, errno, "socket");
    if (family != AF_UNIX)
        tune_tcp(fd, family);
    if (bind(fd, &endpoint->any, size) != 0 || !share_socket_file(endpoint) ||
        listen(fd, BACKLOG) != 0 || getsockname(fd, &endpoint->any, &size) != 0) {
        int code = errno;
        system_close(fd);
        if (code == EADDRINUSE)
            return quota_fail(err, QUOTA_CONFLICT,
                              "the address is already in use: stop the other server, or choose "
                              "another with --listen");
        return system_fail(err, code, "bind");
    }
    if (family != AF_UNIX)
        listener->address.port =
            ntohs(family == AF_INET ? endpoint->v4.sin_port : endpoint->v6.sin6_port);
    listener->fd = fd;
    return QUOTA_OK;
}

enum quota_status listener_open(const struct address *address, bool only_local,
                                struct listener *out, struct quota_error *err)
{
    union endpoint endpoint = {.local = {0}};
    socklen_t size = 0;
    *out = (struct listener){.address = *address, .fd = -1};

    enum quota_status status = resolve(address, &endpoint, &size, err);
    out->is_loopback = status == QUOTA_OK && is_loopback(&endpoint);
    if (status == QUOTA_OK && only_local && !out->is_loopback)
        status = quota_fail(err, QUOTA_INVALID,
                            "it is not loopback, so anyone on the network could %s: "
                            "give --tokens FILE, or --insecure to accept that",
                            address->protocol == PROTOCOL_HTTP ? "change quotas"
                                                               : "spend any tenant's quota");
    if (status == QUOTA_OK && address->is_unix)
        status = clear_stale_socket(&endpoint, err);
    if (status == QUOTA_OK)
        status = bind_and_listen(&endpoint, size, out, err);
    if (status == QUOTA_OK)
        return status;

    char name[LISTENER_URL_SIZE];
    format_address(address, "", name);
    return quota_fail(err, status, "cannot listen on %s: %s", name, err->message);
}

void listener_close(struct listener *listener)
{
    if (listener->fd >= 0 && listener->address.is_unix)
        (void)unlink(listener->address.name);
    system_close(listener->fd);
    listener->fd = -1;
}

void listener_url(const struct listener *listener, bool has_tls, char out[LISTENER_URL_SIZE])
{
    const struct scheme *scheme = &address_schemes[listener->address.protocol];
    format_address(&listener->address, has_tls ? scheme->with_tls : scheme->plain, out);
}
