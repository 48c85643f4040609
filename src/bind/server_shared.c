/* What `marchland.server` and `marchland.cluster` both take from Lua, and give to it. */
#include <math.h>
#include <stdio.h>

#include "bind/server.h"

enum { DEFAULT_CHECKPOINT_BYTES = 8 << 20 };

ml_store_options ml_lua_check_store_options(lua_State *L, int index) {
    ml_store_options store = {.folder = "", .url = ""};
    double history_ms = 0, checkpoint_bytes = DEFAULT_CHECKPOINT_BYTES;
    ML_READ_OPTIONS(L, index, ML_OPTION("folder", store.folder), ML_OPTION("url", store.url),
                    ML_OPTION("history_ms", history_ms),
                    ML_OPTION("checkpoint_bytes", checkpoint_bytes));
    store.history_ms = (int64_t)history_ms;
    store.checkpoint_bytes = (size_t)checkpoint_bytes;
    return store;
}

ml_gateway_options ml_lua_check_gateway_options(lua_State *L, int index) {
    ml_gateway_options gateway = {.host = "", .admin_token = "", .tcp_port = -1};
    double ping_seconds = 0;
    const ml_option options[] = {
        ML_OPTION("host", gateway.host),
        ML_OPTION("port", gateway.port),
        ML_OPTION("tcp_port", gateway.tcp_port),
        ML_OPTION("dev", gateway.dev),
        ML_OPTION("spectators", gateway.spectators),
        ML_OPTION("admin_token", gateway.admin_token),
        ML_OPTION("max_connections", gateway.max_connections),
        ML_OPTION("gateway_threads", gateway.threads),
        ML_OPTION("token_keys", gateway.token_keys),
        ML_OPTION("token_issuer", gateway.token_issuer),
        ML_OPTION("token_audience", gateway.token_audience),
        ML_OPTION("token_algorithms", gateway.token_algorithms),
        ML_OPTION("token_account_claim", gateway.token_account_claim),
        ML_OPTION("service_keys", gateway.service_keys),
        ML_OPTION("support_keys", gateway.support_keys),
        ML_OPTION("tls_cert", gateway.tls_cert),
        ML_OPTION("tls_key", gateway.tls_key),
        ML_OPTION("ping_interval", ping_seconds),
    };
    ml_lua_get_options(L, index, options, ML_COUNT(options));
    gateway.tcp = gateway.tcp_port >= 0;
    gateway.ping_seconds = (int)ceil(ping_seconds);
    gateway.internal = ml_lua_internal_port_option(L, index, "internal");
    int list = ml_lua_option(L, index, "origin");
    int count = list ? ml_lua_check_list(L, list, "origin") : 0;
    const char **origins = ml_lua_scratch(L, (size_t)count + 1, sizeof *origins);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, list, i + 1);
        origins[i] = ml_lua_check_text(L, lua_gettop(L), "origin");
        lua_pop(L, 1);
    }
    gateway.origins = origins;
    return gateway;
}

int ml_lua_push_and_free(lua_State *L, ml_buffer *encoded) {
    ml_lua_decode(L, ml_buffer_slice(encoded));
    ml_buffer_free(encoded);
    return 1;
}

int ml_lua_push_ports(lua_State *L, const ml_gateway *gateway) {
    lua_createtable(L, 0, 2);
    ml_lua_set_number(L, "port", ml_gateway_port(gateway));
    if (ml_gateway_tcp_port(gateway))
        ml_lua_set_number(L, "tcp_port", ml_gateway_tcp_port(gateway));
    return 1;
}

static int call_handler(lua_State *L) {
    static const char *const names[] = {"done",  "fault",   "overload", "log",    "request",
                                        "panel", "service", "alarm",    "hangup", "stop",
                                        "store", "cluster", "spawned"};
    _Static_assert(ML_COUNT(names) == ML_HOST_MESSAGE_TYPES, "each type needs a name");
    const ml_host_message *message = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushstring(L, names[message->type]);
    lua_pushnumber(L, (double)message->number);
    ml_lua_decode(L, message->body);
    lua_call(L, 3, 0);
    return 0;
}

void ml_lua_handle_message(lua_State *L, const ml_host_message *message) {
    lua_pushcfunction(L, call_handler);
    lua_pushvalue(L, 2);
    lua_pushlightuserdata(L, (void *)message);
    if (lua_pcall(L, 2, 0, 0) == 0) return;
    fprintf(stderr, "marchland: %s\n", lua_tostring(L, -1));
    lua_pop(L, 1);
}
