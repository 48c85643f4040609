/* `marchland.native`: all that the runtime's Lua can ask of the engine, described in
 * lua/marchland/meta/native.lua. Each function has its ml_native_state as upvalue, and every read
 * and write of the world goes through the worker's transaction. */
#ifndef ML_ENGINE_NATIVE_NATIVE_H
#define ML_ENGINE_NATIVE_NATIVE_H
#include "engine/worker.h"
#include "marshal/value.h"

enum { ML_BYTES_AN_INSTRUCTION = 8 };

typedef struct {
    ml_id id;
    int kind;
} ml_subject;

/** A table that the handler under way has read from a field, and may change in place. */
typedef struct {
    ml_id id; /* 0 once the field has been assigned to */
    uint32_t field;
    ml_value before; /* nil if the table began just as the field stores it */
    size_t removals; /* how many of `removed` it is known to be free of */
} ml_open_table;

/** What the module keeps for one Lua state, which owns it. */
typedef struct {
    ml_script *script;
    ml_idmap members;                    /* see members.h */
    int get, set, revive, where, reread; /* registry references to functions of kernel/fields.lua */

    ML_VEC(ml_open_table) open_tables;
    ml_idmap open_fields; /* entity and field -> 1 + an index in `open_tables` */
    int open_values;      /* a registry reference to a list: each one's table, and who read it */
    size_t flushed;       /* of `open_tables` */
    ml_idmap removed;     /* the ids of those that have gone since one of them was read */
} ml_native_state;

/** With no position: the sandbox adds the game's own line. */
_Noreturn void ml_native_raise(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline ml_native_state *ml_native_state_of(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(1));
}
static inline ml_script *ml_native_script(lua_State *L) { return ml_native_state_of(L)->script; }
static inline ml_worker *ml_native_worker_of(lua_State *L, const ml_native_state *state) {
    if (!state->script->worker)
        ml_native_raise(L, "there is no world while the rules load. Do this in a handler, such as "
                           "ml.on(\"world_created\", ...)");
    return state->script->worker;
}
static inline ml_worker *ml_native_worker(lua_State *L) {
    return ml_native_worker_of(L, ml_native_state_of(L));
}

static inline void ml_native_push_entity(lua_State *L, ml_id id) {
    if (id)
        ml_lua_push_entity(L, id);
    else
        lua_pushnil(L);
}
static inline ml_position ml_native_position(lua_State *L, int index) {
    return (ml_position){luaL_checknumber(L, index), luaL_checknumber(L, index + 1)};
}
static inline int ml_native_push_position(lua_State *L, ml_position at) {
    lua_pushnumber(L, at.x);
    lua_pushnumber(L, at.y);
    return 2;
}

/** The map that a place is on. */
typedef struct {
    ml_id instance;
    const ml_space *space; /* while the rules load, one with nothing in it */
    const ml_map *map;
} ml_native_map;

/** That of an instance, which must exist, or with 0 the main one. */
ml_native_map ml_native_map_of(lua_State *L, ml_id instance);
/** The same for an argument, which is an instance or nil. */
static inline ml_native_map ml_native_map_at(lua_State *L, int index) {
    return ml_native_map_of(L, ml_lua_to_entity(L, index));
}
/** The tile at a position, or on a navmesh the face. It may be off the map. */
ml_tile ml_native_tile(const ml_map *map, ml_position at);
/** The index of a tile's terrain, as the transaction sees it. */
uint8_t ml_native_terrain(lua_State *L, const ml_native_map *on, ml_tile tile);

/* These raise, for a query that has tried to change something. */
_Noreturn void ml_native_refuse_change(lua_State *L, const char *change);
_Noreturn void ml_native_refuse_write(lua_State *L, const ml_worker *worker, ml_subject subject,
                                      uint32_t field);
/** `verb` is "spawn" or "remove". */
_Noreturn void ml_native_refuse_entity(lua_State *L, const char *verb, const ml_kind *kind);

/* entities.c */
/** Raises unless the argument is an entity that exists. */
ml_subject ml_native_subject(lua_State *L, ml_worker *worker, int index);
/** These two raise if the event may not. */
ml_id ml_native_spawn(lua_State *L, ml_worker *worker, const ml_kind *kind);
void ml_native_remove(lua_State *L, ml_worker *worker, ml_id id);

/* fields.c */
/** Raises unless the system under way has declared the field's component. */
void ml_native_check_system(lua_State *L, const ml_worker *worker, ml_subject subject,
                            uint32_t field, bool writes);
static inline ml_value ml_native_read(lua_State *L, ml_worker *worker, ml_subject subject,
                                      uint32_t field) {
    if (worker->event->system) ml_native_check_system(L, worker, subject, field, false);
    return ml_txn_get(worker->txn, subject.id, field);
}
static inline void ml_native_may_write(lua_State *L, const ml_worker *worker, ml_subject subject,
                                       uint32_t field) {
    if (worker->read_only) ml_native_refuse_write(L, worker, subject, field);
    if (worker->event->system) ml_native_check_system(L, worker, subject, field, true);
}
/** False if it is not on a map. */
static inline bool ml_native_locate(lua_State *L, ml_worker *worker, ml_subject subject,
                                    ml_time time, ml_position *at) {
    if (worker->event->system) ml_native_check_system(L, worker, subject, ML_FIELD_X, false);
    return ml_txn_position(worker->txn, subject.id, time, at);
}
/** Whether C can tell that the value suits the field. If not, Lua must check it. */
bool ml_native_suits(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field,
                     int index);
void ml_native_store(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field,
                     int index);
/** The caller owns the value. */
ml_value ml_native_value(lua_State *L, ml_worker *worker, int index);
void ml_native_push_value(lua_State *L, ml_value value);
bool ml_native_is_text(lua_State *L, int index);

/* open_tables.c */
/** Pushes a field's table, which is the same one all through a handler. */
void ml_native_open_table(lua_State *L, ml_subject subject, uint32_t field, bool is_plain);
/** Stops watching a field's table, since the field has been assigned to. */
void ml_native_close_table(ml_native_state *state, ml_id id, uint32_t field);

/** In the worker's scratch buffer. */
ml_slice ml_native_encode_up_to(lua_State *L, ml_worker *worker, int index, size_t max_bytes);
static inline ml_slice ml_native_encode(lua_State *L, ml_worker *worker, int index) {
    return ml_native_encode_up_to(L, worker, index, ML_MAX_VALUE_BYTES);
}
/** Reads the table at `index` into the worker's finder, and returns that, ready to search. */
ml_finder *ml_native_route_request(lua_State *L, ml_worker *worker, int index);
/** Reads the arguments that `native.find` takes. */
void ml_native_query(lua_State *L, ml_worker *worker, ml_query *query);
/** The objects that some lines on a navmesh enter, in a userdata, which it pushes. */
const ml_mesh_crossing *ml_native_mesh_crossings(lua_State *L, const ml_map *map,
                                                 const ml_mesh_point *points, int32_t steps,
                                                 int32_t *count);

extern const luaL_Reg ml_native_entities[], ml_native_fields[], ml_native_members[],
    ml_native_open_tables[], ml_native_timers[], ml_native_tiles[], ml_native_gone[],
    ml_native_queries[], ml_native_plans[], ml_native_routes[], ml_native_maps[],
    ml_native_terrains[], ml_native_territory[], ml_native_free_tile[], ml_native_lookahead[],
    ml_native_avoidance[], ml_native_support[];
#endif
