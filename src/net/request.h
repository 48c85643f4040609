/* Reads and checks what a client sends. */
#ifndef ML_NET_REQUEST_H
#define ML_NET_REQUEST_H
#include "base/codec.h"
#include "marchland/error.h"

typedef struct {
    ml_slice body; /* the whole message, in the canonical codec */
    ml_slice op;   /* its text */
    ml_slice id;   /* encoded; empty if it has none */
} ml_envelope;

/** Reads a frame of either form; the envelope points into `storage`. Even on failure it has the op
 *  and the id if they can be made out, so that a command with a bad argument gets its result. */
bool ml_request_open(ml_slice frame, ml_buffer *storage, ml_envelope *envelope, ml_error *error);

/** Exactly one of the first three is set. */
typedef struct {
    ml_slice name, token;
    bool spectate, binary;
} ml_login;

bool ml_request_read_login(ml_slice body, ml_login *login, ml_error *error);
/** Replaces `payload` with the engine's input. */
bool ml_request_read_command(const ml_envelope *request, ml_buffer *payload, ml_error *error);

typedef struct {
    ml_slice action, token;
    ml_slice args; /* encoded, or empty */
} ml_admin_request;

bool ml_request_read_admin(const ml_envelope *request, ml_admin_request *out, ml_error *error);
/** Takes as long wherever the tokens differ. */
bool ml_request_has_token(const ml_admin_request *request, const char *token);
/** The payload that the host gets. It never holds the token. */
void ml_request_encode_admin(const ml_admin_request *request, bool is_operator, ml_buffer *payload);
#endif
