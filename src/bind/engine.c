/* `marchland.engine`: an engine for Lua outside the sandbox, on a clock that the caller turns.
 * Specs, `check` and `sim` run on it. lua/marchland/meta/engine.lua describes it. */
#include <math.h>

#include "bind/path/map.h"
#include "engine/query.h"
#include "engine/remote.h"
#include "map/pack.h"

#define CLASS "marchland.engine"
enum { MAX_BYTES = 128 << 20 };

typedef struct {
    ml_engine *engine;
    ml_tick *tick; /* the latest */
    ml_buffer scratch;
    lua_State *ticking; /* has the engine at index 1 */
    int remote_count;
    ml_buffer answers[ML_MAX_REMOTE_WORKERS];
} bound_engine;

static bound_engine *check_engine(lua_State *L) {
    bound_engine *self = luaL_checkudata(L, 1, CLASS);
    if (!self->engine) luaL_error(L, "the engine is closed");
    self->scratch.size = 0;
    return self;
}

static ml_slice check_encoded(lua_State *L, bound_engine *self, int index) {
    ml_error error;
    if (!ml_lua_encode(L, index, &self->scratch, MAX_BYTES, &error))
        luaL_error(L, "%s", error.message);
    return ml_buffer_slice(&self->scratch);
}

static int engine_close(lua_State *L) {
    bound_engine *self = luaL_checkudata(L, 1, CLASS);
    ml_engine_free(self->engine);
    ml_tick_release(self->tick);
    ml_buffer_free(&self->scratch);
    for (size_t i = 0; i < ML_MAX_REMOTE_WORKERS; i++) ml_buffer_free(&self->answers[i]);
    *self = (bound_engine){0};
    return 0;
}

static int engine_adopt(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_error error;
    ml_slice bundle = check_encoded(L, self, 2);
    return ml_lua_outcome(L, ml_engine_reload(self->engine, bundle, lua_toboolean(L, 3), &error),
                          &error);
}

static int engine_submit(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_input input = {
        .ticket = (uint64_t)ml_lua_check_whole(L, 2, "ticket", 0, ML_MAX_ID),
        .player = (ml_id)ml_lua_check_whole(L, 3, "player", 0, ML_MAX_ID),
        .name = ml_slice_of(luaL_checkstring(L, 4)),
        .payload = check_encoded(L, self, 5),
    };
    lua_pushboolean(L, ml_engine_submit(self->engine, &input));
    return 1;
}

static void push_notes(lua_State *L, ml_slice notes) {
    static const char *const types[] = {"reply",      "notice", "fault",   "log",
                                        "disconnect", "row",    "overload"};
    lua_newtable(L);
    ml_reader in = ml_reader_of(notes);
    ml_note note;
    for (int count = 1; ml_note_next(&in, &note); count++) {
        lua_createtable(L, 0, 3);
        ml_lua_set_text(L, "type",
                        (size_t)note.type < ML_COUNT(types) ? types[note.type] : "other");
        ml_lua_set_number(L, "to", (double)note.to);
        ml_lua_decode(L, note.body);
        lua_setfield(L, -2, "body");
        lua_rawseti(L, -2, count);
    }
}

static int engine_tick(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_time time =
        ml_lua_check_whole(L, 2, "time", ml_engine_world(self->engine)->time + 1, ML_MAX_ID);
    ml_tick_release(self->tick);
    self->ticking = L;
    self->tick = ml_engine_tick(self->engine, time, lua_toboolean(L, 3));
    if (!self->tick || lua_toboolean(L, 4)) return 0;
    push_notes(L, ml_buffer_slice(&self->tick->notes));
    return 1;
}

static int engine_changes(lua_State *L) {
    bound_engine *self = check_engine(L);
    if (!self->tick) return 0;
    ml_lua_push_slice(L, ml_buffer_slice(&self->tick->changes));
    ml_lua_push_slice(L, ml_buffer_slice(&self->tick->notes));
    return 2;
}

static int engine_next_due(lua_State *L) {
    const ml_engine *engine = check_engine(L)->engine;
    ml_time due =
        ml_engine_has_inputs(engine) ? ml_engine_world(engine)->time : ml_engine_next_due(engine);
    lua_pushnumber(L, due == ML_NEVER ? INFINITY : (double)due);
    return 1;
}

static int engine_status(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_engine_status(self->engine, &self->scratch);
    ml_lua_decode(L, ml_buffer_slice(&self->scratch));
    return 1;
}

static int engine_snapshot(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_world_snapshot(ml_engine_world(self->engine), &self->scratch);
    ml_lua_push_slice(L, ml_buffer_slice(&self->scratch));
    return 1;
}

/* The notes become the scratch buffer, so that they are freed even if this raises. */
static int return_notes(lua_State *L, bound_engine *self, ml_buffer notes) {
    ml_buffer_free(&self->scratch);
    self->scratch = notes;
    push_notes(L, ml_buffer_slice(&notes));
    return 1;
}

static int engine_peek(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_input input = {.name = ml_slice_of(luaL_checkstring(L, 2)),
                      .payload = check_encoded(L, self, 3)};
    ml_time time = ml_lua_check_whole(L, 4, "time", ml_engine_world(self->engine)->time, ML_MAX_ID);
    ml_buffer notes = {0};
    ml_engine_peek(self->engine, &input, time, &notes);
    return return_notes(L, self, notes);
}

