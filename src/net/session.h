/* Sessions: the protocol, apart from sockets. This header has their state, and what works on one of
 * them. session_manager.h works on them all. */
#ifndef ML_NET_SESSION_H
#define ML_NET_SESSION_H
#include <pthread.h>

#include "base/token_bucket.h"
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
    ML_CLOSE_FINAL = 4000, /* the client must not connect again by itself */
} ml_close_code;

/** A session's connection. None of these may end the session before it returns. */
typedef struct {
    void (*send)(void *context, ml_slice message, bool binary);
    /** Closes the connection once what was sent has gone. */
    void (*close)(void *context, ml_close_code code);
    /** Whether the client has yet to take earlier messages. */
    bool (*behind)(void *context);
    /** Takes the connection from its thread with NULL, and then gives it to a manager's `owner`. */
    void (*move)(void *context, void *owner);
    void *context;
} ml_peer;

typedef struct ml_session_manager ml_session_manager;

typedef struct {
    /* A visit reads these, so they are together. */
    ml_session_manager *manager;
    ml_viewer *viewer; /* NULL until it has logged in */
    ml_peer peer;
    ml_buffer notices; /* that wait for its next visit, each sized, in the client's form */
    uint32_t held;     /* by its viewer, after the last update */
    uint32_t locality; /* its viewer's, as of the last sort */
    bool binary, logging_in, closed;
    bool postponed; /* its login is the first of `early`, until keys or earlier results come */
    bool urgent;    /* a result is about to go out */

    uint32_t awaited; /* its commands and admin requests that have no reply yet */
    uint32_t awaited_queries;
    uint64_t serial;
    size_t index; /* in the manager's list */
    ml_id player;
    int64_t opened_ms;
    ml_slice dismissal; /* the error that it is closed with after the notes being delivered */
    ml_buffer early;    /* frames that came while it was logging in, each sized */
    ml_token_bucket messages, commands, pulls, admin, logins, excess;
} ml_session;

/** An input that has been submitted, and has no reply yet. */
typedef struct {
    uint64_t session;    /* its serial */
    ml_session *arrives; /* the session itself, if it moves to another shard with the reply */
    uint16_t shard;      /* that takes the reply */
    uint16_t id_size;    /* 0 for a login or a logout */
    bool hides_faults;   /* the client may not read why a rule failed */
    ml_id logs_out;      /* the player, if it is a logout */
    bool is_query;
    uint8_t id[]; /* as the client gave it, encoded */
} ml_awaited;

typedef struct {
    ml_id player;
    uint64_t session; /* its serial */
} ml_logout;

/** See logouts.h. */
typedef struct {
    ML_VEC(ml_logout) waiting;
    size_t awaited;
    int64_t retry_at_ms;
} ml_logouts;

/** With this many waiting in all shards, logins are turned away. */
enum { ML_MAX_WAITING_LOGOUTS = 65536 };

/** Game time was `time` when the monotonic clock read `at_ms`, and runs at `rate` times that. */
typedef struct {
    ml_time time;
    int64_t at_ms;
    double rate;
} ml_game_clock_reading;

typedef struct {
    uint64_t commands, pulls, busy, bad_frames, objects_in_view;
} ml_session_stats;

/** What the managers of all shards have in common. Start it with ML_SHARED_SESSIONS. */
typedef struct {
    size_t shards;
    pthread_rwlock_t scene_lock; /* shard 0 alone changes the scene, so it reads with no lock */
    atomic_bool failed;          /* a change set did not apply, and the scene must not be read */
    pthread_mutex_t tickets_lock;
    ml_idmap tickets; /* to an ml_awaited */
    uint64_t next_ticket;
    atomic_size_t waiting_logouts;
} ml_shared_sessions;

#define ML_SHARED_SESSIONS(count)                                                                  \
    ((ml_shared_sessions){count, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,                \
                          .tickets_lock = PTHREAD_MUTEX_INITIALIZER,                               \
                          .next_ticket = ML_GATEWAY_FIRST_TICKET})

struct ml_session_manager {
    ml_gateway_options options;
    ml_shared_sessions *shared;
    uint16_t shard;
    void *owner; /* for ml_peer's `move` */
    const ml_scene *scene;
    uint64_t scenes;  /* how many it has had */
    unsigned reading; /* the depth of ML_READING_SCENE */
    ml_view_scratch *scratch;
    int64_t clock_ms; /* monotonic; the owner keeps it current */
    ml_game_clock_reading game_clock;

