/* Entities as Lua sees them. Reading a plain field, or writing a valid number, flag or ref, never
 * leaves C. The rest goes to lua/marchland/rules/kernel/fields.lua, which words the errors. */
#include <inttypes.h>

#include "base/utf8.h"
#include "engine/native/native.h"

enum { WRITE_INSTRUCTIONS = 4, SPAWN_INSTRUCTIONS = 20 };
/* A getter is a method, or a field's number plus ML_MAX_FIELDS times one of these. */
enum { GET_PLAIN, GET_REF, GET_X, GET_Y, GET_ID, GET_KIND };
enum { UP_SCRIPT = 1, UP_MEMBERS, UP_FALLBACK };

ml_subject ml_native_subject(lua_State *L, ml_worker *worker, int index) {
    ml_id id = ml_lua_to_entity(L, index);
    if (!id) ml_native_raise(L, "expected an entity, got %s", luaL_typename(L, index));
    ml_subject subject = {id, ml_txn_kind(worker->txn, id)};
    if (subject.kind == ML_NO_KIND) ml_native_raise(L, "entity %" PRIu64 " no longer exists", id);
    return subject;
}

static const ml_kind *kind_of(const ml_worker *worker, ml_subject subject) {
    return &worker->world->kinds[subject.kind];
}
static const ml_access *access_to(const ml_worker *worker, ml_subject subject, uint32_t field) {
    return &worker->script->access.items[subject.kind].items[field];
}

static _Noreturn void undeclared(lua_State *L, const ml_worker *worker, ml_subject subject,
                                 uint32_t field, const char *list) {
    const ml_field *column = &kind_of(worker, subject)->fields[field];
    ml_slice component = ml_codec_string(ml_codec_get(column->details, "component"));
    if (!component.size)
        ml_native_raise(L, "a system may change only components, and %s.%s is in none",
                        kind_of(worker, subject)->name, column->name);
    ml_native_raise(L, "the system must list \"%.*s\" in `%s` to use it so", (int)component.size,
                    component.data, list);
}

static void may_read(lua_State *L, const ml_worker *worker, ml_subject subject, uint32_t field) {
    const ml_system *system = worker->event->system;
    if (system && access_to(worker, subject, field)->component & ~(system->reads | system->writes))
        undeclared(L, worker, subject, field, "reads");
}

ml_value ml_native_read(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field) {
    may_read(L, worker, subject, field);
    return ml_txn_get(worker->txn, subject.id, field);
}

void ml_native_may_write(lua_State *L, const ml_worker *worker, ml_subject subject,
                         uint32_t field) {
    const ml_system *system = worker->event->system;
    if (!system) return;
    bool own = subject.id == worker->event->subject;
    if (!own && !ml_txn_spawned(worker->txn, subject.id))
        ml_native_raise(L, "a system may change only its own entity. Send the other a message");
    if (own && !(access_to(worker, subject, field)->component & system->writes))
        undeclared(L, worker, subject, field, "writes");
}

ml_value ml_native_value(lua_State *L, ml_worker *worker, int index) {
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return ML_NIL;
    case LUA_TBOOLEAN: return lua_toboolean(L, index) ? ML_TRUE : ML_FALSE;
    case LUA_TLIGHTUSERDATA: return ml_from_ref(ml_lua_to_entity(L, index));
    default:
        if (lua_type(L, index) == LUA_TNUMBER && isfinite(lua_tonumber(L, index)))
            return ml_from_number(lua_tonumber(L, index));
        return ml_value_decode(ml_native_encode(L, worker, index));
    }
}

static void push_value(lua_State *L, ml_value value) {
    if (ml_is_number(value)) {
        lua_pushnumber(L, ml_to_number(value));
    } else if (ml_is_ref(value)) {
        ml_lua_push_entity(L, ml_to_ref(value));
    } else if (ml_is_blob(value)) {
        ml_vm_charge(L, (int64_t)ml_to_blob(value)->size / ML_BYTES_AN_INSTRUCTION);
        ml_lua_decode(L, ml_value_bytes(value));
    } else if (value == ML_NIL) {
        lua_pushnil(L);
    } else {
        lua_pushboolean(L, value == ML_TRUE);
    }
}

