#include "net/sockets.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "net/admission.h"
#include "net/framing.h"
#include "net/listen.h"
#include "net/map_routes.h"
#include "net/service_http.h"

enum {
    ACCEPTS_AT_ONCE = 64,
    KERNEL_UNSENT_BYTES = 64 << 10, /* so that a slow client's backlog is not hidden in there */
    LEAST_TURNS_MS = 5,             /* for a list of ready connections, in one pass of the loop */
    MOST_TURNS_MS = 1000,
    STOP_GRACE_MS = 1000,
    REQUEST_WHILE_STOPPING_MS = 200,
};

static int64_t update_clock(ml_sockets *sockets) {
    int64_t now = ml_monotonic_ms();
    if (sockets->manager) sockets->manager->clock_ms = now;
    return now;
}

/* Accepting */

static void turn_away(ml_listener *listener, int socket) {
    static const char answer[] = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 5\r\n"
                                 "Retry-After: 1\r\nConnection: close\r\n\r\nbusy\n";
    char request[2048]; /* closing with this unread would reset the connection */
    recv(socket, request, sizeof request, 0);
    if (listener->protocol == &ml_http_protocol && !listener->sockets->tls.context)
        send(socket, answer, sizeof answer - 1, MSG_NOSIGNAL);
    ml_admission_count_refusal(listener->sockets);
    close(socket);
}

/* Frees the connection that has been anonymous longest. False if there is none. */
static bool evict(ml_sockets *sockets, ml_connection_group *group) {
    ml_connection *oldest = TAILQ_FIRST(&group->by_class[ML_CLASS_ANONYMOUS]);
    if (!oldest) return false;
    sockets->totals->evicted += !oldest->closing;
    ml_connection_free(oldest);
    return true;
}

/* Frees a descriptor for the next pass. Failing that, the listener would spin, so it rests until
 * the next sweep. */
static void recover_descriptor(ml_listener *listener) {
    ml_sockets *sockets = listener->sockets;
    if (evict(sockets, &sockets->public) || evict(sockets, &sockets->internal)) return;
    sockets->totals->accept_failures++;
    ev_io_stop(sockets->loop, &listener->watcher);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events) {
    (void)loop, (void)events;
    ml_listener *listener = watcher->data;
    ml_connection_group *group = listener->group;
    update_clock(listener->sockets);
    /* A burst must not push its own first connections out before they have had a turn. */
    size_t most = ML_MIN(ml_admission_capacity(listener->sockets, group) / 16 + 1, ACCEPTS_AT_ONCE);
    for (size_t i = 0; i < most; i++) {
        int socket = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        /* After the first, such a failure does not mean that anyone is waiting. */
        if (socket < 0 && !i && ml_socket_lacks_resources(errno)) recover_descriptor(listener);
        if (socket < 0) return;
        if (ml_admission_is_full(listener->sockets, group) && !evict(listener->sockets, group)) {
            turn_away(listener, socket);
            continue;
        }
        ml_socket_set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        ml_socket_set(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, KERNEL_UNSENT_BYTES);
        ml_connection_open(listener, socket);
    }
}

static void add_listener(ml_sockets *sockets, int socket, ml_connection_group *group,
                         const ml_connection_protocol *protocol) {
    ml_listener *listener = &sockets->listeners[sockets->listener_count++];
    *listener = (ml_listener){.sockets = sockets, .group = group, .protocol = protocol};
    ev_io_init(&listener->watcher, on_connection, socket, EV_READ);
    listener->watcher.data = listener;
}

static bool listen_on(ml_sockets *sockets, const ml_connection_protocol *protocol, int wanted,
                      int *port, ml_error *error) {
    int socket;
    if (!ml_socket_listen(sockets->options->host, wanted, &socket, error)) return false;
    add_listener(sockets, socket, &sockets->public, protocol);
    *port = ml_socket_port(socket);
    return true;
}

static void start_listeners(ml_sockets *sockets) {
    for (size_t i = 0; i < sockets->listener_count; i++)
        ev_io_start(sockets->loop, &sockets->listeners[i].watcher);
}

/* The loop */

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events) {
    (void)loop, (void)events;
    ml_sockets *sockets = watcher->data;
    ML_RESERVE(sockets->events, sockets->connections.count + 1);
    int count = epoll_wait(watcher->fd, sockets->events.items, (int)sockets->events.capacity, 0);
    for (int i = 0; i < count; i++) {
        ml_connection *conn = sockets->events.items[i].data.ptr;
        if (conn->ready) continue;
        bool trusted = conn->class == ML_CLASS_PLAYER || conn->group == &sockets->internal;
        conn->ready = trusted ? &sockets->ready_trusted : &sockets->ready_others;
        TAILQ_INSERT_TAIL(conn->ready, conn, in_ready);
    }
}

