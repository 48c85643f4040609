/* The values of fields: what a handler may read and write, and the checks that C makes itself.
 * Any other value goes to lua/marchland/rules/kernel/fields.lua, which words the errors. */
#include "base/utf8.h"
#include "engine/native/native.h"

enum { WRITE_INSTRUCTIONS = 4 };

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

void ml_native_check_system(lua_State *L, const ml_worker *worker, ml_subject subject,
                            uint32_t field, bool writes) {
    const ml_system *system = worker->event->system;
    uint64_t component = access_to(worker, subject, field)->component;
    if (!writes) {
        if (component & ~(system->reads | system->writes))
            undeclared(L, worker, subject, field, "reads");
    } else if (subject.id == worker->event->subject) {
        if (!(component & system->writes)) undeclared(L, worker, subject, field, "writes");
    } else if (!ml_txn_spawned(worker->txn, subject.id)) {
        ml_native_raise(L, "a system may change only its own entity. Send the other a message");
    }
}

ml_value ml_native_value(lua_State *L, ml_worker *worker, int index) {
    double number = NAN;
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return ML_NIL;
    case LUA_TBOOLEAN: return lua_toboolean(L, index) ? ML_TRUE : ML_FALSE;
    case LUA_TLIGHTUSERDATA: {
        ml_id id = ml_tile_handle_resolve((uintptr_t)lua_touserdata(L, index));
        if (id <= ML_MAX_ID) return ml_from_ref(id);
        break; /* a tile that is not stored is its place */
    }
    case LUA_TNUMBER: number = lua_tonumber(L, index); break;
    default: break;
    }
    return isfinite(number) ? ml_from_number(number)
                            : ml_world_value(worker->world, ml_native_encode(L, worker, index));
}

void ml_native_push_value(lua_State *L, ml_value value) {
    if (ml_is_number(value)) {
        lua_pushnumber(L, ml_to_number(value));
    } else if (ml_is_ref(value)) {
        ml_lua_push_entity(L, ml_to_ref(value));
    } else if (ml_is_blob(value)) {
        ml_slice bytes = ml_value_bytes(value);
        if (bytes.size >= ML_BYTES_AN_INSTRUCTION)
            ml_vm_charge(L, (int64_t)bytes.size / ML_BYTES_AN_INSTRUCTION);
        ml_lua_decode(L, bytes);
    } else if (value == ML_NIL) {
        lua_pushnil(L);
    } else {
        lua_pushboolean(L, value == ML_TRUE);
    }
}

bool ml_native_is_text(lua_State *L, int index) {
    enum { MAX_STRING_BYTES = 65536 };
    ml_slice text = ml_lua_to_slice(L, index);
    return text.data && text.size <= MAX_STRING_BYTES && ml_utf8_valid(text);
}

static bool is_within(lua_State *L, const ml_access *access, int index) {
    if (lua_type(L, index) != LUA_TNUMBER) return false;
    double number = lua_tonumber(L, index);
    return number >= access->min && number <= access->max &&
           (access->check == ML_CHECK_NUMBER || number == (double)(int64_t)number);
}

static bool is_ref(lua_State *L, ml_worker *worker, const ml_access *access, int index) {
    int kind = ml_txn_kind(worker->txn, ml_lua_to_entity(L, index));
    if (kind == ML_NO_KIND) return lua_isnil(L, index);
    return access->ref_kind == ML_NO_KIND || kind == access->ref_kind;
}

static bool is_tally(lua_State *L, const ml_access *access, int index) {
    int top = lua_gettop(L);
    bool valid = lua_istable(L, index) && !lua_getmetatable(L, index);
    for (lua_pushnil(L); valid && lua_next(L, index); lua_pop(L, 1))
        valid = ml_native_is_text(L, -2) && is_within(L, access, -1);
    lua_settop(L, top);
    return valid;
}

bool ml_native_suits(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field,
                     int index) {
    const ml_access *access = access_to(worker, subject, field);
    switch (access->check) {
    case ML_CHECK_NONE: return true;
    case ML_CHECK_NUMBER:
    case ML_CHECK_INT: return is_within(L, access, index);
    case ML_CHECK_BOOL: return lua_isboolean(L, index);
    case ML_CHECK_REF: return is_ref(L, worker, access, index);
    case ML_CHECK_STRING: return ml_native_is_text(L, index);
    case ML_CHECK_TALLY: return is_tally(L, access, index);
    default: return false;
    }
}

static void check_queue(lua_State *L, const ml_worker *worker, ml_value timer_name) {
    const ml_handler *handler = ml_timer_handler(worker->rules, timer_name);
    if (handler->full && !worker->reporting)
        ml_native_raise(L, "%d timers are waiting for \"%.*s\", which is as many as may",
                        ML_MAX_WAITING_TIMERS, (int)handler->name.size, handler->name.data);
}

