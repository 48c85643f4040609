/* The protocol's ops: a handler for each message that a client may send (docs/protocol.md). To add
 * a message, write its handler here and list it in OPS.
 *
 * A handler that fails describes the error, and the client is told. The error's code is the
 * reason of world/refusal.h, and "bad_request" if there is none. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/suggest.h"
#include "net/session.h"
#include "net/token.h"
#include "world/refusal.h"

static const ml_rate_limit MESSAGE_RATE = {500, 5000}, COMMAND_RATE = {200, 2000};
static const ml_rate_limit PULL_RATE = {1000, 2000}, ADMIN_RATE = {20, 100};
static const ml_rate_limit LOGIN_RATE = {1, 10}; /* by token, since a signature is slow to check */
enum { MAX_AWAITED = 2000, MAX_AWAITED_QUERIES = 1000 }; /* of one session */
/* Of frames that wait for a login. One that waits for keys has proved nothing, so it gets less. */
enum { MAX_EARLY_BYTES = 256 << 10, MAX_UNPROVEN_BYTES = 16 << 10 };

static bool refuse(ml_error *error, const char *reason, const char *why) {
    return ml_fail_as(error, reason, 0, "%s", why);
}

static bool spend(const ml_session *session, ml_token_bucket *bucket, ml_rate_limit limit,
                  double amount) {
    return ml_token_bucket_spend(bucket, limit, amount, session->manager->clock_ms);
}

/* Reads a member that must be short text. */
static bool read_name(ml_slice value, const char *key, ml_slice *name, ml_error *error) {
    *name = ml_codec_string(value);
    return ml_is_name(*name) ||
           ml_fail(error, "\"%s\" must be text of 1 to %d bytes", key, ML_MAX_NAME_BYTES);
}

static ml_builder begin_payload(ml_session *session) {
    session->manager->payload.size = 0;
    return ml_build_map(&session->manager->payload);
}

static uint32_t *count_of_awaited(ml_session *session, bool queries) {
    return queries ? &session->awaited_queries : &session->awaited;
}

/* Ends the payload, and hands the input to the gateway's owner. `id` is empty for a login. */
static bool submit(ml_session *session, const char *name, const ml_builder *payload, ml_slice id,
                   ml_error *error) {
    ml_session_manager *manager = session->manager;
    ml_builder_end(payload);
    ml_input input = {0, session->player, ml_slice_of(name), ml_buffer_slice(payload->out)};
    const ml_input_type *type = ml_input_type_of(input.name);
    ml_awaited *awaited = ml_realloc(NULL, 1, sizeof *awaited + id.size);
    *awaited = (ml_awaited){session->serial,
                            NULL,
                            manager->shard,
                            (uint16_t)id.size,
                            .hides_faults = !manager->options.dev && !type->for_host,
                            .is_query = type->is_query};
    if (id.size) memcpy(awaited->id, id.data, id.size);
    if (!ml_submit_awaited(manager, &input, awaited)) {
        free(awaited);
        return refuse(error, "overloaded", "the server is overloaded");
    }
    *count_of_awaited(session, type->is_query) += id.size > 0;
    return true;
}

/* Handlers */

/* Fills the login's payload, unless it sets `postponed`. */
static bool check_token(ml_session *session, ml_slice token, ml_builder *payload, ml_error *error) {
    const ml_gateway_options *options = &session->manager->options;
    ml_key_set *keys = &session->manager->token_keys;
    if (!keys->path)
        return refuse(error, "unauthorized", "this server was not started with --token-keys");
    if (!spend(session, &session->logins, LOGIN_RATE, 1))
        return refuse(error, "too_fast", "you are trying tokens too fast");
    ml_token_terms terms = {keys, options->token_issuer, options->token_audience,
                            options->token_account_claim, (double)time(NULL)};
    ml_token_verdict verdict = ml_token_verify(token, &terms, payload, error);
    if (verdict == ML_TOKEN_UNKNOWN_KEY) {
        ml_key_set_request_download(keys, session->manager->clock_ms);
        session->postponed = ml_key_set_downloading(keys);
        if (session->postponed) return true;
        /* The token may be good, and clients try again after "busy". */
        if (ml_key_set_issuer_failing(keys))
            return refuse(error, "issuer_down",
                          "the server cannot get the keys of the token's issuer");
    }
    return verdict == ML_TOKEN_GOOD ||
           refuse(error, !strcmp(error->code, "token_expired") ? error->code : "bad_token",
                  error->message);
}