/* Connections that are left keep their places, and their sockets keep the loop from sleeping. */
static void give_turns(ml_sockets *sockets, ml_connection_list *ready, double budget_ms) {
    if (TAILQ_EMPTY(ready)) return;
    int64_t end = update_clock(sockets) + (int64_t)ML_MIN(budget_ms, MOST_TURNS_MS);
    do {
        ml_connection *conn = TAILQ_FIRST(ready);
        TAILQ_REMOVE(ready, conn, in_ready);
        conn->ready = NULL;
        ml_connection_serve(conn);
    } while (!TAILQ_EMPTY(ready) && update_clock(sockets) < end);
}

/* Those that are not players have a list of their own, so their handshakes and floods do not hold
 * up players. The lists' time grows with what the pass has taken so far, or slow steps would starve
 * input. */
static void on_check(struct ev_loop *loop, ev_check *watcher, int events) {
    (void)events;
    ml_sockets *sockets = watcher->data;
    double pass_ms = ML_MAX((ev_time() - ev_now(loop)) * 1000, LEAST_TURNS_MS);
    give_turns(sockets, &sockets->ready_trusted, 4 * pass_ms);
    give_turns(sockets, &sockets->ready_others, pass_ms);
    ml_sockets_flush(sockets);
}

void ml_sockets_flush(ml_sockets *sockets) {
    for (size_t i = 0; i < sockets->queue.count; i++)
        if (sockets->queue.items[i]) ml_connection_flush(sockets->queue.items[i]);
    sockets->queue.count = 0;
}

/* Shard 0 cannot evict another's closing connections, so those go early enough to leave it room. */
void ml_sockets_keep_limits(ml_sockets *sockets) {
    ml_socket_totals *totals = sockets->totals;
    ml_connections_shed(sockets);
    if (ml_sockets_are_first(sockets)) {
        ml_admission_trim(sockets);
        size_t open = sockets->public.count + totals->moved;
        totals->crowded = open > totals->max_clients + totals->reserve / 2;
        return;
    }
    size_t share = totals->reserve / 2 / totals->shards;
    while (sockets->public.counts[ML_CLASS_ANONYMOUS] > share && totals->crowded)
        evict(sockets, &sockets->public);
}

static void on_sweep(struct ev_loop *loop, ev_timer *watcher, int events) {
    (void)loop, (void)events;
    ml_sockets *sockets = watcher->data;
    int64_t now = update_clock(sockets);
    for (size_t i = sockets->connections.count; i--;) {
        ml_connection *conn = sockets->connections.items[i];
        bool stalled = conn->blocked && now - conn->progress_ms >= ML_STALL_TIMEOUT_MS;
        if (stalled || (conn->deadline_ms && conn->deadline_ms <= now)) {
            sockets->stats.dropped += conn->blocked && !conn->broken;
            ml_connection_free(conn);
        } else if (conn->protocol == &ml_websocket_protocol) {
            ml_websocket_keep_alive(conn);
        }
    }
    if (!sockets->stopping) start_listeners(sockets);
    ml_tls_refresh(&sockets->tls);
    if (ml_sockets_are_first(sockets)) ml_admission_log(sockets, now);
}

/* Beginning and ending */

static void copy_origins(ml_sockets *sockets, const char *const *origins) {
    for (; origins && *origins; origins++) {
        size_t length = strlen(*origins);
        length -= length && (*origins)[length - 1] == '/';
        ML_PUSH(sockets->origins, ml_copy(*origins, length));
    }
}

static bool open_public_ports(ml_sockets *sockets, ml_error *error) {
    const ml_gateway_options *options = sockets->options;
    if (!listen_on(sockets, &ml_http_protocol, options->port, &sockets->port, error) ||
        (options->tcp &&
         !listen_on(sockets, &ml_tcp_protocol, options->tcp_port, &sockets->tcp_port, error)))
        return false;
    copy_origins(sockets, options->origins);
    sockets->service = ml_service_http_open(sockets);
    sockets->files = ml_static_files_build();
    sockets->maps = ml_map_routes_new(sockets);
    return true;
}

static ml_sockets *new_sockets(struct ev_loop *loop, const ml_gateway_options *options,
                               ml_session_manager *manager, ml_error *error) {
    int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0) return ML_FAIL_NULL(error, "cannot watch sockets: %s", strerror(errno));
    ml_sockets *sockets = ML_NEW(ml_sockets);
    *sockets = (ml_sockets){loop, options, manager, .frames = ml_frame_writer_new(NULL)};
    if (manager) manager->owner = sockets;
    TAILQ_INIT(&sockets->ready_trusted);
    TAILQ_INIT(&sockets->ready_others);
    for (int i = 0; i < ML_CLASS_COUNT; i++) {
        TAILQ_INIT(&sockets->public.by_class[i]);
        TAILQ_INIT(&sockets->internal.by_class[i]);
    }
    ev_check_init(&sockets->turns, on_check);
    ev_set_priority(&sockets->turns, EV_MINPRI); /* after all else in a pass of the loop */
    ev_init(&sockets->sweeper, on_sweep);
    ev_io_init(&sockets->poller, on_ready, poller, EV_READ);
    sockets->poller.data = sockets->turns.data = sockets->sweeper.data = sockets;
    return sockets;
}

