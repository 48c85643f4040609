#include "marshal/value.h"

#include <math.h>

#include "base/json.h"
#include "base/utf8.h"
#include "marshal/args.h"

#define LIST_MARK "marchland.list"
#define SCRATCH "marchland.codec.scratch"
enum { MODULE_MAX_BYTES = 64 << 20, FEW_KEYS = 16 };

typedef struct {
    lua_State *L;
    ml_buffer *out;
    size_t end; /* the most that `out` may grow to */
    size_t max_bytes;
    ml_error *error;
} encoder;

bool ml_lua_to_item(lua_State *L, int index, ml_item *item) {
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN:
        *item = (ml_item){.tag = lua_toboolean(L, index) ? ML_TAG_TRUE : ML_TAG_FALSE};
        return true;
    case LUA_TNUMBER:
        *item = (ml_item){.tag = ML_TAG_FLOAT, .number = lua_tonumber(L, index)};
        return true;
    case LUA_TSTRING:
        *item = (ml_item){.tag = ML_TAG_STRING, .bytes = ml_lua_to_slice(L, index)};
        return true;
    case LUA_TLIGHTUSERDATA:
        *item = (ml_item){.tag = ML_TAG_REF, .number = (double)(uintptr_t)lua_touserdata(L, index)};
        return true;
    default: return false;
    }
}

static void push_list_mark(lua_State *L) {
    if (!luaL_newmetatable(L, LIST_MARK)) return;
    lua_pushliteral(L, "list"); /* scripts share this table, so they must not reach it */
    lua_setfield(L, -2, "__metatable");
}

void ml_lua_mark_list(lua_State *L) {
    push_list_mark(L);
    lua_setmetatable(L, -2);
}

static bool is_marked_list(lua_State *L, int index) {
    if (!lua_getmetatable(L, index)) return false;
    push_list_mark(L);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return marked;
}

static void push_scalar(lua_State *L, const ml_item *item) {
    switch (item->tag) {
    case ML_TAG_FALSE:
    case ML_TAG_TRUE: lua_pushboolean(L, item->tag == ML_TAG_TRUE); break;
    case ML_TAG_INT:
    case ML_TAG_FLOAT: lua_pushnumber(L, item->number); break;
    case ML_TAG_STRING: ml_lua_push_slice(L, item->bytes); break;
    case ML_TAG_REF: ml_lua_push_entity(L, (uint64_t)item->number); break;
    default: lua_pushnil(L);
    }
}

/* As ml_lua_to_item, but a stored tile has its id, and not its handle. */
static bool to_stored_item(lua_State *L, int index, ml_item *item) {
    if (!ml_lua_to_item(L, index, item)) return false;
    if (item->tag == ML_TAG_REF)
        item->number = (double)ml_tile_handle_resolve((uint64_t)item->number);
    return true;
}

static const ml_tile_handle *unstored_tile(const ml_item *item) {
    return item->tag == ML_TAG_REF ? ml_tile_handle_find((uint64_t)item->number) : NULL;
}

static bool encode_scalar(encoder *self, const ml_item *item) {
    if (!isfinite(item->number))
        return ml_fail(self->error, "NaN and infinity cannot be stored or sent");
    if (self->out->size + item->bytes.size > self->end)
        return ml_fail(self->error, "the value is larger than %zu bytes", self->max_bytes);
    const ml_tile_handle *tile = unstored_tile(item);
    if (tile)
        ml_tile_handle_encode(tile, self->out);
    else
        ml_encode_item(self->out, item);
    return true;
}

static bool encode(encoder *self, int index, int depth);

static int by_item(const void *a, const void *b) { return ml_item_compare(a, b); }