    ML_VEC(ml_session *) sessions;
    ML_VEC(int64_t) idle_until_ms; /* of each: till then a visit would do nothing, and is skipped */
    ml_idmap by_serial, by_player; /* to an ml_session */
    size_t next_visit;             /* in `sessions` */
    double visits_due;
    ML_VEC(size_t) nearly_due; /* those skipped by so little that they are not left for a round */
    int64_t sorted_ms;         /* when `sessions` was last put in order */
    ML_VEC(ml_session *) urgent;
    ml_logouts logouts;
    ml_session_stats stats;
    ml_buffer request, payload;   /* a client's message, and the input that it becomes */
    ml_buffer message, json;      /* a message for clients, and its JSON once one needs that */
    ml_buffer view_json;          /* that of a viewer's message, which may be sent meanwhile */
    ml_notice_index notice_index; /* of places in `sessions`; it may list too many */
    size_t index_room;            /* for viewers to be added again; at 0 it must be built anew */

    /* Sessions begin and log in on shard 0, so only its manager uses these. */
    uint64_t next_serial;
    ml_key_set token_keys, service_keys, support_keys;
};

static inline ml_session_manager *ml_begin_reading_scene(ml_session_manager *manager) {
    if (!manager->reading++ && manager->shard) pthread_rwlock_rdlock(&manager->shared->scene_lock);
    return manager;
}

static inline void ml_end_reading_scene(ml_session_manager **held) {
    ml_session_manager *manager = *held;
    if (!--manager->reading && manager->shard) pthread_rwlock_unlock(&manager->shared->scene_lock);
}

/** Keeps the scene still to the end of the scope, which must be short. Scopes may nest. */
#define ML_READING_SCENE(manager)                                                                  \
    __attribute__((cleanup(ml_end_reading_scene), unused)) ml_session_manager *scene_reader =      \
        ml_begin_reading_scene(manager)

static inline ml_time ml_game_time(ml_session_manager *manager) {
    ML_READING_SCENE(manager);
    double elapsed_ms = (double)(manager->clock_ms - manager->game_clock.at_ms);
    ml_time time = manager->game_clock.time + (ml_time)(elapsed_ms * manager->game_clock.rate);
    return ML_MAX(time, ml_scene_time(manager->scene));
}

/** Has its next visit made, even if its viewer is not due. */
static inline void ml_session_wake(const ml_session *session) {
    session->manager->idle_until_ms.items[session->index] = 0;
}

/* session.c */
/** Gives the input a ticket, and hands it to the gateway's owner. Takes over `awaited`, unless it
 *  returns false for busy. */
bool ml_submit_awaited(ml_session_manager *manager, ml_input *input, ml_awaited *awaited);
/** Names a session in the payload of a login or a logout. */
void ml_put_session(ml_builder *payload, const ml_session_manager *manager, uint64_t serial);
void ml_queue_logout(ml_session_manager *manager, ml_logout logout);
ml_session *ml_session_begin(ml_session_manager *manager, ml_peer peer);
void ml_session_end(ml_session *session);
/** These two move a session that is logging in, with its connection, to another shard. Each runs on
 *  the thread of the manager concerned. */
void ml_session_leave(ml_session *session);
void ml_session_arrive(ml_session *session, ml_session_manager *manager);
/** Call it when its camera or its place in the manager's list has changed. */
void ml_session_reindex(ml_session *session);
/** Closes it if the scene has failed. Call it while reading the scene. */
bool ml_session_check_scene(ml_session *session);
/** Updates its view, as ml_viewer_update does. */
void ml_session_sync(ml_session *session, bool urgent);
/** Makes it the player's session, or with 0 a spectator's, and sends the welcome. */
void ml_session_log_in(ml_session *session, ml_id player);
/** Closes the player's session, if there is one, for a newer login. */
void ml_session_replace(ml_session_manager *manager, ml_id player);
/** Closes it with an error from the rules, which is encoded. */
void ml_session_dismiss(ml_session *session, ml_slice error);
/** Tells the client why, and closes. */
void ml_session_close(ml_session *session, ml_close_code code, const char *reason, const char *why);
/** Ends a message, and sends it in the client's form. */
void ml_session_send(ml_session *session, const ml_builder *message);
/** Sends one message to many, writing its JSON once. Empty the manager's `json` first. */
void ml_session_send_shared(ml_session *session, ml_slice message);
/** The same, but it waits for the session's next visit or message, so as to share a write. */
void ml_session_add_notice(ml_session *session, ml_slice message);
void ml_session_send_notices(ml_session *session);
/** Answers a request with an error. */
void ml_session_refuse(ml_session *session, const ml_envelope *request, const char *reason,
                       const char *why);

/* protocol_ops.c */
/** Takes one whole frame, of either form. */
void ml_session_receive(ml_session *session, ml_slice frame);
/** Takes the frames that waited for a login, or behind one that was postponed. */
void ml_session_resume(ml_session *session);
/** The player whom the reply to a login names, or 0 if it failed. */
ml_id ml_login_player(ml_slice reply);
/** Takes the body of the ML_NOTE_REPLY to one of its inputs. */
void ml_session_take_reply(ml_session *session, const ml_awaited *awaited, ml_slice reply);
#endif