ml_sockets *ml_sockets_open_beside(const ml_sockets *first, struct ev_loop *loop,
                                   ml_session_manager *manager, ml_error *error) {
    ml_sockets *sockets = new_sockets(loop, first->options, manager, error);
    if (sockets) sockets->totals = first->totals;
    return sockets;
}

ml_sockets *ml_sockets_open(struct ev_loop *loop, const ml_gateway_options *options,
                            ml_session_manager *manager, int internal_socket, ml_error *error) {
    ml_sockets *sockets = new_sockets(loop, options, manager, error);
    if (!sockets) return NULL;
    sockets->totals = &sockets->own_totals;
    sockets->totals->shards = manager ? manager->shared->shards : 1;
    ml_admission_open(sockets);
    if (internal_socket >= 0)
        add_listener(sockets, internal_socket, &sockets->internal, &ml_http_protocol);
    if (ml_tls_open(&sockets->tls, options->tls_cert, options->tls_key, error) &&
        (!manager || open_public_ports(sockets, error)))
        return sockets;
    ml_sockets_close(sockets);
    return NULL;
}

static void sweep_every(ml_sockets *sockets, double seconds) {
    sockets->sweeper.repeat = seconds;
    ev_timer_again(sockets->loop, &sockets->sweeper);
}

void ml_sockets_start(ml_sockets *sockets) {
    sockets->stopping = false;
    ml_tls_refresh(&sockets->tls);
    start_listeners(sockets);
    ev_io_start(sockets->loop, &sockets->poller);
    ev_check_start(sockets->loop, &sockets->turns);
    sweep_every(sockets, 1);
}

/* A request that is under way, or a new connection's first, is answered if it comes soon. */
static void begin_closing(ml_connection *conn, int64_t now) {
    if (conn->session)
        ml_session_close(conn->session, ML_CLOSE_SHUTDOWN, "shutdown", "the server is stopping");
    else if (conn->http.answered && !conn->http.reader && !conn->http.unsent.size)
        ml_connection_finish(conn);
    if (conn->shut || !conn->session) conn->deadline_ms = now + REQUEST_WHILE_STOPPING_MS;
}

/* The internal port's socket is not ours to close. */
static void close_listeners(ml_sockets *sockets) {
    for (size_t i = sockets->listener_count; i--;) {
        ml_listener *listener = &sockets->listeners[i];
        ev_io_stop(sockets->loop, &listener->watcher);
        if (listener->group == &sockets->internal) return; /* it was the first to be added */
        close(listener->watcher.fd);
        sockets->listener_count--;
    }
}

void ml_sockets_stop(ml_sockets *sockets) {
    sockets->stopping = true;
    close_listeners(sockets);
    ml_service_http_stop(sockets->service);
    int64_t now = update_clock(sockets);
    for (size_t i = 0; i < sockets->connections.count; i++)
        begin_closing(sockets->connections.items[i], now);
    ml_sockets_flush(sockets);
    sweep_every(sockets, 0.05);
    while (sockets->connections.count && ml_monotonic_ms() < now + STOP_GRACE_MS)
        ev_run(sockets->loop, EVRUN_ONCE);
    while (sockets->connections.count) ml_connection_free(sockets->connections.items[0]);
    if (ml_sockets_are_first(sockets)) ml_admission_log(sockets, sockets->next_log_ms);
    ev_timer_stop(sockets->loop, &sockets->sweeper);
    ev_io_stop(sockets->loop, &sockets->poller);
    ev_check_stop(sockets->loop, &sockets->turns);
}

void ml_sockets_close(ml_sockets *sockets) {
    close_listeners(sockets);
    ml_service_http_close(sockets->service);
    ml_frame_writer_free(sockets->frames);
    ml_frame_reader_free(sockets->spare_reader);
    while (sockets->spare_outboxes.count)
        free(sockets->spare_outboxes.items[--sockets->spare_outboxes.count].data);
    free(sockets->spare_outboxes.items);
    for (size_t i = 0; i < sockets->origins.count; i++) free(sockets->origins.items[i]);
    free(sockets->origins.items);
    free(sockets->connections.items);
    free(sockets->queue.items);
    free(sockets->events.items);
    close(sockets->poller.fd);
    ml_tls_free(&sockets->tls);
    ml_static_files_free(&sockets->files);
    ml_map_routes_free(sockets->maps);
    free(sockets);
}
