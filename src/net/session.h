/* Sessions: the protocol, apart from sockets. This header has their state, and what works on one of
 * them. session_manager.h works on them all. */
#ifndef ML_NET_SESSION_H
#define ML_NET_SESSION_H
#include "net/gateway.h"
#include "net/key_set.h"
#include "net/request.h"
#include "view/notice_index.h"

/** WebSocket's close codes. */
typedef enum {
    ML_CLOSE_SHUTDOWN = 1001,
    ML_CLOSE_PROTOCOL_ERROR = 1002,
    ML_CLOSE_POLICY = 1008,
    ML_CLOSE_TOO_LARGE = 1009,
    ML_CLOSE_TRY_AGAIN_LATER = 1013,
    ML_CLOSE_REPLACED = 4000,
} ml_close_code;

/** A session's connection. None of these may end the session before it returns. */
typedef struct {
    void (*send)(void *context, ml_slice message, bool binary);
    /** Closes the connection once what was sent has gone. */
    void (*close)(void *context, ml_close_code code);
    /** Whether the client has yet to take earlier messages. */
    bool (*behind)(void *context);
    void *context;
} ml_peer;

/** A rate limit's state. It counts what has been spent, so all zeros is a full bucket. */
typedef struct {
    double spent;
    int64_t at_ms;
} ml_token_bucket;

typedef struct ml_session_manager ml_session_manager;

typedef struct {
    ml_session_manager *manager;
    ml_peer peer;
    uint64_t serial;
    size_t index;      /* in the manager's list */
    uint32_t locality; /* its viewer's, as of the last sort */
    ml_id player;
    ml_viewer *viewer; /* NULL until it has logged in */
    bool binary, logging_in, closed;
    bool awaits_keys; /* its login is the first of `early`, until a download of keys ends */
    bool urgent;      /* a result is about to go out */
    int64_t opened_ms;
    uint32_t awaited; /* its commands and admin requests that have no reply yet */
    ml_buffer early;  /* frames that came while it was logging in, each sized */
    ml_token_bucket messages, commands, pulls, admin, logins, excess;
} ml_session;

/** An input that has been submitted, and has no reply yet. */
typedef struct {
    uint64_t session;  /* its serial */
    size_t id_size;    /* 0 for a login */
    bool hides_faults; /* the client may not read why a rule failed */
    uint8_t id[];      /* as the client gave it, encoded */
} ml_awaited;

/** Game time was `time` when the monotonic clock read `at_ms`, and runs at `rate` times that. */
typedef struct {
    ml_time time;
    int64_t at_ms;
    double rate;
} ml_game_clock_reading;

typedef struct {
    uint64_t commands, pulls, busy, bad_frames;
} ml_session_stats;

struct ml_session_manager {
    ml_gateway_options options;
    ml_scene *scene;
    uint64_t scenes; /* how many it has had */
    ml_view_scratch *scratch;
    int64_t clock_ms; /* monotonic; the owner keeps it current */
    ml_game_clock_reading game_clock;

    ML_VEC(ml_session *) sessions;
    ml_idmap by_serial, by_player; /* to an index in `sessions` */
    ml_idmap tickets;              /* to an ml_awaited */
    int64_t sorted_ms;             /* when `sessions` was last put in order */
    uint64_t next_serial, next_ticket;
    ml_key_set token_keys, service_keys;
    ml_session_stats stats;
    ml_buffer request, payload;   /* a client's message, and the input that it becomes */
    ml_buffer message, json;      /* a message for clients, and its JSON once one needs that */
    ml_notice_index notice_index; /* of places in `sessions` */
    bool indexed;                 /* in this step */
};

static inline ml_time ml_game_time(const ml_session_manager *manager) {
    double elapsed_ms = (double)(manager->clock_ms - manager->game_clock.at_ms);
    ml_time time = manager->game_clock.time + (ml_time)(elapsed_ms * manager->game_clock.rate);
    return ML_MAX(time, ml_scene_time(manager->scene));
}

/* session.c */
ml_session *ml_session_begin(ml_session_manager *manager, ml_peer peer);
void ml_session_end(ml_session *session);
/** Looks in `by_serial` or `by_player`. NULL if there is no such key. */
ml_session *ml_session_find(const ml_session_manager *manager, const ml_idmap *index, uint64_t key);
/** Puts it at that place in the manager's list. */
void ml_session_set_index(ml_session *session, size_t index);
/** Makes it the player's session, or with 0 a spectator's, and sends the welcome. */
void ml_session_log_in(ml_session *session, ml_id player);
/** Closes the player's session, if there is one, for a newer login. */
void ml_session_kick(ml_session_manager *manager, ml_id player);
/** Tells the client why, and closes. */
void ml_session_close(ml_session *session, ml_close_code code, const char *reason, const char *why);
/** Ends a message, and sends it in the client's form. */
void ml_session_send(ml_session *session, const ml_builder *message);
/** Sends one message to many, writing its JSON once. Empty the manager's `json` first. */
void ml_session_send_shared(ml_session *session, ml_slice message);
/** Answers a request with an error. */
void ml_session_refuse(ml_session *session, const ml_envelope *request, const char *code,
                       const char *why);

/* protocol_ops.c */
/** Takes one whole frame, of either form. */
void ml_session_receive(ml_session *session, ml_slice frame);
/** Takes the frames that waited for a login, or for a download of keys, which has ended. */
void ml_session_resume(ml_session *session);
/** Takes the body of the ML_NOTE_REPLY to one of its inputs. */
void ml_session_take_reply(ml_session *session, const ml_awaited *awaited, ml_slice reply);
#endif
