#include "cluster/rpc_server.h"

#include "base/builder.h"
#include "base/periodic_task.h"
#include "cluster/rpc_answers.h"

/* The engine's ticket for an edge's request is REMOTE, perhaps LOGIN, the edge's slot, and the
 * edge's own count. It stays below 2^53, since some pass through Lua. Slots are given out in
 * rotation, so that a late reply does not reach a newer edge. */
#define REMOTE (UINT64_C(1) << 52)
#define LOGIN (UINT64_C(1) << 51)
enum { COUNT_BITS = 40, SLOTS = 2048 };
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

typedef struct {
    uint64_t id, slot, sequence, lag_ticks, connections;
    ml_node_role role;
    char name[ML_BUS_NAME_BYTES + 1];
    double heard_at;
    uint64_t batch;    /* the last that was accepted */
    ml_buffer refused; /* the tickets of that batch that were refused */
} node;

struct ml_rpc_server {
    ml_bus *bus;
    const ml_local_server *server;
    ml_publisher *publisher;
    ml_remote_pool *pool;
    ml_edge_tracker *edges;
    uint64_t term;
    ml_answer_sender *answers;
    ml_subscription *reports;
    ml_periodic_task *task;
    _Atomic uint64_t slots[SLOTS];
    uint64_t last_slot;

    pthread_mutex_t mutex; /* guards the rest */
    ML_VEC(node) nodes;
    double time, time_at, rate;
};

const char *const ml_node_role_names[ML_NODE_ROLES] = {"edge", "standby", "worker"};

uint64_t ml_engine_ticket_for(const ml_input *request) {
    return request->ticket | (ml_input_type_of(request->name)->logs_in ? LOGIN : 0);
}

ml_reply_route ml_rpc_server_route(const ml_rpc_server *self, uint64_t ticket) {
    if (!(ticket & REMOTE)) return (ml_reply_route){self->bus->id, ticket & ~LOGIN, ticket & LOGIN};
    return (ml_reply_route){self->slots[(ticket >> COUNT_BITS) % SLOTS],
                            ML_GATEWAY_FIRST_TICKET + (ticket & COUNT_MASK), ticket & LOGIN};
}

bool ml_rpc_server_forward_answer(ml_rpc_server *self, uint64_t ticket, uint64_t sequence,
                                  ml_slice reply) {
    if (!(ticket & REMOTE)) return false;
    ml_reply_route route = ml_rpc_server_route(self, ticket);
    ml_query_answer answer = {self->term, sequence, route.ticket, reply};
    if (route.node) ml_answer_send(self->answers, route.node, &answer);
    return true;
}

static void forget(ml_rpc_server *self, node *gone, const char *how) {
    ml_bus_log(self->bus, "info", "the %s %s %s", ml_node_role_names[gone->role], gone->name, how);
    self->slots[gone->slot] = 0;
    ml_buffer_free(&gone->refused);
    memmove(gone, gone + 1,
            (size_t)(self->nodes.items + --self->nodes.count - gone) * sizeof *gone);
}

static node *find_or_add(ml_rpc_server *self, const node *wanted) {
    for (size_t i = 0; i < self->nodes.count; i++)
        if (self->nodes.items[i].id == wanted->id) return &self->nodes.items[i];
    if (self->nodes.count == ML_MAX_NODES) return NULL;
    while (self->slots[++self->last_slot % SLOTS]) continue;
    ML_PUSH(self->nodes, *wanted);
    node *added = &self->nodes.items[self->nodes.count - 1];
    added->slot = self->last_slot % SLOTS;
    self->slots[added->slot] = added->id;
    ml_bus_log(self->bus, "info", "the %s %s has joined", ml_node_role_names[added->role],
               added->name);
    return added;
}

static void submit_batch(ml_rpc_server *self, node *edge, ml_reader *in) {
    edge->refused.size = 0;
    while (ml_reader_more(in)) {
        ml_input request = ml_input_read(in);
        uint64_t ticket = request.ticket;
        request.ticket = REMOTE | edge->slot << COUNT_BITS | (ticket & COUNT_MASK);
        bool known = ml_input_type_of(request.name)->source == ML_FROM_CLIENT;
        if (in->failed || !known || !self->server->submit(self->server->context, &request))
            ml_buffer_varint(&edge->refused, ticket);
    }
}

