/* `marchland.server`: host/server.h for lua/marchland/host. Described in meta/server.lua. */
#include "bind/server.h"

#include "base/watched_loop.h"
#include "bind/background.h"
#include "bind/path/map.h"
#include "bind/peek.h"
#include "bind/store.h"
#include "host/process.h"
#include "map/index.h"

#define SERVER "marchland.Server"
enum { TASK_QUEUES = 16, BUNDLE_SLOTS = 3 };

typedef struct {
    ml_server *server; /* NULL once closed */
    ml_mailbox *mailbox;
    lua_State *L; /* inside `run`, whose second argument handles the messages */
    ml_background *queues[TASK_QUEUES]; /* each is made when it is first used */
    ml_buffer bundles[BUNDLE_SLOTS];    /* only other threads read and write their bytes */
} bound_server;

static bound_server *check_bound(lua_State *L) {
    bound_server *self = luaL_checkudata(L, 1, SERVER);
    if (!self->server) luaL_error(L, "the server is closed");
    return self;
}

static ml_server *check_server(lua_State *L) { return check_bound(L)->server; }

static ml_server *check_running(lua_State *L) {
    ml_server *server = check_server(L);
    if (!ml_server_engine(server)) luaL_error(L, "the server has no engine yet");
    return server;
}

ml_server *ml_lua_check_server(lua_State *L, int index) {
    const bound_server *self = luaL_checkudata(L, index, SERVER);
    luaL_argcheck(L, self->server && ml_server_engine(self->server), index, "it is not running");
    return self->server;
}

/* The loop */

static void on_message(void *context, const ml_host_message *message) {
    ml_lua_handle_message(((bound_server *)context)->L, message);
}

static void close_server(bound_server *self) {
    /* Tasks write to the data folder, so they end while it is still locked. */
    for (size_t i = 0; i < TASK_QUEUES; i++) ml_background_free(self->queues[i]);
    if (self->server) ml_server_free(self->server);
    self->server = NULL;
    for (size_t i = 0; i < BUNDLE_SLOTS; i++) ml_buffer_free(&self->bundles[i]);
    ml_process_route_signals(NULL);
    ml_mailbox_free(self->mailbox);
}

static int server_run(lua_State *L) {
    bound_server *self = check_bound(L);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    self->L = L;
    ml_run_watched_loop(self->mailbox->loop);
    ml_error error;
    bool ok = ml_server_drain(self->server, &error);
    close_server(self);
    return ml_lua_outcome(L, ok, &error);
}

static int server_stop(lua_State *L) {
    ev_break(check_bound(L)->mailbox->loop, EVBREAK_ALL);
    return 0;
}

static int server_set_alarm(lua_State *L) {
    ml_mailbox *mailbox = check_bound(L)->mailbox;
    ml_mailbox_set_timer(mailbox, &mailbox->alarm, luaL_checknumber(L, 2));
    return 0;
}

static ml_buffer *check_bundle_slot(lua_State *L, int index) {
    return &check_bound(L)->bundles[ml_lua_check_whole(L, index, "slot", 1, BUNDLE_SLOTS) - 1];
}

static int server_call(lua_State *L) {
    bound_server *self = check_bound(L);
    uint64_t ticket = ml_lua_check_id(L, 2, "ticket");
    ml_background **queue = &self->queues[ml_lua_check_whole(L, 3, "queue", 1, TASK_QUEUES) - 1];
    ml_buffer *slot = lua_isnoneornil(L, 5) ? NULL : check_bundle_slot(L, 5);
    if (!*queue) *queue = ml_background_new(L, self->mailbox);
    lua_pushboolean(L, ml_background_call(*queue, ticket, ml_lua_check_slice(L, 4), slot));
    return 1;
}

/* The engine and its rules */

static int server_start_engine(lua_State *L) {
    ml_server *server = check_server(L);
    luaL_argcheck(L, !ml_server_engine(server), 1, "it has an engine already");
    ml_engine_options options = {0};
    const ml_option read[] = {ML_OPTION("workers", options.workers, .high = ML_MAX_WORKERS),
                              ML_OPTION("dev", options.watch_state),
                              ML_OPTION("cache", options.cache)};
    ml_lua_get_options(L, 2, read, ML_COUNT(read));
    ml_server_start_engine(server, options);
    return 0;
}

static int server_prepare(lua_State *L) {
    ml_error error;
    bool ok = ml_server_prepare_rules(check_running(L), ml_buffer_slice(check_bundle_slot(L, 2)),
                                      lua_toboolean(L, 3), &error);
    return ml_lua_outcome(L, ok, &error);
}

