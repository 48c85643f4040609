/* Brings connections to a hub, on a libev loop. libwebsockets stays behind this header. */
#ifndef ML_NET_SOCKETS_H
#define ML_NET_SOCKETS_H
#include <ev.h>

#include "net/hub.h"

typedef struct ml_sockets ml_sockets;

typedef struct {
    int port, tcp_port;
    uint64_t connections, bytes_sent, bytes_received, writes, dropped;
} ml_socket_facts;

/** Listens as the hub's options say. NULL on failure. */
ml_sockets *ml_sockets_open(struct ev_loop *loop, ml_hub *hub, ml_error *error);
/** Stops listening, tells every client, and gives them a moment to take what they were sent. */
void ml_sockets_close(ml_sockets *sockets);

/** Writes what sessions have sent, with one write to each client. */
void ml_sockets_flush(ml_sockets *sockets);
const ml_socket_facts *ml_sockets_facts(const ml_sockets *sockets);
#endif