void ml_native_store(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field,
                     int index) {
    ml_native_may_write(L, worker, subject, field);
    ml_vm_charge(L, WRITE_INSTRUCTIONS);
    ml_value value = ml_native_value(L, worker, index);
    ml_txn_set(worker->txn, subject.id, field, value);
    if (worker->rules->throttled.count && kind_of(worker, subject) == worker->world->timers &&
        (int)field == worker->world->timers->roles[ML_TIMER_NAME])
        check_queue(L, worker, value);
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

/* The item has been checked. */
static int append(lua_State *L) {
    enum { ENTITY = 1, FIELD, ITEM, KEEP_LAST };
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, ENTITY);
    uint32_t field = (uint32_t)lua_tointeger(L, FIELD);
    size_t keep_last =
        lua_isnoneornil(L, KEEP_LAST) ? SIZE_MAX : (size_t)lua_tonumber(L, KEEP_LAST);
    ml_native_may_write(L, worker, subject, field);
    ml_vm_charge(L, WRITE_INSTRUCTIONS);
    /* In a list of one, it is held to the depth that it will have. */
    lua_createtable(L, 1, 0);
    lua_pushvalue(L, ITEM);
    lua_rawseti(L, -2, 1);
    ml_reader list = ml_codec_contents(ml_native_encode(L, worker, -1));
    lua_pushboolean(
        L, ml_txn_append(worker->txn, subject.id, field, ml_decode_value(&list), keep_last));
    return 1;
}

static void read_list(lua_State *L, ml_items parts[2]) {
    ml_worker *worker = ml_native_worker(L);
    ml_subject subject = ml_native_subject(L, worker, 1);
    uint32_t field = (uint32_t)lua_tointeger(L, 2);
    if (worker->event->system) ml_native_check_system(L, worker, subject, field, false);
    ml_txn_list(worker->txn, subject.id, field, parts);
}

static int length(lua_State *L) {
    ml_items parts[2];
    read_list(L, parts);
    lua_pushnumber(L, (double)(parts[0].count + parts[1].count));
    return 1;
}

static int slice(lua_State *L) {
    enum { SKIPPED = 3, COUNT, SKIPPED_BYTES_AN_INSTRUCTION = 256 };
    size_t to_skip = (size_t)lua_tonumber(L, SKIPPED), to_take = (size_t)lua_tonumber(L, COUNT);
    ml_items parts[2];
    read_list(L, parts);
    lua_createtable(L, (int)to_take, 0);
    ml_lua_mark_list(L);
    for (int part = 0, index = 1; part < 2; part++) {
        ml_items skipped = ml_items_take(&parts[part], to_skip),
                 taken = ml_items_take(&parts[part], to_take);
        to_skip -= skipped.count;
        to_take -= taken.count;
        ml_vm_charge(L, (int64_t)(skipped.bytes.size / SKIPPED_BYTES_AN_INSTRUCTION +
                                  taken.bytes.size / ML_BYTES_AN_INSTRUCTION));
        for (ml_reader in = ml_reader_of(taken.bytes); ml_reader_more(&in);) {
            ml_lua_decode(L, ml_decode_value(&in));
            lua_rawseti(L, -2, index++);
        }
    }
    return 1;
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
    static const char *const checks[] = {"lua",  "number", "int",   "bool", "ref",
                                         "none", "string", "tally", NULL};
    ml_script *script = ml_native_script(L);
    size_t kind = (size_t)luaL_checkinteger(L, 1), field = (size_t)luaL_checkinteger(L, 2);
    ml_access access = {.check = (ml_check_method)luaL_checkoption(L, 3, NULL, checks),
                        .ref_kind = (int)luaL_optinteger(L, 5, ML_NO_KIND)};
    if (!lua_isnoneornil(L, 4)) access.component = UINT64_C(1) << luaL_checkinteger(L, 4);
    double largest = access.check == ML_CHECK_NUMBER ? 0x1p1023 : 0x1p53 - 1;
    access.min = fmax(-largest, read_bound(L, "min", "above", -largest, INFINITY));
    access.max = fmin(largest, read_bound(L, "max", "below", largest, -INFINITY));
    while (script->access.count <= kind) ML_PUSH(script->access, (ml_kind_access){0});
    ml_kind_access *fields = &script->access.items[kind];
    while (fields->count <= field) ML_PUSH(*fields, (ml_access){0});
    fields->items[field] = access;
    return 0;
}

const luaL_Reg ml_native_fields[] = {{"describe_field", describe_field},
                                     {"add", add},
                                     {"append", append},
                                     {"length", length},
                                     {"slice", slice},
                                     {NULL, NULL}};