static bool on_login(ml_session *session, const ml_envelope *request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "name", "token", "spectate", "encoding", NULL};
    ml_slice body = request->body, encoding = ml_codec_get(body, "encoding");
    if (!ml_message_check_keys(body, "a login", keys, error)) return false;
    ml_slice name = ml_codec_string(ml_codec_get(body, "name"));
    ml_slice token = ml_codec_string(ml_codec_get(body, "token"));
    bool spectate = ml_codec_true(ml_codec_get(body, "spectate"));
    bool binary = ml_slice_is(ml_codec_string(encoding), "binary");
    if (encoding.size && !binary && !ml_slice_is(ml_codec_string(encoding), "json"))
        return ml_fail(error, "\"encoding\" must be \"json\" or \"binary\"");
    if (ml_codec_get(body, "name").size && !ml_is_label(name, ML_MAX_NAME_BYTES))
        return ml_fail(error, "\"name\" must be text of 1 to %d bytes, with no control characters",
                       ML_MAX_NAME_BYTES);
    if ((name.size > 0) + (token.size > 0) + spectate != 1)
        return ml_fail(error, "a login needs exactly one of \"name\", \"token\" and \"spectate\"");
    if (session->player) return ml_fail(error, "you have already logged in");
    /* A spectator's results come to this shard, so they must be in before it moves to another. */
    session->postponed = session->awaited > 0 && !spectate;
    if (session->postponed) return true;

    const ml_gateway_options *options = &session->manager->options;
    ml_builder payload = begin_payload(session);
    if (token.size && !check_token(session, token, &payload, error)) return false;
    if (session->postponed) return true;
    if (spectate && !options->dev && !options->spectators)
        return refuse(error, "unauthorized", "this server was not started with --spectators");
    if (name.size && !options->dev)
        return refuse(error, "unauthorized", "login by name needs a server started with --dev");

    ml_session_send_notices(session); /* in the form that it had */
    session->binary = binary;
    if (spectate) {
        ml_session_log_in(session, 0);
        return true;
    }
    if (name.size) ml_put_string(&payload, "name", name);
    if (session->manager->shared->waiting_logouts >= ML_MAX_WAITING_LOGOUTS)
        return refuse(error, "overloaded", "the server is overloaded");
    ml_put_session(&payload, session->manager, session->serial);
    session->logging_in = submit(session, "login", &payload, (ml_slice){0}, error);
    return session->logging_in;
}

/* Some languages cannot tell an empty object from an empty list. */
static bool check_args(ml_slice args, ml_error *error) {
    ml_item head = ml_codec_head(args);
    return !args.size || head.tag == ML_TAG_MAP || (head.tag == ML_TAG_LIST && !head.count) ||
           ml_fail(error, "\"args\" must be an object");
}

/* Begins the payload of a command or a query. Its later keys must be put in order. */
static ml_builder begin_call(ml_session *session, ml_slice args) {
    ml_builder payload = begin_payload(session);
    payload.sorts = false;
    if (ml_codec_head(args).count)
        ml_put_encoded(&payload, "args", args);
    else
        ml_encode_map(ml_builder_key(&payload, "args"), 0);
    return payload;
}

static bool on_command(ml_session *session, const ml_envelope *request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "name", "args", "tick", NULL};
    enum { NAME = 2, ARGS, TICK };
    ml_slice members[ML_COUNT(keys)], name;
    if (!session->player) return refuse(error, "spectator", "a spectator cannot send commands");
    if (!ml_pick_members(request->body, keys, members))
        return ml_message_check_keys(request->body, "a command", keys, error);
    if (!request->id.size) return ml_fail(error, "a command needs an \"id\"");
    if (!read_name(members[NAME], "name", &name, error)) return false;
    ml_slice args = members[ARGS], tick = members[TICK];
    if (!check_args(args, error)) return false;
    if (tick.size && (ml_codec_head(tick).tag != ML_TAG_INT || ml_codec_number(tick, 0) < 0))
        return ml_fail(error, "\"tick\" must be a whole number, at least 0");
    if (session->awaited >= MAX_AWAITED || !spend(session, &session->commands, COMMAND_RATE, 1))
        return refuse(error, "too_fast", "you are sending commands too fast");

    ml_builder payload = begin_call(session, args);
    ml_put_encoded(&payload, "id", request->id);
    ml_put_string(&payload, "name", name);
    ml_put_encoded(&payload, "tick", tick);
    if (!submit(session, "command", &payload, request->id, error)) return false;
    session->manager->stats.commands++;
    return true;
}

