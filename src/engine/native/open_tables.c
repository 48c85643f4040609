/* The tables that a handler has read from fields. It may change them in place, so at its end each
 * is compared with what it was. */
#include "base/patch.h"
#include "engine/native/native.h"

/* The list of values always starts at this size, so that memory is the same on every worker. */
enum { USUAL_TABLES = 32, OPEN_INSTRUCTIONS = 60, FLUSH_INSTRUCTIONS = 30 };
enum { LONG_LIST_BYTES = 4096 };

static uint64_t key_of(ml_id id, uint32_t field) { return id * ML_MAX_FIELDS + field; }
static int slot_of(size_t index) { return 2 * (int)index + 1; }

static void new_values(lua_State *L, ml_native_state *state) {
    lua_createtable(L, slot_of(USUAL_TABLES), 0);
    if (state->open_values)
        lua_rawseti(L, LUA_REGISTRYINDEX, state->open_values);
    else
        state->open_values = luaL_ref(L, LUA_REGISTRYINDEX);
}

/* Takes the table, and above it the line that read it, from the stack. */
static void watch(lua_State *L, ml_native_state *state, ml_open_table table) {
    int slot = slot_of(state->open_tables.count);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->open_values);
    lua_insert(L, -3);
    lua_rawseti(L, -3, slot + 1);
    lua_rawseti(L, -2, slot);
    lua_pop(L, 1);
    ML_PUSH(state->open_tables, table);
    ml_idmap_set(&state->open_fields, key_of(table.id, table.field), state->open_tables.count);
}

static ml_value remember(lua_State *L, ml_worker *worker, int index) {
    ml_value value = ml_native_value(L, worker, index);
    ml_txn_keep(worker->txn, value);
    return value;
}

static void revive(lua_State *L, const ml_native_state *state, ml_subject subject, uint32_t field) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->revive);
    lua_insert(L, -2);
    lua_pushinteger(L, subject.kind);
    lua_pushinteger(L, field);
    lua_call(L, 3, 1);
}

/* The table is on top of the stack, and stays there. */
static void reread(lua_State *L, ml_native_state *state, ml_subject subject, size_t index) {
    ml_open_table table = state->open_tables.items[index];
    if (table.removals == state->removed.count) return;
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->reread);
    lua_pushvalue(L, -2);
    lua_pushinteger(L, subject.kind);
    lua_pushinteger(L, table.field);
    lua_call(L, 3, 1);
    if (lua_toboolean(L, -1)) state->open_tables.items[index].removals = state->removed.count;
    lua_pop(L, 1);
}

void ml_native_open_table(lua_State *L, ml_subject subject, uint32_t field, bool is_plain) {
    ml_native_state *state = ml_native_state_of(L);
    ml_worker *worker = state->script->worker;
    size_t known = ml_idmap_get(&state->open_fields, key_of(subject.id, field));
    if (known) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, state->open_values);
        lua_rawgeti(L, -1, slot_of(known - 1));
        if (!is_plain) reread(L, state, subject, known - 1);
        return;
    }
    ml_vm_charge(L, OPEN_INSTRUCTIONS);
    ml_native_push_value(L, ml_native_read(L, worker, subject, field));
    if (!is_plain) revive(L, state, subject, field);
    if (!lua_istable(L, -1)) return;
    ml_value before = is_plain ? ML_NIL : remember(L, worker, -1);
    lua_pushvalue(L, -1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->where);
    lua_call(L, 0, 1);
    watch(L, state, (ml_open_table){subject.id, field, before, state->removed.count});
}

void ml_native_close_table(ml_native_state *state, ml_id id, uint32_t field) {
    size_t known = ml_idmap_get(&state->open_fields, key_of(id, field));
    if (!known) return;
    state->open_tables.items[known - 1].id = 0;
    ml_idmap_remove(&state->open_fields, key_of(id, field));
}

static int reread_tables(lua_State *L) {
    ml_native_state *state = ml_native_state_of(L);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->open_values);
    for (size_t index = 0; index < state->open_tables.count; index++) {
        ml_id id = state->open_tables.items[index].id;
        ml_subject subject = {id, ml_txn_kind(state->script->worker->txn, id)};
        if (subject.kind == ML_NO_KIND) continue;
        lua_rawgeti(L, -1, slot_of(index));
        reread(L, state, subject, index);
        lua_pop(L, 1);
    }
    return 0;
}

static int is_open(lua_State *L) {
    uint64_t key = key_of(ml_lua_to_entity(L, 1), (uint32_t)lua_tointeger(L, 2));
    lua_pushboolean(L, ml_idmap_get(&ml_native_state_of(L)->open_fields, key) != 0);
    return 1;
}

static int watch_table(lua_State *L) {
    enum { ENTITY = 1, FIELD, BEFORE, TABLE, WHERE };
    ml_worker *worker = ml_native_worker(L);
    ml_open_table table = {ml_native_subject(L, worker, ENTITY).id,
                           (uint32_t)lua_tointeger(L, FIELD),
                           ml_value_decode(ml_lua_to_slice(L, BEFORE)), 0};
    ml_txn_keep(worker->txn, table.before);
    lua_settop(L, WHERE);
    watch(L, ml_native_state_of(L), table);
    return 0;
}