static int server_load(lua_State *L) {
    ml_server_load_rules(check_running(L), ml_lua_check_id(L, 2, "ticket"));
    return 0;
}

static int server_adopt(lua_State *L) {
    ml_error error;
    return ml_lua_outcome(L, ml_server_adopt_rules(check_running(L), &error), &error);
}

static int server_rules_version(lua_State *L) {
    lua_pushnumber(L, (double)ml_server_world(check_server(L))->rules_version);
    return 1;
}

static int server_map_fingerprint(lua_State *L) {
    ml_lua_decode(
        L, ml_codec_get(ml_buffer_slice(&ml_server_world(check_server(L))->manifest), "map"));
    return 1;
}

static int server_set_pace(lua_State *L) {
    ml_server_set_pace(check_running(L), ml_lua_check_whole(L, 2, "tick_ms", 1, INT32_MAX),
                       lua_toboolean(L, 3));
    return 0;
}

static int server_set_speed(lua_State *L) {
    double speed = luaL_checknumber(L, 2);
    luaL_argcheck(L, speed >= 0, 2, "it must be at least 0");
    ml_server_set_speed(check_running(L), speed);
    return 0;
}

static int server_set_paused(lua_State *L) {
    ml_server_set_paused(check_running(L), lua_toboolean(L, 2));
    return 0;
}

static int server_step(lua_State *L) {
    lua_pushboolean(L, ml_server_step(check_running(L)));
    return 1;
}

static int server_submit(lua_State *L) {
    ml_input input = {ml_lua_check_id(L, 2, "ticket"), 0, ml_lua_check_slice(L, 3),
                      ml_lua_check_slice(L, 4)};
    lua_pushboolean(L, ml_server_submit(check_server(L), &input));
    return 1;
}

static int server_peek(lua_State *L) { return ml_lua_peek(L, ml_server_engine(check_running(L))); }

static int server_watch_kind(lua_State *L) {
    bool found = ml_server_watch_kind(check_running(L), luaL_checkstring(L, 2));
    luaL_argcheck(L, found, 2, "there is no such kind");
    return 0;
}

/* The store */

static int server_attach(lua_State *L) {
    ml_server_attach(check_server(L), (ml_table)ml_lua_check_name(L, 2, "table", ml_table_names),
                     ml_lua_check_id(L, 3, "key"), ml_lua_check_slice(L, 4));
    return 0;
}

static int server_continue_audit(lua_State *L) {
    ml_server_continue_audit(check_server(L), ml_lua_check_id(L, 2, "last"));
    return 0;
}

static int server_number_audit(lua_State *L) {
    lua_pushnumber(L, (double)ml_server_number_audit(check_server(L)));
    return 1;
}

static int server_compact(lua_State *L) {
    lua_pushboolean(
        L, ml_store_compact(ml_server_store(check_server(L)), (int64_t)luaL_checknumber(L, 2)));
    return 1;
}

/* Clients and operators */

static int server_listen(lua_State *L) {
    ml_server *server = check_running(L);
    ml_gateway_options options = ml_lua_check_gateway_options(L, 2);
    ml_error error;
    ml_gateway *gateway = ml_server_listen(server, options, &error);
    return gateway ? ml_lua_push_ports(L, gateway) : ml_lua_failure(L, error.message);
}

static int server_check_keys(lua_State *L) {
    ml_gateway_options options = ml_lua_check_gateway_options(L, 1);
    ml_error error;
    return ml_lua_outcome(L, ml_gateway_check_keys(&options, &error), &error);
}

static int server_send(lua_State *L) {
    lua_pushboolean(L, ml_server_send_admin(check_server(L), ml_lua_check_id(L, 2, "connection"),
                                            ml_lua_check_slice(L, 3), lua_toboolean(L, 4)));
    return 1;
}

static int server_reply(lua_State *L) {
    ml_server_reply_when_durable(check_server(L), (uint64_t)luaL_checknumber(L, 2),
                                 ml_lua_to_slice(L, 3));
    return 0;
}

static int server_respond(lua_State *L) {
    ml_gateway *gateway = ml_server_gateway(check_server(L));
    if (gateway)
        ml_gateway_respond(gateway, ml_lua_check_id(L, 2, "ticket"), (int)luaL_checkinteger(L, 3),
                           ml_lua_check_slice(L, 4));
    return 0;
}

static int server_set_metrics(lua_State *L) {
    ml_server_set_metrics(check_server(L), ml_lua_check_slice(L, 2));
    return 0;
}