static void on_report(void *context, ml_slice report, ml_buffer *answer) {
    ml_rpc_server *self = context;
    ML_SCOPED_LOCK(&self->mutex);
    ml_reader in = ml_reader_of(report);
    uint8_t format = ml_read_byte(&in);
    node sender = {.id = ml_read_varint(&in)};
    sender.role = (ml_node_role)ml_read_byte(&in);
    bool leaving = ml_read_byte(&in);
    ml_slice name = ml_read_sized(&in), version = ml_read_sized(&in);
    uint64_t sequence = ml_read_varint(&in), connections = ml_read_varint(&in);
    uint64_t batch = ml_read_varint(&in), latest = ml_publisher_stats_of(self->publisher).sequence;
    uint64_t gateway = sender.role == ML_NODE_EDGE ? ml_read_varint(&in) : 0;
    if (in.failed || format != ML_BUS_FORMAT || sender.role >= ML_NODE_ROLES || !sender.id) return;
    if (name.size) memcpy(sender.name, name.data, ML_MIN(name.size, (size_t)ML_BUS_NAME_BYTES));
    node *from = find_or_add(self, &sender);
    if (!from) return;
    if (gateway) ml_edge_tracker_heard(self->edges, gateway, leaving, ml_monotonic_ms());
    if (leaving) {
        forget(self, from, "has left");
        return;
    }
    if (from->role == ML_NODE_STANDBY) ml_publisher_standby_heartbeat(self->publisher);
    /* Only the same version is sure to run the rules alike. */
    if (from->role == ML_NODE_WORKER && ml_slice_is(version, ML_VERSION))
        ml_remote_pool_heartbeat(self->pool, from->id);
    else if (from->role == ML_NODE_WORKER && !from->heard_at)
        ml_bus_log(self->bus, "warning", "the worker %s is another version, so it gets no work",
                   from->name);
    from->heard_at = ml_monotonic_seconds();
    from->sequence = sequence;
    from->lag_ticks = latest - ML_MIN(sequence, latest);
    from->connections = connections;
    bool accepted = batch <= from->batch ||
                    (self->time_at && self->server->is_accepting(self->server->context));
    if (accepted && batch > from->batch) {
        from->batch = batch;
        submit_batch(self, from, &in);
    }
    ml_buffer_byte(answer, accepted);
    ml_buffer_byte(answer, self->time_at != 0);
    ml_buffer_varint(answer,
                     (uint64_t)(self->time + (from->heard_at - self->time_at) * 1000 * self->rate));
    ml_buffer_varint(answer, (uint64_t)(self->rate * 1e6 + 0.5));
    ml_buffer_varint(answer, latest);
    if (batch == from->batch) ml_buffer_add(answer, from->refused.data, from->refused.size);
}

static void serve_next(void *context) {
    ml_rpc_server *self = context;
    ml_bus_serve_next(self->reports, on_report, self);
    double oldest =
        ml_monotonic_seconds() - ML_NODE_TIMEOUT_LEASES * (self->bus->lease_ms / 1000.0);
    ML_SCOPED_LOCK(&self->mutex);
    for (size_t i = self->nodes.count; i--;)
        if (self->nodes.items[i].heard_at < oldest)
            forget(self, &self->nodes.items[i], "is no longer heard");
}

ml_rpc_server *ml_rpc_server_start(ml_bus *bus, uint64_t term, const ml_local_server *server,
                                   ml_publisher *publisher, ml_remote_pool *pool,
                                   ml_edge_tracker *edges) {
    ml_rpc_server *self = ML_NEW(ml_rpc_server);
    *self = (ml_rpc_server){
        .bus = bus, .server = server, .publisher = publisher, .pool = pool, .edges = edges};
    pthread_mutex_init(&self->mutex, NULL);
    self->term = term;
    self->answers = ml_answer_sender_start(bus);
    self->reports = ml_bus_subscribe(bus, ml_bus_subject(bus, "desk", term));
    self->task = ml_periodic_task_start("ml-rpc-server", 0, serve_next, self);
    return self;
}

void ml_rpc_server_stop(ml_rpc_server *self) {
    ml_periodic_task_stop(self->task);
    ml_bus_unsubscribe(self->reports);
    ml_answer_sender_stop(self->answers);
    for (size_t i = 0; i < self->nodes.count; i++) ml_buffer_free(&self->nodes.items[i].refused);
    free(self->nodes.items);
    free(self);
}

void ml_rpc_server_set_clock(ml_rpc_server *self, ml_time now, double rate) {
    ML_SCOPED_LOCK(&self->mutex);
    self->time = (double)now;
    self->time_at = ml_monotonic_seconds();
    self->rate = rate;
}

void ml_rpc_server_list_nodes(ml_rpc_server *self, ml_buffer *out) {
    enum { SILENT_MS = 1000 }; /* after that, its last reported lag is out of date */
    uint64_t latest = ml_publisher_stats_of(self->publisher).sequence;
    ML_SCOPED_LOCK(&self->mutex);
    ml_encode_list(out, self->nodes.count);
    for (size_t i = 0; i < self->nodes.count; i++) {
        const node *each = &self->nodes.items[i];
        uint64_t silent_ms = (uint64_t)((ml_monotonic_seconds() - each->heard_at) * 1000);
        uint64_t lag_ticks =
            silent_ms < SILENT_MS ? each->lag_ticks : latest - ML_MIN(each->sequence, latest);
        ml_builder row = ml_build_map(out);
        ml_put_number(&row, "connections", (double)each->connections);
        ml_put_number(&row, "lag_ticks", (double)lag_ticks);
        ml_put_text(&row, "name", each->name);
        ml_put_text(&row, "role", ml_node_role_names[each->role]);
        ml_put_number(&row, "sequence", (double)each->sequence);
        ml_put_number(&row, "silent_ms", (double)silent_ms);
        ml_builder_end(&row);
    }
}
