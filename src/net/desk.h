/* The service desk: takes `POST /service/NAME` from callers that hold a key, hands each call to the
 * gateway's owner, and holds the connection until the answer comes. */
#ifndef ML_NET_DESK_H
#define ML_NET_DESK_H
#include "net/link.h"

enum { ML_MAX_CALLS = 1024 /* awaiting an answer */, ML_MAX_KEY_BYTES = 255 };

ml_desk *ml_desk_open(ml_sockets *sockets);
void ml_desk_close(ml_desk *desk);
/** From any thread. */
void ml_desk_respond(ml_desk *desk, uint64_t ticket, int status, ml_slice json);

/* These give what libwebsockets' callback should. */
int ml_call_begin(ml_link *link, const char *name);
int ml_call_receive(ml_link *link, ml_slice bytes);
int ml_call_complete(ml_link *link);
int ml_call_writable(ml_link *link);
#endif
