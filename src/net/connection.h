/* One accepted connection, and the set of them. Its protocol is HTTP, WebSocket or plain TCP, and
 * it calls that only through an ml_connection_protocol.
 *
 * What is sent gathers in the outbox and goes in one write at the next flush, since a write costs
 * more than all the rest that is done for a client in a tick. Code that runs for one connection may
 * close any other, so only the loop's own callbacks free one. */
#ifndef ML_NET_CONNECTION_H
#define ML_NET_CONNECTION_H
#include <ev.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include "net/http_reader.h"
#include "net/session.h"
#include "net/static_files.h"
#include "net/tls.h"

enum { ML_STALL_TIMEOUT_MS = 30000 };

typedef struct ml_connection ml_connection;
typedef struct ml_sockets ml_sockets;
typedef struct ml_service_http ml_service_http;
typedef struct ml_frame_reader ml_frame_reader;
typedef TAILQ_HEAD(ml_connection_list, ml_connection) ml_connection_list;

typedef struct {
    void (*open)(ml_connection *conn); /* once it has been accepted; may be NULL */
    void (*receive)(ml_connection *conn, ml_slice bytes);
    /** For HTTP alone: goes on with a file that is partly sent, or a pipelined request. */
    void (*resume)(ml_connection *conn);
    void (*release)(ml_connection *conn); /* before it is freed; may be NULL */
} ml_connection_protocol;

extern const ml_connection_protocol ml_http_protocol, ml_tcp_protocol, ml_websocket_protocol;

/** What a connection has proved, which decides who makes room for whom. */
typedef enum {
    ML_CLASS_ANONYMOUS,
    ML_CLASS_PENDING, /* it showed a good token or key, and awaits the answer */
    ML_CLASS_SPECTATOR,
    ML_CLASS_PLAYER,
    ML_CLASS_COUNT,
} ml_connection_class;

/** The connections that share a limit: those of the public ports, or those of the internal one. */
typedef struct {
    ml_connection_list by_class[ML_CLASS_COUNT]; /* each oldest first */
    size_t counts[ML_CLASS_COUNT], count;
} ml_connection_group;

struct ml_connection {
    /* Sending to a client reads these, so they are together. */
    ml_sockets *sockets;
    ml_buffer outbox;
    size_t sent;   /* of the outbox */
    size_t queued; /* its place in the queue for the next flush, from 1; or 0 */
    const ml_connection_protocol *protocol;
    ml_connection_class class;
    bool blocked; /* the kernel did not take the whole outbox */
    bool closing; /* once the outbox has gone */
    bool shut;    /* it has gone, and the client has yet to hang up */
    bool broken;  /* the next flush frees it */
    bool read_needs_write;
    ml_tls_stream *tls;
    int socket;
    uint32_t events; /* for which the poller watches it */
    ml_buffer inbox; /* the start of a message, or requests that await their turn */
    size_t buffered; /* its share of the total */

    ml_connection_group *group;
    size_t index; /* in the list of all connections */
    TAILQ_ENTRY(ml_connection) in_class, in_ready;
    ml_connection_list *ready; /* the list in which it awaits its turn, if any */
    int64_t deadline_ms;       /* when it is dropped; 0 for never */
    int64_t progress_ms;       /* while it is blocked, when the kernel last took anything */
    int quiet_seconds;         /* since anything was read */

    ml_session *session;     /* NULL while it speaks HTTP */
    ml_frame_reader *frames; /* while a WebSocket is in the middle of a message */
    struct {
        ml_http_reader *reader; /* from the first byte of a request until its response begins */
        ml_slice unsent;        /* what is left to send of a response */
        uint64_t ticket;        /* of the service call that awaits its answer */
        bool keep_alive, answered;
    } http;
};

typedef struct {
    ev_io watcher;
    ml_sockets *sockets;
    ml_connection_group *group;
    const ml_connection_protocol *protocol;
} ml_listener;

typedef struct {
    uint64_t buffered_bytes, bytes_sent, bytes_received, writes;
    uint64_t dropped; /* for not reading, or not answering pings */
} ml_socket_stats;