static int push_field(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t getter) {
    uint32_t how = getter / ML_MAX_FIELDS, field = getter % ML_MAX_FIELDS;
    ml_position at;
    if (how <= GET_REF) {
        ml_value value = ml_native_read(L, worker, subject, field);
        push_value(L, how == GET_REF && ml_txn_kind(worker->txn, ml_to_ref(value)) == ML_NO_KIND
                          ? ML_NIL
                          : value);
    } else if (how == GET_ID) {
        lua_pushnumber(L, (double)subject.id);
    } else if (how == GET_KIND) {
        lua_pushstring(L, kind_of(worker, subject)->name);
    } else {
        may_read(L, worker, subject, ML_FIELD_X);
        if (ml_txn_position(worker->txn, subject.id, worker->event->time, &at))
            lua_pushnumber(L, how == GET_X ? at.x : at.y);
        else
            lua_pushnil(L);
    }
    return 1;
}

/* Pushes the member that argument 2 names, and returns its Lua type. */
static int push_member(lua_State *L, ml_subject subject) {
    if (subject.kind == ML_NO_KIND) return LUA_TNIL;
    lua_rawgeti(L, lua_upvalueindex(UP_MEMBERS), subject.kind + 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    return lua_type(L, -1);
}

static int fall_back(lua_State *L, int args) {
    lua_settop(L, args);
    lua_pushvalue(L, lua_upvalueindex(UP_FALLBACK));
    lua_insert(L, 1);
    lua_call(L, args, 1);
    return 1;
}

static ml_subject indexed_entity(lua_State *L, ml_worker *worker) {
    ml_id id = (uintptr_t)lua_touserdata(L, 1);
    return (ml_subject){id, ml_txn_kind(worker->txn, id)};
}

static int get_member(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = indexed_entity(L, worker);
    switch (push_member(L, subject)) {
    case LUA_TNUMBER: return push_field(L, worker, subject, (uint32_t)lua_tointeger(L, -1));
    case LUA_TFUNCTION: return 1;
    default: return fall_back(L, 2);
    }
}

static bool is_text(lua_State *L, int index) {
    enum { MAX_STRING_BYTES = 65536 };
    if (lua_type(L, index) != LUA_TSTRING) return false;
    ml_slice text = ml_lua_to_slice(L, index);
    return text.size <= MAX_STRING_BYTES && ml_utf8_valid(text);
}

static bool is_valid(lua_State *L, ml_worker *worker, const ml_access *access, int index) {
    int type = lua_type(L, index);
    if (access->check == ML_CHECK_NUMBER || access->check == ML_CHECK_INT) {
        double number = lua_tonumber(L, index);
        return type == LUA_TNUMBER && number >= access->min && number <= access->max &&
               (access->check == ML_CHECK_NUMBER || number == (double)(int64_t)number);
    }
    if (access->check == ML_CHECK_REF && type == LUA_TLIGHTUSERDATA) {
        int kind = ml_txn_kind(worker->txn, ml_lua_to_entity(L, index));
        return kind != ML_NO_KIND && (access->ref_kind == ML_NO_KIND || kind == access->ref_kind);
    }
    return access->check == ML_CHECK_NONE ||
           (access->check == ML_CHECK_STRING && is_text(L, index)) ||
           (access->check == ML_CHECK_BOOL && type == LUA_TBOOLEAN) ||
           (access->check == ML_CHECK_REF && type == LUA_TNIL);
}

static void check_queue(lua_State *L, const ml_worker *worker, ml_value timer_name) {
    const ml_handler *handler = ml_timer_handler(worker->rules, timer_name);
    if (handler->full && !worker->reporting)
        ml_native_raise(L, "%d timers are waiting for \"%.*s\", which is as many as may",
                        ML_MAX_WAITING_TIMERS, (int)handler->name.size, handler->name.data);
}

static void store(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field, int index) {
    ml_native_may_write(L, worker, subject, field);
    ml_vm_charge(L, WRITE_INSTRUCTIONS);
    ml_value value = ml_native_value(L, worker, index);
    ml_txn_set(worker->txn, subject.id, field, value);
    if (worker->rules->throttled.count && kind_of(worker, subject) == worker->world->timers &&
        (int)field == worker->world->timers->roles[ML_TIMER_NAME])
        check_queue(L, worker, value);
}

static int set_member(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = indexed_entity(L, worker);
    if (push_member(L, subject) != LUA_TNUMBER) return fall_back(L, 3);
    uint32_t field = (uint32_t)lua_tointeger(L, -1);
    if (!is_valid(L, worker, access_to(worker, subject, field), 3)) return fall_back(L, 3);
    store(L, worker, subject, field, 3);
    return 0;
}

static int describe_entity(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = indexed_entity(L, worker);
    const char *kind =
        subject.kind == ML_NO_KIND ? "removed entity" : kind_of(worker, subject)->name;
    lua_pushfstring(L, "%s %f", kind + (*kind == '$'), (double)subject.id);
    return 1;
}

static void set_metamethod(lua_State *L, const char *name, lua_CFunction function, int members) {
    lua_pushvalue(L, lua_upvalueindex(UP_SCRIPT));
    lua_pushvalue(L, members);
    lua_pushvalue(L, members + 1);
    lua_pushcclosure(L, function, 3);
    lua_setfield(L, -2, name);
}

static int bind(lua_State *L) {
    ml_lua_push_entity(L, 1);
    lua_newtable(L);
    set_metamethod(L, "__index", get_member, 1);
    set_metamethod(L, "__newindex", set_member, 3);
    set_metamethod(L, "__tostring", describe_entity, 1);
    lua_setmetatable(L, -2);
    return 0;
}

/* Of the type that is argument 6. */
static double read_bound(lua_State *L, const char *key, const char *exclusive, double otherwise,
                         double inwards) {
    lua_getfield(L, 6, key);
    lua_getfield(L, 6, exclusive);
    double limit = luaL_optnumber(L, -2, otherwise);
    return lua_toboolean(L, -1) ? nextafter(limit, inwards) : limit;
}

static int describe_field(lua_State *L) {
    static const char *const checks[] = {"lua", "number", "int",    "bool",
                                         "ref", "none",   "string", NULL};
    ml_script *script = ml_native_script(L);
    size_t kind = (size_t)luaL_checkinteger(L, 1), field = (size_t)luaL_checkinteger(L, 2);
    ml_access access = {.check = (ml_check_method)luaL_checkoption(L, 3, NULL, checks),
                        .ref_kind = (int)luaL_optinteger(L, 5, ML_NO_KIND)};
    if (!lua_isnoneornil(L, 4)) access.component = UINT64_C(1) << luaL_checkinteger(L, 4);
    double largest = access.check == ML_CHECK_INT ? 0x1p53 - 1 : 0x1p1023;
    access.min = fmax(-largest, read_bound(L, "min", "above", -largest, INFINITY));
    access.max = fmin(largest, read_bound(L, "max", "below", largest, -INFINITY));
    while (script->access.count <= kind) ML_PUSH(script->access, (ml_kind_access){0});
    ml_kind_access *fields = &script->access.items[kind];
    while (fields->count <= field) ML_PUSH(*fields, (ml_access){0});
    fields->items[field] = access;
    return 0;
}

static int getter(lua_State *L) {
    static const char *const names[] = {"plain", "ref", "x", "y", "id", "kind", NULL};
    lua_pushinteger(L, (lua_Integer)luaL_checkoption(L, 1, NULL, names) * ML_MAX_FIELDS);
    return 1;
}

static int kind(lua_State *L) {
    int number = ml_txn_kind(ml_native_worker(L)->txn, ml_lua_to_entity(L, 1));
    if (number == ML_NO_KIND)
        lua_pushnil(L);
    else
        lua_pushinteger(L, number);
    return 1;
}

static int entity(lua_State *L) {
    double id = lua_type(L, 1) == LUA_TNUMBER ? lua_tonumber(L, 1) : 0;
    /* LuaJIT has few slots for light userdata's high bits, so only an id in use may become one. */
    if (id >= 1 && id <= (double)ML_MAX_ID && id == floor(id) &&
        ml_txn_kind(ml_native_worker(L)->txn, (ml_id)id) != ML_NO_KIND)
        ml_lua_push_entity(L, (ml_id)id);
    else
        lua_pushnil(L);
    return 1;
}

static int id_of(lua_State *L) {
    lua_pushnumber(L, (double)ml_lua_to_entity(L, 1));
    return 1;
}

static int get(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    return push_field(L, worker, ml_native_subject(L, worker, 1), (uint32_t)lua_tointeger(L, 2));
}

static int set(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    store(L, worker, ml_native_subject(L, worker, 1), (uint32_t)lua_tointeger(L, 2), 3);
    return 0;
}

static int is_tally(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_access count =
        *access_to(worker, ml_native_subject(L, worker, 1), (uint32_t)lua_tointeger(L, 2));
    count.check = ML_CHECK_INT;
    count.min = fmax(count.min, 1 - 0x1p53);
    count.max = fmin(count.max, 0x1p53 - 1);
    bool valid = lua_istable(L, 3) && !lua_getmetatable(L, 3);
    for (lua_pushnil(L); valid && lua_next(L, 3); lua_pop(L, 1))
        valid = is_text(L, -2) && is_valid(L, worker, &count, -1);
    lua_pushboolean(L, valid);
    return 1;
}

static int holds(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_value stored =
        ml_native_read(L, worker, ml_native_subject(L, worker, 1), (uint32_t)lua_tointeger(L, 2));
    lua_pushboolean(L, ml_slice_equal(ml_value_bytes(stored), ml_native_encode(L, worker, 3)));
    return 1;
}

static int add(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    uint32_t field = (uint32_t)lua_tointeger(L, 2);
    const ml_access *access = access_to(worker, subject, field);
    double amount = lua_tonumber(L, 3);
    ml_native_may_write(L, worker, subject, field);
    ml_vm_charge(L, WRITE_INSTRUCTIONS);
    bool numeric = access->check == ML_CHECK_NUMBER ||
                   (access->check == ML_CHECK_INT && amount == floor(amount));
    lua_pushboolean(
        L, numeric && ml_txn_add(worker->txn, subject.id, field, amount, access->min, access->max));
    return 1;
}

static int spawn(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    uint32_t number = (uint32_t)lua_tointeger(L, 1);
    if (worker->event->system && !worker->world->kinds[number].internal)
        ml_native_raise(L, "a system may not spawn. Send a message, and spawn in its handler");
    bool is_record = ml_is_record_kind(worker->world, &worker->world->kinds[number]),
         limited = !worker->reporting && !worker->event->may_overfill;
    if (is_record && worker->records_full && limited)
        ml_native_raise(L, "the world holds too many letters, receipts and undelivered events");
    if (!is_record && worker->world_full && limited)
        ml_native_raise(L,
                        "the world is full: it has %zu entities and timers, which is "
                        "limits.entities in game.lua",
                        worker->rules->max_entities);
    if (&worker->world->kinds[number] == worker->world->instances && worker->instances_full)
        ml_native_raise(L, "%zu instances are open, which is limits.instances in game.lua",
                        worker->rules->max_instances);
    ml_vm_charge(L, SPAWN_INSTRUCTIONS);
    ml_id id = ml_txn_spawn(worker->txn, number);
    if (!id && worker->event->system)
        ml_native_raise(L, "one step of a system may start at most %u timers and messages",
                        worker->event->ids.count);
    if (!id) ml_native_raise(L, "the world has run out of ids");
    ml_lua_push_entity(L, id);
    return 1;
}

static int remove_entity(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    if (worker->event->system)
        ml_native_raise(
            L, "a system may not remove or cancel. Send a message, and do it in its handler");
    ml_vm_charge(L, SPAWN_INSTRUCTIONS);
    ml_txn_remove(worker->txn, subject.id);
    return 0;
}

static int mark_dirty(lua_State *L) {
    ml_worker *worker = ml_native_worker(L);
    ml_txn_mark_dirty(worker->txn, ml_native_subject(L, worker, 1).id);
    return 0;
}

const luaL_Reg ml_native_entities[] = {
    {"bind", bind},
    {"describe_field", describe_field},
    {"kind", kind},
    {"entity", entity},
    {"id", id_of},
    {"get", get},
    {"set", set},
    {"add", add},
    {"spawn", spawn},
    {"remove", remove_entity},
    {"mark_dirty", mark_dirty},
    {"holds", holds},
    {"is_tally", is_tally},
    {"getter", getter},
    {NULL, NULL},
};