/* With `follows`, the query waits for the commands that were sent before it. Its rate is limited
 * by player, in host/query_queue.c. */
static bool on_query(ml_session *session, const ml_envelope *request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "name", "args", NULL};
    enum { NAME = 2, ARGS };
    ml_slice members[ML_COUNT(keys)], name;
    if (!session->player) return refuse(error, "spectator", "a spectator cannot send queries");
    if (!ml_pick_members(request->body, keys, members))
        return ml_message_check_keys(request->body, "a query", keys, error);
    if (!request->id.size) return ml_fail(error, "a query needs an \"id\"");
    if (!read_name(members[NAME], "name", &name, error) || !check_args(members[ARGS], error))
        return false;
    if (session->awaited_queries >= MAX_AWAITED_QUERIES)
        return refuse(error, "too_fast", "you are sending queries too fast");

    ml_builder payload = begin_call(session, members[ARGS]);
    if (session->awaited) ml_put_bool(&payload, "follows", true);
    ml_put_string(&payload, "name", name);
    return submit(session, "query", &payload, request->id, error);
}

/* The host is told whether the token was right, and never gets the token. */
static bool on_admin(ml_session *session, const ml_envelope *request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "action", "args", "token", NULL};
    ml_slice body = request->body, action;
    if (!ml_message_check_keys(body, "an admin request", keys, error)) return false;
    if (!request->id.size) return ml_fail(error, "an admin request needs an \"id\"");
    if (!read_name(ml_codec_get(body, "action"), "action", &action, error)) return false;
    if (session->awaited >= MAX_AWAITED || !spend(session, &session->admin, ADMIN_RATE, 1))
        return refuse(error, "too_fast", "you are asking too fast");

    const char *secret = session->manager->options.admin_token;
    ml_slice token = ml_codec_string(ml_codec_get(body, "token"));
    bool is_operator = secret && token.size && ml_secret_equal(ml_slice_of(secret), token);
    if (!is_operator && (token.size || !session->manager->options.dev))
        return refuse(error, "unauthorized",
                      secret ? "that is not the admin token"
                             : "this server was not started with an admin token");
    ml_builder payload = begin_payload(session);
    ml_put_string(&payload, "action", action);
    ml_put_member(&payload, "args", body);
    ml_put_bool(&payload, "operator", is_operator);
    return submit(session, "admin", &payload, request->id, error);
}

static bool on_enable(ml_session *session, const ml_envelope *request, ml_error *error) {
    ML_READING_SCENE(session->manager);
    return !ml_session_check_scene(session) ||
           ml_viewer_enable(session->viewer, request->body, error);
}

static bool on_view(ml_session *session, const ml_envelope *request, ml_error *error) {
    ML_READING_SCENE(session->manager);
    if (!ml_session_check_scene(session)) return true;
    if (!ml_viewer_look(session->viewer, request->body, error)) return false;
    ml_session_reindex(session);
    return true;
}

static bool on_pull(ml_session *session, const ml_envelope *request, ml_error *error) {
    size_t items = ml_codec_head(ml_codec_get(request->body, "items")).count;
    if (!spend(session, &session->pulls, PULL_RATE, (double)ML_MIN(items, ML_MAX_PULL_ITEMS)))
        return refuse(error, "too_fast", "you are pulling too fast");
    session->manager->stats.pulls++;
    ML_READING_SCENE(session->manager);
    return !ml_session_check_scene(session) ||
           ml_viewer_pull(session->viewer, request->body, error);
}

static bool on_ping(ml_session *session, const ml_envelope *request, ml_error *error) {
    static const char *const keys[] = {"op", "id", NULL};
    if (!ml_message_check_keys(request->body, "a ping", keys, error)) return false;
    ml_builder message = ml_message_begin(&session->manager->message, "pong");
    ml_put_encoded(&message, "id", request->id);
    ml_put_number(&message, "time", (double)ml_game_time(session->manager));
    ml_put_number(&message, "rate", session->manager->game_clock.rate);
    ml_session_send(session, &message);
    return true;
}

static const struct {
    const char *name;
    bool (*handle)(ml_session *, const ml_envelope *, ml_error *);
    bool needs_login;
} OPS[] = {
    {"login", on_login, false},  {"command", on_command, true}, {"view", on_view, true},
    {"pull", on_pull, true},     {"ping", on_ping, false},      {"admin", on_admin, true},
    {"enable", on_enable, true}, {"query", on_query, true},
};