/* The keys' strings stay alive in the table, and pushing them again allocates nothing. */
static bool encode_large_map(encoder *self, int index, size_t count, int depth) {
    lua_State *L = self->L;
    ml_item *keys = ml_alloc(count, sizeof *keys);
    size_t filled = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) to_stored_item(L, -2, &keys[filled++]);
    qsort(keys, filled, sizeof *keys, by_item);
    ml_encode_map(self->out, filled);
    bool ok = true;
    for (size_t i = 0; ok && i < filled; i++) {
        push_scalar(L, &keys[i]);
        lua_rawget(L, index);
        ok = encode_scalar(self, &keys[i]) && encode(self, lua_gettop(L), depth + 1);
        lua_pop(L, 1);
    }
    free(keys);
    return ok;
}

/* The keys and their values are on the stack, in turn, above `top`. */
static bool encode_small_map(encoder *self, const ml_item *keys, int count, int top, int depth) {
    int order[FEW_KEYS];
    for (int i = 0; i < count; i++) {
        int at = i;
        for (; at && ml_item_compare(&keys[i], &keys[order[at - 1]]) < 0; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    ml_encode_map(self->out, (size_t)count);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok =
            encode_scalar(self, &keys[order[i]]) && encode(self, top + 2 * order[i] + 2, depth + 1);
    return ok;
}

static bool encode_list(encoder *self, int index, size_t count, int depth) {
    ml_encode_list(self->out, count);
    bool ok = true;
    for (size_t i = 1; ok && i <= count; i++) {
        lua_rawgeti(self->L, index, (int)i);
        ok = encode(self, lua_gettop(self->L), depth + 1);
        lua_pop(self->L, 1);
    }
    return ok;
}

/* Leaves its first few keys and values above `top`, so that a small table is walked only once. */
static bool encode_table(encoder *self, int index, int top, int depth) {
    lua_State *L = self->L;
    if (depth >= ML_CODEC_MAX_DEPTH)
        return ml_fail(self->error, "a table contains itself, or is nested more than %d deep",
                       ML_CODEC_MAX_DEPTH);
    if (!lua_checkstack(L, 2 * FEW_KEYS + 8)) return ml_fail(self->error, "stack overflow");
    ml_item keys[FEW_KEYS + 1];
    size_t count = 0;
    double highest = 0;
    bool indexed = true;
    for (lua_pushnil(L); lua_next(L, index); count++) {
        ml_item *key = &keys[ML_MIN(count, FEW_KEYS)];
        if (!to_stored_item(L, -2, key))
            return ml_fail(self->error, "a %s cannot be the key of a table that is stored or sent",
                           luaL_typename(L, -2));
        if (unstored_tile(key))
            return ml_fail(self->error, "a tile that is not stored has no id, so it cannot be the "
                                        "key of a table that is sent");
        indexed = indexed && key->tag == ML_TAG_FLOAT && key->number >= 1 &&
                  key->number == floor(key->number);
        highest = ML_MAX(highest, key->number);
        if (count < FEW_KEYS)
            lua_pushvalue(L, -2);
        else
            lua_pop(L, 1);
    }
    if (self->out->size + count > self->end)
        return ml_fail(self->error, "the value is larger than %zu bytes", self->max_bytes);
    if (count ? indexed && highest == (double)count : is_marked_list(L, index))
        return encode_list(self, index, count, depth);
    return count > FEW_KEYS ? encode_large_map(self, index, count, depth)
                            : encode_small_map(self, keys, (int)count, top, depth);
}

static bool encode(encoder *self, int index, int depth) {
    ml_item item = {.tag = ML_TAG_NIL};
    if (to_stored_item(self->L, index, &item) || lua_isnoneornil(self->L, index))
        return encode_scalar(self, &item);
    if (!lua_istable(self->L, index))
        return ml_fail(self->error, "a %s cannot be stored or sent", luaL_typename(self->L, index));
    int top = lua_gettop(self->L);
    bool ok = encode_table(self, index, top, depth);
    lua_settop(self->L, top);
    return ok;
}

bool ml_lua_encode(lua_State *L, int index, ml_buffer *out, size_t max_bytes, ml_error *error) {
    if (index < 0) index += lua_gettop(L) + 1;
    size_t start = out->size;
    encoder self = {L, out, start + max_bytes, max_bytes, error};
    if (encode(&self, index, 0)) return true;
    out->size = start;
    return false;
}

static void decode(lua_State *L, ml_reader *in, int depth) {
    ml_item item = ml_decode_item(in);
    if (in->failed || depth > ML_CODEC_MAX_DEPTH + 2) luaL_error(L, "malformed encoded value");
    if (item.tag != ML_TAG_LIST && item.tag != ML_TAG_MAP) {
        push_scalar(L, &item);
        return;
    }
    bool list = item.tag == ML_TAG_LIST;
    luaL_checkstack(L, 4, "decoding a table");
    lua_createtable(L, list ? (int)item.count : 0, list ? 0 : (int)item.count);
    if (list) ml_lua_mark_list(L);
    for (size_t i = 1; i <= item.count; i++) {
        if (!list) decode(L, in, depth + 1);
        decode(L, in, depth + 1);
        if (list)
            lua_rawseti(L, -2, (int)i);
        else
            lua_rawset(L, -3);
    }
}

void ml_lua_decode(lua_State *L, ml_slice encoded) {
    ml_reader in = ml_reader_of(encoded);
    if (encoded.size)
        decode(L, &in, 0);
    else
        lua_pushnil(L);
}

/* The module's buffers belong to the Lua state, so that a raised error leaks nothing. */
static ml_buffer *scratch(lua_State *L, int which) {
    ml_buffer *buffer = (ml_buffer *)lua_touserdata(L, lua_upvalueindex(1)) + which;
    buffer->size = 0;
    return buffer;
}

static int free_scratch(lua_State *L) {
    ml_buffer *buffers = lua_touserdata(L, 1);
    ml_buffer_free(&buffers[0]);
    ml_buffer_free(&buffers[1]);
    return 0;
}

static ml_slice check_encoded(lua_State *L) {
    ml_buffer *out = scratch(L, 0);
    ml_error error;
    if (!ml_lua_encode(L, 1, out, MODULE_MAX_BYTES, &error)) luaL_error(L, "%s", error.message);
    return ml_buffer_slice(out);
}

static int codec_encode(lua_State *L) {
    ml_lua_push_slice(L, check_encoded(L));
    return 1;
}

static int codec_decode(lua_State *L) {
    ml_lua_decode(L, ml_lua_check_slice(L, 1));
    return 1;
}

static int codec_to_json(lua_State *L) {
    ml_buffer *out = scratch(L, 1);
    ml_json_value(out, check_encoded(L));
    ml_lua_push_slice(L, ml_buffer_slice(out));
    return 1;
}

static int codec_from_json(lua_State *L) {
    ml_buffer *out = scratch(L, 0);
    ml_error error;
    if (!ml_json_decode(ml_lua_check_slice(L, 1), out, &error)) return ml_lua_fail(L, &error);
    ml_lua_decode(L, ml_buffer_slice(out));
    return 1;
}

static int codec_list(lua_State *L) {
    lua_settop(L, 1);
    if (lua_isnil(L, 1))
        lua_newtable(L);
    else
        luaL_checktype(L, 1, LUA_TTABLE);
    if (lua_getmetatable(L, -1))
        lua_pop(L, 1);
    else
        ml_lua_mark_list(L);
    return 1;
}

static int codec_is_utf8(lua_State *L) {
    lua_pushboolean(L, ml_utf8_valid(ml_lua_check_slice(L, 1)));
    return 1;
}

int luaopen_marchland_codec(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"encode", codec_encode},
        {"decode", codec_decode},
        {"to_json", codec_to_json},
        {"from_json", codec_from_json},
        {"list", codec_list},
        {"is_utf8", codec_is_utf8},
        {NULL, NULL},
    };
    static const luaL_Reg scratch_methods[] = {{"__gc", free_scratch}, {NULL, NULL}};
    lua_newtable(L);
    ml_lua_new_object(L, 2 * sizeof(ml_buffer), SCRATCH, scratch_methods);
    luaL_setfuncs(L, functions, 1);
    return 1;
}