/** What the sockets of all shards count together, since one limit or one log covers them all. */
typedef struct {
    size_t shards;
    size_t max_clients; /* players and spectators */
    size_t reserve;     /* the room for other public connections */
    atomic_size_t players, moved /* the connections that are not shard 0's */, buffered_bytes;
    atomic_bool crowded;           /* half of the reserve is taken */
    atomic_size_t shed;            /* dropped because all buffers together were full */
    atomic_size_t refused;         /* for lack of room */
    atomic_size_t evicted;         /* to make room */
    atomic_size_t accept_failures; /* for lack of descriptors or memory */
} ml_socket_totals;

enum { ML_LOGGED_TOTALS = 4 };

/** One thread's connections. Shard 0's accept them and speak HTTP, and the others have only
 *  players, who move there when they log in. */
struct ml_sockets {
    struct ev_loop *loop;
    const ml_gateway_options *options;
    ml_session_manager *manager; /* NULL with only the internal port, as are the next two */
    ml_service_http *service;
    struct ml_frame_writer *frames;
    ml_frame_reader *spare_reader; /* or NULL */
    ML_VEC(ml_buffer) spare_outboxes;
    ml_tls tls;
    ml_listener listeners[3];
    size_t listener_count;
    int port, tcp_port;
    ml_connection_group public, internal;
    ml_socket_totals *totals; /* shard 0's `own_totals` */
    bool stopping;
    /* An epoll set of the connections. libev's own forgets a socket only at its next event, by when
     * another shard may have closed it. */
    ev_io poller;
    ML_VEC(struct epoll_event) events;
    ev_timer sweeper; /* for timeouts and pings */
    ev_check turns;   /* serves the ready lists, once in each pass of the loop */
    ML_VEC(ml_connection *) connections;
    ML_VEC(ml_connection *) queue; /* for the next flush; NULL where one has ended */
    ml_connection_list ready_trusted, ready_others;
    ML_VEC(char *) origins;
    ml_static_files files;
    struct ml_map_routes *maps; /* NULL with only the internal port */
    ml_socket_stats stats;
    ml_socket_totals own_totals;
    size_t logged[ML_LOGGED_TOTALS]; /* when the log last told of them */
    int64_t next_log_ms;
};

static inline bool ml_sockets_are_first(const ml_sockets *sockets) {
    return sockets->totals == &sockets->own_totals;
}

/** Takes over the socket. */
void ml_connection_open(const ml_listener *listener, int socket);
void ml_connection_free(ml_connection *conn);
/** Gives it a turn: a bounded amount of reading and answering. */
void ml_connection_serve(ml_connection *conn);
/** May free the connection. */
void ml_connection_flush(ml_connection *conn);

/** If all shards' buffers together pass their bound, drops those here that are furthest behind. */
void ml_connections_shed(ml_sockets *sockets);

/** Whether more may be added to the outbox. If so, call ml_connection_end_write after adding it. */
bool ml_connection_begin_write(ml_connection *conn);
void ml_connection_end_write(ml_connection *conn);
/** Those two, around adding the bytes. False if they were not added. */
bool ml_connection_write(ml_connection *conn, ml_slice bytes);
/** Closes once the outbox has gone. */
void ml_connection_finish(ml_connection *conn);

/** Gives it a session, which sends and closes with those functions of an ml_peer. */
void ml_connection_begin_session(ml_connection *conn, void (*send)(void *, ml_slice, bool),
                                 void (*close)(void *, ml_close_code));
/** Closes the session if a message of this size is too large. */
bool ml_connection_check_size(ml_connection *conn, uint64_t size);

/* websocket.c */
/** Answers a good opening handshake, switches the connection's protocol, and begins its session. */
void ml_websocket_accept(ml_connection *conn, const ml_http_request *request);
/** Call it once a second. It pings a client that is quiet, and closes one that stays so. */
void ml_websocket_keep_alive(ml_connection *conn);
/** Takes NULL. */
void ml_frame_reader_free(ml_frame_reader *reader);
#endif