/* Receiving */

static bool dispatch(ml_session *session, const ml_envelope *request, ml_error *error) {
    const char *names[ML_COUNT(OPS)];
    for (size_t i = 0; i < ML_COUNT(OPS); i++) {
        names[i] = OPS[i].name;
        if (!ml_slice_is(request->op, names[i])) continue;
        if (OPS[i].needs_login && !session->viewer)
            return refuse(error, "not_logged_in", "log in first");
        return OPS[i].handle(session, request, error);
    }
    char op[32];
    snprintf(op, sizeof op, "%.*s", (int)request->op.size, (const char *)request->op.data);
    return ml_fail(error, "there is no op \"%s\".%s", op,
                   ml_suggest(op, names, ML_COUNT(OPS)).text);
}

static void postpone(ml_session *session, ml_slice login) {
    ml_buffer_sized(&session->early, login);
    ml_session_wake(session);
}

void ml_session_receive(ml_session *session, ml_slice frame) {
    if (session->closed) return;
    bool waiting = session->logging_in || session->postponed;
    size_t room = session->logging_in ? MAX_EARLY_BYTES : MAX_UNPROVEN_BYTES;
    if (waiting && session->early.size + frame.size < room) {
        ml_buffer_sized(&session->early, frame);
        return;
    }
    /* A large frame takes longer to read, so it counts as several. */
    double weight = 1 + floor((double)frame.size / 1024);
    bool allowed = !waiting && spend(session, &session->messages, MESSAGE_RATE, weight);
    if (!allowed && !spend(session, &session->excess, MESSAGE_RATE, weight)) {
        ml_session_close(session, ML_CLOSE_POLICY, "too_fast", "you kept sending too fast");
        return;
    }
    ml_error error;
    ml_envelope request;
    if (!ml_request_decode(frame, &session->manager->request, &request, &error))
        ml_session_refuse(session, &request, "bad_request", error.message);
    else if (!allowed)
        ml_session_refuse(session, &request, "too_fast", "you are sending messages too fast");
    else if (!dispatch(session, &request, &error))
        ml_session_refuse(session, &request, *error.code ? error.code : "bad_request",
                          error.message);
    else if (session->postponed)
        postpone(session, frame);
}

void ml_session_resume(ml_session *session) {
    ml_buffer early = session->early;
    session->early = (ml_buffer){0};
    session->logging_in = session->postponed = false;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&early)); ml_reader_more(&in);)
        ml_session_receive(session, ml_read_sized(&in));
    ml_buffer_free(&early);
}

/* Replies */

/* The reply to a request with an id is a `result`, and that to a failed login an `error`. */
static void send_reply(ml_session *session, const ml_awaited *awaited, ml_slice reply) {
    static const char *const keys[] = {"ok", "tick", "value", "error", NULL};
    enum { ERROR = 3 };
    ml_slice members[ML_COUNT(keys)];
    ml_pick_members(reply, keys, members);
    ml_builder message =
        ml_message_begin(&session->manager->message, awaited->id_size ? "result" : "error");
    ml_put_encoded(&message, "id", (ml_slice){awaited->id, awaited->id_size});
    for (size_t i = 0; awaited->id_size && i < ERROR; i++)
        ml_put_encoded(&message, keys[i], members[i]);
    /* A fault's text may quote any entity's fields. */
    ml_slice code = ml_codec_string(ml_codec_get(members[ERROR], "code"));
    if (awaited->hides_faults && ml_slice_is(code, "error"))
        ml_put_refusal(&message, "error", "a rule failed, and the server's log says why");
    else
        ml_put_encoded(&message, "error", members[ERROR]);
    ml_session_send(session, &message);
}

ml_id ml_login_player(ml_slice reply) {
    return (ml_id)ml_codec_number(ml_codec_get(ml_codec_get(reply, "value"), "player"), 0);
}

void ml_session_take_reply(ml_session *session, const ml_awaited *awaited, ml_slice reply) {
    if (awaited->id_size) {
        --*count_of_awaited(session, awaited->is_query);
        send_reply(session, awaited, reply);
        return;
    }
    ml_id player = ml_login_player(reply);
    if (player && !session->closed)
        ml_session_log_in(session, player);
    else
        send_reply(session, awaited, reply);
    ml_session_resume(session);
}
