/* What the files of `marchland.store` share, with each other and with `marchland.server`. */
#ifndef ML_BIND_STORE_H
#define ML_BIND_STORE_H
#include <inttypes.h>

#include "marshal/args.h"
#include "store/store.h"

#define ML_LUA_DATABASE "marchland.Database"

static inline ml_database *ml_lua_check_database(lua_State *L, int index) {
    ml_database **database = luaL_checkudata(L, index, ML_LUA_DATABASE);
    if (!*database) luaL_error(L, "the database is closed");
    return *database;
}

/** Pushes a marchland.WorldSummary. */
static inline void ml_lua_push_world_summary(lua_State *L, const ml_world *world) {
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, world->hash);
    lua_createtable(L, 0, 5);
    ml_lua_set_number(L, "sequence", (double)world->sequence);
    ml_lua_set_number(L, "time", (double)world->time);
    ml_lua_set_number(L, "rules_version", (double)world->rules_version);
    ml_lua_set_number(L, "entities", (double)ml_world_entity_count(world));
    ml_lua_set_text(L, "state_hash", hash);
}

/** Pushes a marchland.Compaction. */
void ml_lua_push_compaction(lua_State *L, const ml_compaction *done);
/** `Database:replay`, in replay.c. */
int ml_lua_replay(lua_State *L);
/* Packed maps, in stored_maps.c. */
int ml_lua_map_digest(lua_State *L);
int ml_lua_map_fingerprint(lua_State *L);
#endif
