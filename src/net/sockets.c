/* Listens, accepts, and hands each connection to libwebsockets. Accepting is done here so that the
 * limit on connections, and the reason why a port cannot be had, are ours to state. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "net/desk.h"

enum {
    ACCEPTS_AT_ONCE = 64,
    SPARE_DESCRIPTORS = 128,        /* for the store and the rest of the process */
    KERNEL_UNSENT_BYTES = 64 << 10, /* so that a slow client's backlog is not hidden in there */
    RECEIVE_BYTES = 1024,
    FAREWELL_MS = 1000,
};

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size) {
    (void)user;
    ml_link *link = wsi ? lws_get_opaque_user_data(wsi) : NULL;
    if (!link) return 0;
    link->sockets->hub->clock_ms = ml_monotonic_ms();
    switch (reason) {
    case LWS_CALLBACK_HTTP: return ml_http_request(link, in);
    case LWS_CALLBACK_HTTP_BODY: return ml_call_receive(link, (ml_slice){in, size});
    case LWS_CALLBACK_HTTP_BODY_COMPLETION: return ml_call_complete(link);
    case LWS_CALLBACK_HTTP_WRITEABLE: return ml_http_writable(link);
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE: return ml_http_confirm_upgrade(link, in);
    case LWS_CALLBACK_ESTABLISHED: ml_link_begin_session(link); return 0;
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_RAW_RX: ml_link_receive(link, (ml_slice){in, size}); return 0;
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_RAW_WRITEABLE: return ml_link_writable(link);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_RAW_CLOSE:
    case LWS_CALLBACK_WSI_DESTROY:
        lws_set_opaque_user_data(wsi, NULL);
        ml_link_free(link);
        return 0;
    default: return 0;
    }
}

static const struct lws_protocols protocols[] = {
    {.name = "marchland",
     .callback = on_event,
     .rx_buffer_size = RECEIVE_BYTES,
     .tx_packet_size = ML_MAX_BACKLOG_BYTES},
    {0},
};

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

static void turn_away(ml_listener *listener, int socket) {
    static const char answer[] = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 5\r\n"
                                 "Connection: close\r\n\r\nbusy\n";
    char request[2048]; /* closing with this unread would reset the connection */
    recv(socket, request, sizeof request, 0);
    if (!listener->tcp) send(socket, answer, sizeof answer - 1, MSG_NOSIGNAL);
    listener->sockets->hub->totals.busy++;
    close(socket);
}

static void adopt(ml_listener *listener, int socket) {
    ml_sockets *sockets = listener->sockets;
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, KERNEL_UNSENT_BYTES);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    lws_adoption_type type = LWS_ADOPT_SOCKET | LWS_ADOPT_ALLOW_SSL;
    struct lws *wsi = lws_adopt_descriptor_vhost(
        sockets->vhost, listener->tcp ? type : type | LWS_ADOPT_HTTP,
        (lws_sock_file_fd_type){.sockfd = socket}, listener->tcp ? protocols[0].name : NULL, NULL);
    if (!wsi) return;
    ml_link *link = ML_NEW(ml_link);
    *link = (ml_link){sockets, wsi, sockets->links.count, .tcp = listener->tcp,
                      .deadline_ms = sockets->hub->clock_ms + ML_STALL_TIMEOUT_MS};
    ML_PUSH(sockets->links, link);
    sockets->facts.connections = sockets->links.count;
    lws_set_opaque_user_data(wsi, link);
    if (listener->tcp) ml_link_begin_session(link);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events) {
    (void)events;
    ml_listener *listener = watcher->data;
    listener->sockets->hub->clock_ms = ml_monotonic_ms();
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int socket = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        /* With no descriptors left it would spin, so it rests until the next sweep. */
        if (socket < 0 && (errno == EMFILE || errno == ENFILE)) ev_io_stop(loop, watcher);
        if (socket < 0) return;
        if (listener->sockets->links.count < listener->sockets->max_connections)
            adopt(listener, socket);
        else
            turn_away(listener, socket);
    }
}

static int bind_address(const struct addrinfo *address) {
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0) return -1;
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (!bind(listener, address->ai_addr, address->ai_addrlen) && !listen(listener, SOMAXCONN))
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static int port_of(int listener) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {0}};
    socklen_t size = sizeof address;
    getsockname(listener, &address.any, &size);
    return ntohs(address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

static bool listen_on(ml_sockets *sockets, bool tcp, int *port, ml_error *error) {
    const char *host = sockets->hub->options.host ? sockets->hub->options.host : "127.0.0.1";
    if (*port < 0 || *port > UINT16_MAX) return ml_fail(error, "%d is not a port", *port);
    char service[16];
    snprintf(service, sizeof service, "%d", *port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, service, &hints, &found);
    if (status) return ml_fail(error, "cannot listen on %s: %s", host, gai_strerror(status));
    int socket = -1;
    for (const struct addrinfo *each = found; each && socket < 0; each = each->ai_next)
        socket = bind_address(each);
    if (socket < 0) ml_fail(error, "cannot listen on %s:%d: %s", host, *port, strerror(errno));
    freeaddrinfo(found);
    if (socket < 0) return false;

    ml_listener *listener = &sockets->listeners[sockets->listener_count++];
    *listener = (ml_listener){.sockets = sockets, .tcp = tcp};
    ev_io_init(&listener->watcher, on_connection, socket, EV_READ);
    listener->watcher.data = listener;
    ev_io_start(sockets->loop, &listener->watcher);
    *port = port_of(socket);
    return true;
}

void ml_sockets_flush(ml_sockets *sockets) {
    for (size_t i = 0; i < sockets->queue.count; i++)
        if (sockets->queue.items[i]) ml_link_flush(sockets->queue.items[i]);
    sockets->queue.count = 0;
}

static void on_prepare(struct ev_loop *loop, ev_prepare *watcher, int events) {
    (void)loop, (void)events;
    ml_sockets_flush(watcher->data);
}

static void on_sweep(struct ev_loop *loop, ev_timer *watcher, int events) {
    (void)events;
    ml_sockets *sockets = watcher->data;
    int64_t now = ml_monotonic_ms();
    for (size_t i = sockets->links.count; i--;) {
        ml_link *link = sockets->links.items[i];
        if (!link->deadline_ms || link->deadline_ms > now) continue;
        sockets->facts.dropped += link->unsent > 0;
        ml_link_drop(link);
    }
    for (size_t i = 0; i < sockets->listener_count; i++)
        ev_io_start(loop, &sockets->listeners[i].watcher);
    ml_tls_refresh(&sockets->tls, sockets->context);
}

/* Returns how many connections the limit on open files leaves room for. */
static size_t make_room(size_t connections) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit)) return connections;
    rlim_t wanted = ML_MIN(connections + SPARE_DESCRIPTORS, limit.rlim_max);
    if (limit.rlim_cur < wanted &&
        !setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max}))
        limit.rlim_cur = wanted;
    return ML_MIN(connections, limit.rlim_cur - ML_MIN(limit.rlim_cur / 2, SPARE_DESCRIPTORS));
}

