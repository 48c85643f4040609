/* What `marchland.server` shares with `marchland.cluster`. */
#ifndef ML_BIND_SERVER_H
#define ML_BIND_SERVER_H
#include "host/admin.h"
#include "host/server.h"
#include "marshal/args.h"

/** Raises unless it is open and has an engine. */
ml_server *ml_lua_check_server(lua_State *L, int index);

/* internal_port.c: the open port under that key of the table, or NULL if there is no such key. */
ml_internal_port *ml_lua_internal_port_option(lua_State *L, int table, const char *key);

/* server_shared.c */
/** Its strings last as long as the table. */
ml_store_options ml_lua_check_store_options(lua_State *L, int index);
/** From the server's settings (host/options.lua). They last while that table and what
 *  this pushes stay on the stack. */
ml_gateway_options ml_lua_check_gateway_options(lua_State *L, int index);
/** Pushes the decoded value, frees the buffer, and returns 1. */
int ml_lua_push_and_free(lua_State *L, ml_buffer *encoded);
/** Pushes { port, tcp_port? }, and returns 1. */
int ml_lua_push_ports(lua_State *L, const ml_gateway *gateway);
/** Calls argument 2 with the message's name, number and body, and reports what it raises. */
void ml_lua_handle_message(lua_State *L, const ml_host_message *message);
#endif
