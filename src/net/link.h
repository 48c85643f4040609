/* One accepted connection, for sockets.c, link.c and http.c. It serves HTTP until it has a session.
 */
#ifndef ML_NET_LINK_H
#define ML_NET_LINK_H
#include <libwebsockets.h>

#include "net/pages.h"
#include "net/sockets.h"
#include "net/tls.h"

enum { ML_MAX_BACKLOG_BYTES = 4 << 20, ML_STALL_TIMEOUT_MS = 30000 };

typedef struct ml_desk ml_desk;
typedef struct ml_call ml_call;

typedef struct {
    ml_sockets *sockets;
    struct lws *wsi;
    size_t index; /* in the list of links */
    ml_session *session;
    bool tcp, overflowed, broken;
    bool queued;         /* for the next flush */
    int close_code;      /* once the outbox has gone; 0 to stay open */
    int64_t deadline_ms; /* when it is dropped, unless it gets on; 0 for never */
    ml_buffer inbox;     /* the start of a frame */
    ml_buffer outbox; /* whole frames after LWS_PRE spare bytes; or a page that was made for it */
    size_t unsent;    /* the size of the write that libwebsockets still holds part of */
    ml_slice body;    /* what is left of an HTTP response */
    ml_call *call;    /* if it came for the service desk */
} ml_link;

typedef struct {
    ev_io watcher;
    ml_sockets *sockets;
    bool tcp;
} ml_listener;

struct ml_sockets {
    struct ev_loop *loop;
    ml_hub *hub;
    struct lws_context *context;
    struct lws_vhost *vhost;
    ml_tls tls;
    ml_listener listeners[2];
    size_t listener_count, max_connections;
    ev_timer sweeper;
    ev_prepare flusher;
    ML_VEC(ml_link *) links;
    ML_VEC(ml_link *) queue; /* NULL where a link has ended */
    ML_VEC(char *) origins;
    ml_pages pages;
    ml_desk *desk;
    ml_socket_facts facts;
};

/* link.c. Those that return an int give what libwebsockets' callback should. */
void ml_link_begin_session(ml_link *link);
void ml_link_receive(ml_link *link, ml_slice bytes);
int ml_link_writable(ml_link *link);
/** May free the link. */
void ml_link_flush(ml_link *link);
/** Frees the link, by way of libwebsockets, so never call it from that link's own callback. */
void ml_link_drop(ml_link *link);
void ml_link_free(ml_link *link);

/* http.c */
int ml_http_request(ml_link *link, const char *path);
int ml_http_writable(ml_link *link);
/** Answers with JSON, and closes. Each of `headers` ends in CRLF. */
int ml_http_conclude(ml_link *link, int status, const char *headers, ml_slice json);
int ml_http_confirm_upgrade(ml_link *link, const char *protocol);
#endif