static bool start_library(ml_sockets *sockets, ml_error *error) {
    lws_set_log_level(0, NULL);
    void *loops[] = {sockets->loop};
    struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .foreign_loops = loops,
        .options = LWS_SERVER_OPTION_LIBEV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   LWS_SERVER_OPTION_SKIP_SERVER_CANONICAL_NAME,
        .max_http_header_data = 16 << 10, /* browsers send every cookie that localhost has */
        .gid = -1,
        .uid = -1,
    };
    if (!ml_tls_configure(&sockets->tls, &info, &sockets->hub->options, error)) return false;
    sockets->context = lws_create_context(&info);
    sockets->vhost = sockets->context ? lws_create_vhost(sockets->context, &info) : NULL;
    return sockets->vhost ||
           ml_fail(error,
                   "libwebsockets cannot run on libev; is libwebsockets-evlib-ev installed?");
}

static void copy_origins(ml_sockets *sockets, const char *const *origins) {
    for (; origins && *origins; origins++) {
        size_t length = strlen(*origins);
        length -= length && (*origins)[length - 1] == '/';
        ML_PUSH(sockets->origins, ml_copy(*origins, length));
    }
}

ml_sockets *ml_sockets_open(struct ev_loop *loop, ml_hub *hub, ml_error *error) {
    const ml_gateway_options *options = &hub->options;
    ml_sockets *sockets = ML_NEW(ml_sockets);
    sockets->loop = loop;
    sockets->hub = hub;
    sockets->facts.port = options->port;
    sockets->facts.tcp_port = options->tcp ? options->tcp_port : 0;
    sockets->max_connections =
        make_room(options->max_connections > 0 ? (size_t)options->max_connections
                                               : ML_GATEWAY_DEFAULT_CONNECTIONS);
    ev_prepare_init(&sockets->flusher, on_prepare);
    ev_timer_init(&sockets->sweeper, on_sweep, 1, 1);
    sockets->flusher.data = sockets->sweeper.data = sockets;
    if (!listen_on(sockets, false, &sockets->facts.port, error) ||
        (options->tcp && !listen_on(sockets, true, &sockets->facts.tcp_port, error)) ||
        !start_library(sockets, error)) {
        ml_sockets_close(sockets);
        return NULL;
    }
    copy_origins(sockets, options->origins);
    sockets->desk = ml_desk_open(sockets);
    sockets->pages = ml_pages_build(options->map);
    ev_prepare_start(loop, &sockets->flusher);
    ev_timer_start(loop, &sockets->sweeper);
    return sockets;
}

static void say_farewell(ml_sockets *sockets) {
    for (size_t i = sockets->links.count; i--;) {
        ml_link *link = sockets->links.items[i];
        if (link->session)
            ml_session_close(link->session, ML_CLOSE_SHUTDOWN, "shutdown",
                             "the server is stopping");
        else
            ml_link_drop(link);
    }
    sockets->sweeper.repeat = 0.05;
    ev_timer_again(sockets->loop, &sockets->sweeper);
    for (int64_t end = ml_monotonic_ms() + FAREWELL_MS;
         sockets->links.count && ml_monotonic_ms() < end;)
        ev_run(sockets->loop, EVRUN_ONCE);
    while (sockets->links.count) ml_link_drop(sockets->links.items[0]);
}

void ml_sockets_close(ml_sockets *sockets) {
    while (sockets->listener_count) {
        ev_io *watcher = &sockets->listeners[--sockets->listener_count].watcher;
        ev_io_stop(sockets->loop, watcher);
        close(watcher->fd);
    }
    say_farewell(sockets);
    ml_desk_close(sockets->desk);
    ev_timer_stop(sockets->loop, &sockets->sweeper);
    ev_prepare_stop(sockets->loop, &sockets->flusher);
    if (sockets->context) lws_context_destroy(sockets->context);
    for (size_t i = 0; i < sockets->origins.count; i++) free(sockets->origins.items[i]);
    free(sockets->origins.items);
    free(sockets->links.items);
    free(sockets->queue.items);
    ml_tls_free(&sockets->tls);
    ml_pages_free(&sockets->pages);
    free(sockets);
}

const ml_socket_facts *ml_sockets_facts(const ml_sockets *sockets) { return &sockets->facts; }