static int engine_query(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_input query = {
        .ticket = (uint64_t)ml_lua_check_whole(L, 2, "ticket", 0, ML_MAX_ID),
        .player = (ml_id)ml_lua_check_whole(L, 3, "player", 0, ML_MAX_ID),
        .name = ml_slice_of("query"),
        .payload = check_encoded(L, self, 4),
    };
    ml_time time = ml_lua_check_whole(L, 5, "time", ml_engine_world(self->engine)->time, ML_MAX_ID);
    if (!ml_engine_is_readable(self->engine)) luaL_error(L, "run a tick after adopting rules");
    ml_buffer notes = {0};
    ml_engine_query(self->engine, &query, time, (ml_vm_interrupt){0}, &notes);
    return return_notes(L, self, notes);
}

static int count_remote(void *context, uint64_t sequence) {
    (void)sequence;
    return ((bound_engine *)context)->remote_count;
}

/* An error must not unwind through the tick, so it counts as no answer. */
static void ask_remote(void *context, int index, ml_slice request) {
    bound_engine *self = context;
    lua_State *L = self->ticking;
    lua_getfenv(L, 1);
    lua_getfield(L, -1, "ask");
    lua_pushinteger(L, index + 1);
    ml_lua_push_slice(L, request);
    ml_slice answer = lua_pcall(L, 2, 1, 0) ? (ml_slice){0} : ml_lua_to_slice(L, -1);
    self->answers[index].size = 0;
    ml_buffer_add(&self->answers[index], answer.data, answer.size);
    lua_pop(L, 2);
}

static bool collect_remote(void *context, int index, double wait_ms, ml_buffer *answer) {
    (void)wait_ms;
    const ml_buffer *held = &((bound_engine *)context)->answers[index];
    ml_buffer_add(answer, held->data, held->size);
    return held->size > 0;
}

static int engine_set_remote_workers(lua_State *L) {
    bound_engine *self = check_engine(L);
    self->remote_count = (int)ml_lua_check_whole(L, 2, "count", 0, ML_MAX_REMOTE_WORKERS);
    luaL_checktype(L, 3, LUA_TFUNCTION);
    lua_getfenv(L, 1);
    lua_pushvalue(L, 3);
    lua_setfield(L, -2, "ask");
    ml_engine_set_remote_workers(
        self->engine, &(ml_remote_workers){count_remote, ask_remote, collect_remote, self});
    return 0;
}

static int engine_follow(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_error error;
    return ml_lua_outcome(L, ml_engine_follow(self->engine, ml_lua_to_slice(L, 2), &error), &error);
}

static int engine_answer(lua_State *L) {
    bound_engine *self = check_engine(L);
    ml_error error;
    if (!ml_engine_answer(self->engine, ml_lua_to_slice(L, 2), &self->scratch, &error))
        return ml_lua_failure(L, error.message);
    ml_lua_push_slice(L, ml_buffer_slice(&self->scratch));
    return 1;
}

static const luaL_Reg methods[] = {
    {"adopt", engine_adopt},
    {"submit", engine_submit},
    {"tick", engine_tick},
    {"changes", engine_changes},
    {"next_due", engine_next_due},
    {"status", engine_status},
    {"snapshot", engine_snapshot},
    {"peek", engine_peek},
    {"query", engine_query},
    {"set_remote_workers", engine_set_remote_workers},
    {"follow", engine_follow},
    {"answer", engine_answer},
    {"close", engine_close},
    {"__gc", engine_close},
    {NULL, NULL},
};

static int engine_new(lua_State *L) {
    const ml_map *map = lua_isnil(L, 1) ? NULL : ml_lua_check_any_map(L, 1);
    lua_settop(L, 2);
    ml_engine_options options = {0};
    ML_READ_OPTIONS(L, 2, ML_OPTION("workers", options.workers, .high = ML_MAX_WORKERS),
                    ML_OPTION("watch_state", options.watch_state),
                    ML_OPTION("shuffle", options.shuffle, .high = INT32_MAX), {.key = "snapshot"},
                    {.key = "cache"});
    int snapshot = ml_lua_option(L, 2, "snapshot"), cache = ml_lua_option(L, 2, "cache");
    bound_engine *self = ml_lua_new_object(L, sizeof *self, CLASS, methods);
    lua_newtable(L); /* for `ask` */
    lua_setfenv(L, -2);
    options.cache = cache ? luaL_checkstring(L, cache) : NULL;
    ml_world *world = ml_world_new(ML_WORLD_FULL);
    ml_error error;
    if (snapshot && !ml_world_apply(world, ml_lua_to_slice(L, snapshot), &error)) {
        ml_world_free(world);
        return ml_lua_failure(L, error.message);
    }
    self->engine = ml_engine_new(world, map, &options);
    return 1;
}

static int engine_pack(lua_State *L) {
    const ml_map *map = ml_lua_check_any_map(L, 1);
    ml_buffer packed = {0};
    ml_map_pack(map, &packed);
    ml_lua_push_slice(L, ml_buffer_slice(&packed));
    ml_buffer_free(&packed);
    return 1;
}

int luaopen_marchland_engine(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", engine_new}, {"pack", engine_pack}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
