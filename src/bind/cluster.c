/* `marchland.cluster`: a process's part in a cluster. Described in meta/cluster.lua. */
#include "base/watched_loop.h"
#include "bind/server.h"
#include "cluster/standby.h"
#include "host/process.h"

#define NODE "marchland.Node"

typedef struct {
    ml_bus *bus; /* NULL once closed */
    ml_primary *primary;

    /* While it follows, and so has no server to run a loop and an admin socket. */
    ml_follower *follower;
    ml_mailbox *mailbox;
    ml_admin *admin;
    lua_State *L; /* inside `wait` */
} node;

static node *check_node(lua_State *L) {
    node *self = luaL_checkudata(L, 1, NODE);
    if (!self->bus) luaL_error(L, "the node is closed");
    return self;
}

static node *check_following(lua_State *L) {
    node *self = check_node(L);
    luaL_argcheck(L, self->follower, 1, "it is not following");
    return self;
}

static ml_follower *check_edge(lua_State *L) {
    ml_follower *follower = check_following(L)->follower;
    luaL_argcheck(L, follower->role == ML_NODE_EDGE, 1, "it is no edge");
    return follower;
}

/* Following */

static void on_message(void *context, const ml_host_message *message) {
    node *self = context;
    ml_lua_handle_message(self->L, message);
    ev_break(self->mailbox->loop, EVBREAK_ALL);
}

static void wake_loop(void *mailbox) { ml_mailbox_notify(mailbox, ML_HOST_CLUSTER); }

static node *begin_following(lua_State *L) {
    node *self = check_node(L);
    luaL_argcheck(L, !self->follower && !self->primary, 1, "it has a role already");
    self->mailbox = ml_mailbox_new(on_message, self);
    ml_process_route_signals(self->mailbox);
    ml_bus_watch(self->bus, wake_loop, self->mailbox);
    return self;
}

static void end_following(node *self) {
    if (!self->follower) return;
    ml_admin_close(self->admin);
    ml_follower_close(self->follower);
    ml_bus_watch(self->bus, NULL, NULL);
    ml_process_route_signals(NULL);
    ml_mailbox_free(self->mailbox);
    self->follower = NULL;
    self->admin = NULL;
}

static int node_start_edge(lua_State *L) {
    node *self = begin_following(L);
    self->follower = ml_edge_node_start(self->bus, lua_toboolean(L, 2));
    return 0;
}

static int node_start_worker(lua_State *L) {
    int threads = (int)ml_lua_check_whole(L, 2, "threads", 1, ML_MAX_WORKERS);
    const char *cache = luaL_optstring(L, 3, NULL);
    node *self = begin_following(L);
    self->follower = ml_worker_node_start(self->bus, threads, cache);
    return 0;
}

static int node_start_standby(lua_State *L) {
    ml_lua_require_options(L, 2, ML_LUA_NAMES("store", "may_bootstrap", "force"));
    lua_getfield(L, 2, "store");
    ml_standby_options options = {.store = ml_lua_check_store_options(L, lua_gettop(L)),
                                  .may_bootstrap = ml_lua_flag_option(L, 2, "may_bootstrap"),
                                  .force = ml_lua_flag_option(L, 2, "force")};
    node *self = begin_following(L);
    lua_pushvalue(L, 1);
    ml_lua_anchor(L, 2);
    self->follower = ml_standby_start(self->bus, &options);
    return 0;
}

static int node_wait(lua_State *L) {
    node *self = check_following(L);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    double seconds = ml_lua_check_number(L, 3, "seconds", 0, 60);
    self->L = L;
    ml_mailbox_set_timer(self->mailbox, &self->mailbox->alarm, seconds);
    ml_run_watched_loop(self->mailbox->loop);
    return 0;
}

static int node_open_admin(lua_State *L) {
    node *self = check_following(L);
    ml_error error;
    if (!self->admin) self->admin = ml_admin_listen(self->mailbox, luaL_checkstring(L, 2), &error);
    return ml_lua_outcome(L, self->admin != NULL, &error);
}

static int node_send(lua_State *L) {
    node *self = check_following(L);
    lua_pushboolean(L, self->admin && ml_admin_send(self->admin, ml_lua_check_id(L, 2, "caller"),
                                                    ml_lua_to_slice(L, 3), lua_toboolean(L, 4)));
    return 1;
}

static int node_listen(lua_State *L) {
    ml_follower *edge = check_edge(L);
    ml_error error;
    ml_gateway *gateway = ml_edge_node_listen(edge, ml_lua_check_gateway_options(L, 2), &error);
    return gateway ? ml_lua_push_ports(L, gateway) : ml_lua_failure(L, error.message);
}

