/* `pairs` and `next` in the codec's order of keys. LuaJIT's own order differs from state to state.
 */
#include "bind/value.h"
#include "vm/state.h"

enum { FEW_KEYS = 16, COST_PER_KEY = 4 };

static ml_item check_key(lua_State *L, int index) {
    ml_item key;
    if (!ml_lua_to_item(L, index, &key))
        luaL_error(L, "cannot loop over a table that has tables or functions as keys, since they "
                      "have no order. Use names, numbers or entities as keys, or keep a list");
    return key;
}

static void push_key(lua_State *L, const ml_item *key) {
    switch (key->tag) {
    case ML_TAG_STRING: ml_lua_push_slice(L, key->bytes); break;
    case ML_TAG_FLOAT: lua_pushnumber(L, key->number); break;
    case ML_TAG_REF: ml_lua_push_entity(L, (uint64_t)key->number); break;
    default: lua_pushboolean(L, key->tag == ML_TAG_TRUE);
    }
}

static int by_item(const void *a, const void *b) { return ml_item_compare(a, b); }

static void sort_keys(ml_item *keys, size_t count) {
    size_t sorted = 1;
    while (sorted < count && ml_item_compare(&keys[sorted - 1], &keys[sorted]) < 0) sorted++;
    if (sorted < count && count > FEW_KEYS) {
        qsort(keys, count, sizeof *keys, by_item);
        return;
    }
    for (; sorted < count; sorted++) {
        ml_item key = keys[sorted];
        size_t at = sorted;
        for (; at && ml_item_compare(&key, &keys[at - 1]) < 0; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

/* Reads the first `capacity` keys of the table at index 1, and returns how many it has in all. */
static size_t read_keys(lua_State *L, ml_item *keys, size_t capacity) {
    size_t count = 0, bytes = 0;
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1), count++) {
        ml_item key = check_key(L, -2);
        bytes += key.bytes.size;
        if (count < capacity) keys[count] = key;
    }
    ml_vm_charge(L, (int64_t)(count * COST_PER_KEY + bytes / ML_VM_BYTES_PER_INSTRUCTION));
    return count;
}

/* Pushes a list of the keys of the table at index 1. */
static void push_sorted_keys(lua_State *L) {
    ml_item few[FEW_KEYS], *keys = few;
    size_t count = read_keys(L, few, FEW_KEYS);
    lua_createtable(L, (int)count, 0);
    int list = lua_gettop(L);
    if (count > FEW_KEYS) {
        keys = lua_newuserdata(L, count * sizeof *keys);
        size_t again = read_keys(L, keys, count);
        count = ML_MIN(count, again);
    }
    sort_keys(keys, count);
    for (size_t i = 0; i < count; i++) {
        push_key(L, &keys[i]);
        lua_rawseti(L, list, (int)i + 1);
    }
    lua_settop(L, list);
}

/* Pushes the first key after position `at` that still has a value, and that value. Returns its
 * position, or 0 with nil pushed. */
static int push_entry_after(lua_State *L, int table, int keys, int at) {
    for (;;) {
        lua_rawgeti(L, keys, ++at);
        if (lua_isnil(L, -1)) return 0;
        lua_pushvalue(L, -1);
        lua_rawget(L, table);
        if (!lua_isnil(L, -1)) return at;
        lua_pop(L, 2);
        ml_vm_charge(L, 1);
    }
}

/* Upvalues: the table, its keys, and the position reached. */
static int step_pairs(lua_State *L) {
    int at = (int)lua_tointeger(L, lua_upvalueindex(3));
    at = push_entry_after(L, lua_upvalueindex(1), lua_upvalueindex(2), at);
    if (!at) return 1;
    lua_pushinteger(L, at);
    lua_replace(L, lua_upvalueindex(3));
    return 2;
}

static int ordered_pairs(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    lua_pushvalue(L, 1);
    push_sorted_keys(L);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, step_pairs, 3);
    lua_pushvalue(L, 1);
    lua_pushnil(L);
    return 3;
}

/* How many of the sorted keys are no greater than `key`. */
static int rank_of(lua_State *L, int keys, const ml_item *key) {
    int low = 0, high = (int)lua_objlen(L, keys);
    while (low < high) {
        int middle = low + (high - low) / 2;
        lua_rawgeti(L, keys, middle + 1);
        ml_item other = check_key(L, -1);
        lua_pop(L, 1);
        if (ml_item_compare(&other, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remember_keys(lua_State *L, int memo) {
    lua_pushvalue(L, 1);
    lua_insert(L, -2);
    lua_rawset(L, memo);
}

static int first_entry(lua_State *L) {
    ml_item least = {.tag = ML_TAG_NIL};
    int64_t count = 0;
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1), count++) {
        ml_item key = check_key(L, -2);
        if (!count || ml_item_compare(&key, &least) < 0) least = key;
    }
    ml_vm_charge(L, count * COST_PER_KEY);
    if (ml_vm_of(L)->has_memo) {
        ml_vm_push_memo(L, "keys");
        lua_pushnil(L);
        remember_keys(L, lua_gettop(L) - 1);
    }
    if (!count) {
        lua_pushnil(L);
        return 1;
    }
    push_key(L, &least);
    lua_pushvalue(L, -1);
    lua_rawget(L, 1);
    return 2;
}

/* Lua lets no key be added during a traversal, so the keys are sorted once for each. */
static int ordered_next(lua_State *L) {
    enum { TABLE = 1, KEY, MEMO, KEYS };
    luaL_checktype(L, TABLE, LUA_TTABLE);
    lua_settop(L, KEY);
    if (lua_isnil(L, KEY)) return first_entry(L);
    ml_item key = check_key(L, KEY);
    ml_vm_charge(L, FEW_KEYS);
    ml_vm_push_memo(L, "keys");
    lua_pushvalue(L, TABLE);
    lua_rawget(L, MEMO);
    if (lua_isnil(L, KEYS)) {
        lua_pop(L, 1);
        push_sorted_keys(L);
        lua_pushvalue(L, KEYS);
        remember_keys(L, MEMO);
    }
    if (push_entry_after(L, TABLE, KEYS, rank_of(L, KEYS, &key))) return 2;
    lua_pushnil(L);
    remember_keys(L, MEMO);
    return 1;
}

void ml_vm_open_order(lua_State *L) {
    lua_register(L, "pairs", ordered_pairs);
    lua_register(L, "next", ordered_next);
}
