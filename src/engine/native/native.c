/* What all parts of the module use. */
#include "engine/native/native.h"

#include <stdarg.h>
#include <stdio.h>

#include "world/terrain.h"

void ml_native_raise(lua_State *L, const char *format, ...) {
    ml_error error;
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    lua_pushstring(L, error.message);
    lua_error(L);
    abort();
}

void ml_native_refuse_change(lua_State *L, const char *change) {
    ml_native_raise(L, "a query cannot change anything, and this would %s. Use a command", change);
}

/* What a designer did, to write one of the runtime's own entities. */
static const char *change_to_internal(const ml_kind *kind) {
    static const char *const changes[][2] = {{"$timer", "set or change a timer"},
                                             {"$letter", "send or change a letter"},
                                             {"$event", "emit an event"},
                                             {"$outbox", "emit an event"},
                                             {"$search", "give an order"}};
    for (size_t i = 0; i < ML_COUNT(changes); i++)
        if (!strcmp(kind->name, changes[i][0])) return changes[i][1];
    return "change the world";
}

void ml_native_refuse_write(lua_State *L, const ml_worker *worker, ml_subject subject,
                            uint32_t field) {
    const ml_kind *kind = &worker->world->kinds[subject.kind];
    if (kind->internal) ml_native_refuse_change(L, change_to_internal(kind));
    const char *name = kind->fields[field].name,
               *entity = lua_pushfstring(L, "%s %f", kind->name, (double)subject.id);
    if (field == ML_FIELD_X || field == ML_FIELD_PLAN)
        ml_native_refuse_change(L, lua_pushfstring(L, "move %s", entity));
    ml_native_refuse_change(L, *name == '$' ? lua_pushfstring(L, "change %s", entity)
                                            : lua_pushfstring(L, "set %s of %s", name, entity));
}

void ml_native_refuse_entity(lua_State *L, const char *verb, const ml_kind *kind) {
    ml_native_refuse_change(L, kind->internal
                                   ? change_to_internal(kind)
                                   : lua_pushfstring(L, "%s a \"%s\"", verb, kind->name));
}

ml_native_map ml_native_map_of(lua_State *L, ml_id instance) {
    const ml_script *script = ml_native_script(L);
    const ml_worker *worker = script->worker;
    const ml_space *space = worker ? worker->routing->main : &script->setup->route_maps->blank;
    if (instance && worker) {
        ml_value name = ml_txn_role(worker->txn, instance, ML_INSTANCE_MAP);
        space = name == ML_NIL ? NULL : ml_routing_space_on(worker->routing, instance, name);
    }
    if (!space) ml_native_raise(L, "instance %.0f no longer exists", (double)instance);
    return (ml_native_map){instance, space, space->source->map};
}

ml_tile ml_native_tile(const ml_map *map, ml_position at) {
    const double far = 1e8; /* off any map, and far from overflow */
    if (map->mesh)
        return (ml_tile){ml_mesh_face_at(map->mesh, (ml_mesh_point){at.x, at.y}, ML_MESH_SNAP), 0};
    return ml_position_tile(
        (ml_position){fmax(-far, fmin(at.x, far)), fmax(-far, fmin(at.y, far))});
}

uint8_t ml_native_terrain(lua_State *L, const ml_native_map *on, ml_tile tile) {
    const ml_worker *worker = ml_native_script(L)->worker;
    ml_value name = worker ? ml_txn_terrain(worker->txn, (ml_site){on->instance, tile}) : ML_NIL;
    return ml_named_map_terrain(on->space->source->named, tile, ml_name_key(name));
}

ml_slice ml_native_encode_up_to(lua_State *L, ml_worker *worker, int index, size_t max_bytes) {
    ml_error error;
    worker->scratch.size = 0;
    bool ok = ml_lua_encode(L, index, &worker->scratch, max_bytes, &error);
    ml_vm_charge(L, (int64_t)(ok ? worker->scratch.size : max_bytes) / ML_BYTES_AN_INSTRUCTION);
    if (!ok) ml_native_raise(L, "%s", error.message);
    return ml_buffer_slice(&worker->scratch);
}

typedef struct {
    lua_State *L;
    ml_worker *worker;
    int index;
    size_t key_bytes;
} request_table;

/* A request is charged by its size in the codec, so this measures each member that it gives. */
static ml_item request_member(void *context, const char *key, const char *inner) {
    request_table *table = context;
    lua_State *L = table->L;
    ml_item item = {.tag = ML_TAG_NIL};
    lua_getfield(L, table->index, key);
    if (inner) lua_getfield(L, -1, inner);
    if (ml_lua_to_item(L, -1, &item)) {
        if (!isfinite(item.number)) ml_native_encode(L, table->worker, table->index); /* raises */
        table->key_bytes += 2 + strlen(inner ? inner : key);
        ml_encode_item(&table->worker->scratch, &item);
    }
    lua_pop(L, inner ? 2 : 1);
    return item;
}

ml_finder *ml_native_route_request(lua_State *L, ml_worker *worker, int index) {
    enum { FRAME_BYTES = 16 }; /* the heads of three maps, and the keys "from" and "to" */
    request_table table = {L, worker, index, FRAME_BYTES};
    ml_error error;
    worker->scratch.size = 0;
    lua_getfield(L, index, "instance");
    const ml_space *space = ml_native_map_at(L, -1).space;
    lua_pop(L, 1);
    ml_routing_commit(worker->routing);
    bool ok = ml_finder_read_request(&worker->finder, worker->routing, space, request_member,
                                     &table, &error);
    ml_vm_charge(L, (int64_t)(table.key_bytes + worker->scratch.size) / ML_BYTES_AN_INSTRUCTION);
    if (!ok) ml_native_raise(L, "%s", error.message);
    worker->finder.query.budget = worker->rules->handler_route_work;
    return &worker->finder;
}