/* Stats */

static int server_store_status(lua_State *L) {
    ml_store_status status;
    ml_store_get_status(ml_server_store(check_server(L)), &status);
    lua_newtable(L);
    ml_lua_set_number(L, "durable_sequence", (double)status.durable_sequence);
    ml_lua_set_number(L, "queued_ticks", (double)status.queued_ticks);
    ml_lua_set_number(L, "queued_bytes", (double)status.queued_bytes);
    ml_lua_set_number(L, "commits", (double)status.commits);
    ml_lua_set_number(L, "commit_seconds", status.commit_seconds);
    ml_lua_set_number(L, "written_bytes", (double)status.written_bytes);
    ml_lua_set_number(L, "write_failures", (double)status.write_failures);
    ml_lua_set_number(L, "checkpoints", (double)status.checkpoints);
    if (status.failing) ml_lua_set_text(L, "problem", status.problem.message);
    if (*status.checkpoint_problem.message)
        ml_lua_set_text(L, "checkpoint_problem", status.checkpoint_problem.message);
    if (status.refused) ml_lua_set_flag(L, "refused", true);
    if (status.compacting) ml_lua_set_flag(L, "compacting", true);
    if (status.compaction.bytes_before || *status.compaction.problem.message) {
        ml_lua_push_compaction(L, &status.compaction);
        lua_setfield(L, -2, "compaction");
    }
    if (status.database.deposed) ml_lua_set_flag(L, "deposed", true);
    if (status.database.projected_sequence)
        ml_lua_set_number(L, "documents_tick", (double)status.database.projected_sequence);
    if (*status.database.projection_problem.message)
        ml_lua_set_text(L, "documents_problem", status.database.projection_problem.message);
    return 1;
}

static int server_engine_stats(lua_State *L) {
    ml_buffer stats = {0};
    ml_engine_status(ml_server_engine(check_running(L)), &stats);
    return ml_lua_push_and_free(L, &stats);
}

static int server_tick_stats(lua_State *L) {
    ml_buffer stats = {0};
    ml_server_tick_stats(check_running(L), &stats);
    return ml_lua_push_and_free(L, &stats);
}

static int server_gateway_stats(lua_State *L) {
    ml_gateway *gateway = ml_server_gateway(check_server(L));
    ml_buffer stats = {0};
    if (gateway) ml_gateway_stats(gateway, &stats);
    return ml_lua_push_and_free(L, &stats);
}

static int server_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"adopt", server_adopt},
        {"attach", server_attach},
        {"call", server_call},
        {"compact", server_compact},
        {"continue_audit", server_continue_audit},
        {"engine_stats", server_engine_stats},
        {"gateway_stats", server_gateway_stats},
        {"listen", server_listen},
        {"load", server_load},
        {"map_fingerprint", server_map_fingerprint},
        {"number_audit", server_number_audit},
        {"peek", server_peek},
        {"prepare", server_prepare},
        {"reply", server_reply},
        {"respond", server_respond},
        {"rules_version", server_rules_version},
        {"run", server_run},
        {"send", server_send},
        {"set_alarm", server_set_alarm},
        {"set_metrics", server_set_metrics},
        {"set_pace", server_set_pace},
        {"set_paused", server_set_paused},
        {"set_speed", server_set_speed},
        {"start_engine", server_start_engine},
        {"step", server_step},
        {"stop", server_stop},
        {"store_status", server_store_status},
        {"submit", server_submit},
        {"tick_stats", server_tick_stats},
        {"watch_kind", server_watch_kind},
        {NULL, NULL},
    };
    ml_store_options options = ml_lua_check_store_options(L, 1);
    bound_server *self = ml_lua_new_object(L, sizeof *self, SERVER, methods);
    self->mailbox = ml_mailbox_new(on_message, self);
    ml_process_route_signals(self->mailbox);
    ml_error error;
    self->server = ml_server_open(self->mailbox, options, &error);
    if (self->server) return 1;
    close_server(self);
    return ml_lua_failure(L, error.message);
}

static int server_map_files(lua_State *L) {
    const struct ml_map_index *index = ml_lua_check_any_map(L, 1)->index;
    lua_newtable(L);
    for (size_t i = 0; i < index->files.count; i++) {
        lua_pushstring(L, index->files.items[i]);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

int luaopen_marchland_server(lua_State *L) {
    static const luaL_Reg functions[] = {{"check_keys", server_check_keys},
                                         {"map_files", server_map_files},
                                         {"open", server_open},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
