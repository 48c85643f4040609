/* The method `peek(name, payload)`, which a server and a replay share. */
#ifndef ML_BIND_PEEK_H
#define ML_BIND_PEEK_H
#include <lua.h>

#include "engine/engine.h"

/** Runs the input that arguments 2 and 3 give, drops what it wrote, and pushes its reply. */
int ml_lua_peek(lua_State *L, ml_engine *engine);
#endif
