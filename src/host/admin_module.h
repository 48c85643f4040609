/* The caller's end of the admin channel, for Lua. */
#ifndef ML_HOST_ADMIN_MODULE_H
#define ML_HOST_ADMIN_MODULE_H
#include <lua.h>

/** `system.connect`; see meta/system.lua. */
int ml_lua_admin_connect(lua_State *L);
#endif
