/* Floods outwards through the tiles that match a filter. Its queue and its set are the Lua tables
 * that it returns, so the handler's budget and memory limit can stop it at any tile. */
#include <inttypes.h>
#include <stdio.h>

#include "engine/native/native.h"

enum { OPTIONS = 2, LOOK_INSTRUCTIONS = 4, FIELDS_INSTRUCTIONS = 8 };

typedef struct {
    lua_State *L;
    ml_worker *worker;
    ml_native_map on;
    ml_query query;
    bool terrains[ML_MAX_TERRAINS];
    uint32_t key_field;
    bool unwritten_matches;
    int found, seen; /* the two tables, on the stack */
    int count;
    bool partial;
} flood;

/* The key is that of `tile_handles.key` in rules/kernel/tile_handles.lua. */
static ml_id stored_at(const flood *self, ml_tile tile) {
    char text[48];
    int length = snprintf(text, sizeof text, "%d %d", tile.x, tile.y);
    if (self->on.instance)
        snprintf(text + length, sizeof text - (size_t)length, " %" PRIu64, self->on.instance);
    ml_buffer *encoded = &self->worker->scratch;
    encoded->size = 0;
    ml_encode_text(encoded, text);
    ml_value key = ml_value_decode(ml_buffer_slice(encoded));
    ml_id id = ml_txn_lookup(self->worker->txn, self->query.kind, self->key_field, key);
    ml_value_free(key);
    return id;
}

static bool matches(flood *self, ml_tile tile) {
    ml_vm_charge(self->L, LOOK_INSTRUCTIONS);
    if (!self->terrains[ml_native_terrain(self->L, &self->on, tile)]) return false;
    if (!self->query.term_count) return true;
    ml_vm_charge(self->L, FIELDS_INSTRUCTIONS);
    ml_id id = stored_at(self, tile);
    return id ? ml_txn_matches(self->worker->txn, &self->query, id) : self->unwritten_matches;
}

static void visit(flood *self, ml_tile tile) {
    lua_State *L = self->L;
    if (self->partial || !ml_map_contains(self->on.map, tile)) return;
    int number = tile.y * ml_map_width(self->on.map) + tile.x;
    lua_rawgeti(L, self->seen, number);
    bool known = !lua_isnil(L, -1);
    lua_pop(L, 1);
    if (known) return;
    bool inside = matches(self, tile);
    self->partial = inside && (size_t)self->count == self->query.limit;
    if (self->partial) return;
    lua_pushboolean(L, inside);
    lua_rawseti(L, self->seen, number);
    if (!inside) return;
    lua_pushinteger(L, number);
    lua_rawseti(L, self->found, ++self->count);
}

static lua_Integer pop_integer(lua_State *L) {
    lua_Integer value = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

static void read_options(flood *self) {
    lua_State *L = self->L;
    lua_getfield(L, OPTIONS, "instance");
    self->on = ml_native_map_at(L, -1);
    lua_getfield(L, OPTIONS, "key_field");
    self->key_field = (uint32_t)pop_integer(L);
    lua_getfield(L, OPTIONS, "unwritten_matches");
    self->unwritten_matches = lua_toboolean(L, -1);
    lua_getfield(L, OPTIONS, "terrains");
    for (int i = ML_TERRAIN_VOID + 1; i < ml_map_terrain_count(self->on.map); i++) {
        lua_getfield(L, -1, ml_map_terrains(self->on.map)[i].name);
        self->terrains[i] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
}

static void visit_starts(flood *self) {
    lua_State *L = self->L;
    lua_getfield(L, OPTIONS, "starts");
    int starts = lua_gettop(L), count = (int)lua_objlen(L, starts);
    for (int i = 1; i < count; i += 2) {
        lua_rawgeti(L, starts, i);
        lua_rawgeti(L, starts, i + 1);
        visit(self, ml_native_tile(self->on.map, ml_native_position(L, starts + 1)));
        lua_pop(L, 2);
    }
    lua_pop(L, 1);
}

static int connected(lua_State *L) {
    flood self = {.L = L, .worker = ml_native_worker(L)};
    ml_native_query(L, self.worker, &self.query);
    read_options(&self);
    lua_newtable(L);
    lua_newtable(L);
    self.seen = lua_gettop(L);
    self.found = self.seen - 1;
    visit_starts(&self);
    const ml_map *map = self.on.map;
    for (int next = 1; next <= self.count && !self.partial; next++) {
        lua_rawgeti(L, self.found, next);
        div_t at = div((int)pop_integer(L), ml_map_width(map));
        ml_tile around[8];
        int count = ml_layout_neighbours(map->grid->layout, (ml_tile){at.rem, at.quot}, around);
        for (int i = 0; i < count; i++) visit(&self, around[i]);
    }
    lua_pushboolean(L, self.partial);
    return 3;
}

const luaL_Reg ml_native_territory[] = {{"connected", connected}, {NULL, NULL}};
