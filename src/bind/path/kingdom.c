/* The generated kingdom. */
#include "marchland/kingdom.h"

#include "bind/path/parts.h"

static int32_t option_or(lua_State *L, const char *key, int32_t otherwise) {
    int index = ml_lua_option(L, 1, key);
    return index ? (int32_t)ml_lua_check_whole(L, index, key, 0, INT32_MAX) : otherwise;
}

static void push_blockers(lua_State *L, const ml_kingdom *kingdom) {
    lua_createtable(L, kingdom->blocker_count, 0);
    for (int32_t i = 0; i < kingdom->blocker_count; i++) {
        ml_lua_push_tile(L, kingdom->blockers[i].tile);
        ml_lua_set_number(L, "team", kingdom->blockers[i].team);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_queries(lua_State *L, const ml_kingdom *kingdom) {
    lua_createtable(L, kingdom->query_count, 0);
    for (int32_t i = 0; i < kingdom->query_count; i++) {
        const ml_kingdom_query *query = &kingdom->queries[i];
        lua_createtable(L, 0, 4);
        ml_lua_push_tile(L, query->from);
        lua_setfield(L, -2, "from");
        ml_lua_push_tile(L, query->to);
        lua_setfield(L, -2, "to");
        ml_lua_set_number(L, "team", query->team);
        if (query->optimal >= 0) ml_lua_set_number(L, "optimal", query->optimal);
        lua_rawseti(L, -2, i + 1);
    }
}

int ml_lua_kingdom(lua_State *L) {
    lua_settop(L, 1);
    ml_lua_check_options(
        L, 1, ML_LUA_NAMES("seed", "size", "free_gates", "queries", "open", "uniform", "save"));
    ml_kingdom_options options = {.seed = (uint64_t)option_or(L, "seed", 1),
                                  .size = option_or(L, "size", 1500),
                                  .free_gates = option_or(L, "free_gates", 50),
                                  .query_count = option_or(L, "queries", 0),
                                  .open = ml_lua_flag_option(L, 1, "open"),
                                  .uniform = ml_lua_flag_option(L, 1, "uniform")};
    const char *file = ml_lua_text_option(L, 1, "save");
    ml_error error;
    ml_kingdom *kingdom = ml_kingdom_new(&options, &error);
    if (!kingdom || (*file && !ml_kingdom_save(kingdom, file, &error))) {
        ml_kingdom_free(kingdom);
        return ml_lua_failure(L, error.message);
    }
    lua_createtable(L, 0, 3);
    ml_lua_push_map(L, kingdom->map);
    kingdom->map = NULL;
    lua_setfield(L, -2, "map");
    push_blockers(L, kingdom);
    lua_setfield(L, -2, "blockers");
    push_queries(L, kingdom);
    lua_setfield(L, -2, "queries");
    ml_kingdom_free(kingdom);
    return 1;
}