static int node_set_metrics(lua_State *L) {
    ml_edge_node_set_metrics(check_edge(L), ml_lua_to_slice(L, 2));
    return 0;
}

/* As the primary */

static int node_promote(lua_State *L) {
    node *self = check_following(L);
    luaL_argcheck(L, self->follower->state == ML_FOLLOWER_ELECTED, 1, "it was not elected");
    bool took_over;
    self->primary = ml_standby_promote(self->follower, &took_over);
    end_following(self);
    lua_pushboolean(L, took_over);
    return 1;
}

static bool is_accepting(void *server) { return ml_server_is_accepting(server); }
static bool is_healthy(void *server) { return ml_server_is_healthy(server); }
static bool submit(void *server, const ml_input *input) { return ml_server_request(server, input); }
static void release(void *server, ml_tick *tick) { ml_server_release(server, tick); }
static void on_change(void *server) { wake_loop(ml_server_mailbox(server)); }

/* The server and the primary are unaware of each other, and are joined only here. */
static int node_serve(lua_State *L) {
    node *self = check_node(L);
    ml_server *server = ml_lua_check_server(L, 2);
    const char *source = luaL_checkstring(L, 3);
    luaL_argcheck(L, self->primary, 1, "it is not the primary");
    ml_relay relay = {ml_primary_ticked,         ml_primary_durable,   ml_primary_set_clock,
                      ml_primary_has_room,       ml_engine_ticket_for, ml_primary_has_lost_edge,
                      ml_primary_forward_answer, ml_primary_finish,    self->primary};
    luaL_argcheck(L, ml_server_set_relay(server, relay), 2, "it has begun already");
    ml_local_server local = {is_accepting, is_healthy, submit, release, on_change, server};
    ml_primary_serve(self->primary, local, source, ml_server_engine(server));
    return 0;
}

static int node_is_deposed(lua_State *L) {
    node *self = check_node(L);
    lua_pushboolean(L, self->primary && ml_primary_is_deposed(self->primary));
    return 1;
}

static int node_resign(lua_State *L) {
    node *self = check_node(L);
    if (self->primary) ml_primary_free(self->primary);
    self->primary = NULL;
    return 0;
}

/* In any role */

static int node_drain_log(lua_State *L) {
    ml_buffer log = {0};
    ml_bus_drain_log(check_node(L)->bus, &log);
    return ml_lua_push_and_free(L, &log);
}

static int node_status(lua_State *L) {
    node *self = check_node(L);
    ml_buffer status = {0};
    if (self->primary) ml_primary_status(self->primary, &status);
    if (self->follower) ml_follower_status(self->follower, &status);
    return ml_lua_push_and_free(L, &status);
}

static int node_close(lua_State *L) {
    node *self = check_node(L);
    end_following(self);
    node_resign(L);
    if (ml_bus_close(self->bus) && ml_nats_shut_down()) ml_bus_free(self->bus);
    self->bus = NULL;
    return 0;
}

static int cluster_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"close", node_close},
        {"drain_log", node_drain_log},
        {"is_deposed", node_is_deposed},
        {"listen", node_listen},
        {"open_admin", node_open_admin},
        {"promote", node_promote},
        {"resign", node_resign},
        {"send", node_send},
        {"serve", node_serve},
        {"set_metrics", node_set_metrics},
        {"start_edge", node_start_edge},
        {"start_standby", node_start_standby},
        {"start_worker", node_start_worker},
        {"status", node_status},
        {"wait", node_wait},
        {NULL, NULL},
    };
    ml_bus_options options = {.url = ""};
    ML_READ_OPTIONS(L, 1, ML_OPTION("url", options.url), ML_OPTION("world", options.world),
                    ML_OPTION("node", options.node), ML_OPTION("creds", options.creds),
                    ML_OPTION("ca", options.ca), ML_OPTION("cert", options.cert),
                    ML_OPTION("key", options.key), ML_OPTION("lease_ms", options.lease_ms),
                    ML_OPTION("replicas", options.replicas),
                    ML_OPTION("stream_bytes", options.stream_bytes));
    node *self = ml_lua_new_object(L, sizeof *self, NODE, methods);
    ml_error error;
    self->bus = ml_bus_new(&options, &error);
    if (!self->bus) ml_nats_shut_down();
    return self->bus ? 1 : ml_lua_failure(L, error.message);
}

int luaopen_marchland_cluster(lua_State *L) {
    static const luaL_Reg functions[] = {{"open", cluster_open}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