static int forget_tables(lua_State *L) {
    ml_native_state *state = ml_native_state_of(L);
    size_t count = state->open_tables.count;
    state->open_tables.count = state->flushed = 0;
    ml_idmap_clear(&state->open_fields);
    if (state->removed.count) ml_idmap_clear(&state->removed);
    if (count > USUAL_TABLES || !state->open_values) {
        new_values(L, state);
    } else if (count) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, state->open_values);
        for (int slot = 1; slot < slot_of(count); slot++) {
            lua_pushnil(L);
            lua_rawseti(L, -2, slot);
        }
    }
    return 0;
}

/* Empty if it may have a key that is an unstored tile, which Lua must store first. */
static ml_slice encode_now(lua_State *L, ml_worker *worker) {
    if (!ml_has_unstored_tiles()) return ml_native_encode(L, worker, -1);
    ml_error error;
    worker->scratch.size = 0;
    ml_lua_encode(L, -1, &worker->scratch, ML_MAX_VALUE_BYTES, &error);
    ml_vm_charge(L, (int64_t)worker->scratch.size / ML_BYTES_AN_INSTRUCTION);
    return ml_buffer_slice(&worker->scratch);
}

/* Nil unless both are lists, the old one is long, and a patch is shorter than the new one. */
static ml_value patch_of_long_list(ml_slice before, ml_slice now) {
    ML_SCOPED_BUFFER(patch);
    bool found = before.size >= LONG_LIST_BYTES && before.data[0] == ML_TAG_LIST &&
                 ml_patch_diff(before, now, &patch);
    return found ? ml_value_decode(ml_buffer_slice(&patch)) : ML_NIL;
}

/* Pushes the positions of a long list's new and changed items, as keys; or else nil. */
static void push_changed_items(lua_State *L, ml_worker *worker, ml_value before, ml_slice now) {
    ml_value patch = patch_of_long_list(ml_value_bytes(before), now);
    ml_txn_keep(worker->txn, patch);
    if (patch == ML_NIL) {
        lua_pushnil(L);
        return;
    }
    lua_newtable(L);
    int position = 0;
    for (ml_reader steps = ml_codec_contents(ml_value_bytes(patch)); ml_reader_more(&steps);) {
        ml_item step = ml_codec_head(ml_decode_value(&steps));
        if (step.number > 0) position += (int)step.number;
        for (size_t left = step.count; left; left--) { /* an edit counts one */
            lua_pushboolean(L, true);
            lua_rawseti(L, -2, ++position);
        }
    }
}

/* True if the table on top of the stack is unchanged, or has changed and is now stored. If not, it
 * is left in the worker's scratch buffer. */
static bool flush(lua_State *L, ml_worker *worker, ml_subject subject, uint32_t field,
                  ml_value before) {
    ml_slice now = encode_now(L, worker);
    if (!now.size) return false;
    if (ml_slice_equal(now, ml_value_bytes(before))) return true;
    if (worker->read_only) return false; /* Lua words the error */
    if (!ml_native_suits(L, worker, subject, field, lua_gettop(L))) return false;
    ml_native_may_write(L, worker, subject, field);
    ml_txn_set(worker->txn, subject.id, field, ml_value_decode(now));
    return true;
}

static int flush_tables(lua_State *L) {
    enum { VALUES = 1 };
    ml_native_state *state = ml_native_state_of(L);
    if (!state->open_tables.count) return 0;
    ml_worker *worker = state->script->worker;
    lua_settop(L, 0);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->open_values);
    while (state->flushed < state->open_tables.count) {
        size_t index = state->flushed++;
        ml_open_table table = state->open_tables.items[index];
        ml_subject subject = {table.id, ml_txn_kind(worker->txn, table.id)};
        if (subject.kind == ML_NO_KIND) continue;
        lua_settop(L, VALUES);
        lua_rawgeti(L, VALUES, slot_of(index));
        ml_vm_charge(L, FLUSH_INSTRUCTIONS);
        ml_value before =
            table.before != ML_NIL ? table.before : ml_native_read(L, worker, subject, table.field);
        if (flush(L, worker, subject, table.field, before)) continue;
        ml_lua_push_entity(L, table.id);
        lua_pushinteger(L, table.field);
        lua_rawgeti(L, VALUES, slot_of(index) + 1);
        push_changed_items(L, worker, before, ml_buffer_slice(&worker->scratch));
        return 5;
    }
    return forget_tables(L);
}

const luaL_Reg ml_native_open_tables[] = {
    {"is_open", is_open},           {"reread_tables", reread_tables},
    {"watch_table", watch_table},   {"forget_tables", forget_tables},
    {"flush_tables", flush_tables}, {NULL, NULL}};
