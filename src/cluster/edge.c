/* An edge: a gateway that takes its ticks from the journal, and sends its clients' requests to the
 * primary. After a gap in the journal it copies the world anew, and its clients reconnect. */
#include <malloc.h>

#include "base/error.h"
#include "cluster/follower.h"
#include "cluster/snapshot_server.h"
#include "cluster/tail.h"
#include "net/probes.h"
#include "world/refusal.h"

typedef struct {
    ml_follower base;
    bool dev;
    ml_scene *scene; /* until it listens */
    ml_gateway *_Atomic gateway;
    ml_probes probes;
    ml_tail tail;
    uint64_t term, gateway_id;
} edge;

/* Following */

static ml_scene *copy_scene(edge *self, ml_entry_header *head, ml_error *error) {
    ml_world *world = ml_snapshot_fetch_world(self->base.bus, ML_WORLD_COPY, head, error);
    ML_SCOPED_BUFFER(snapshot);
    if (world) ml_world_snapshot(world, &snapshot);
    ml_world_free(world);
    if (!snapshot.size) return NULL;
    ml_scene *scene = ml_scene_new(self->dev);
    if (ml_scene_apply(scene, ml_buffer_slice(&snapshot), error)) return scene;
    ml_scene_free(scene);
    return NULL;
}

static bool join(edge *self) {
    ml_follower *base = &self->base;
    ml_entry_header head;
    ml_error error;
    ml_follower_set_state(base, ML_FOLLOWER_JOINING);
    ml_scene *scene = copy_scene(self, &head, &error);
    malloc_trim(0);
    if (!scene) {
        ml_bus_warn_and_pause(base->bus, error.message);
        return false;
    }
    base->snapshots++;
    ml_rpc_client_clear(base->rpc);
    ml_rpc_client_set_sequence(base->rpc, ml_entry_state(&head).sequence);
    if (self->gateway) {
        ml_rpc_client_set_gateway(base->rpc, ++self->gateway_id);
        ml_gateway_replace_scene(self->gateway, scene);
    } else {
        self->scene = scene;
        ml_follower_set_state(base, ML_FOLLOWER_LOADED);
        while (!self->gateway && !base->bus->stopping) ml_sleep_ms(2);
    }
    ml_rpc_client_set_term(base->rpc, self->term = head.term);
    ml_tail_start(&self->tail, head.world, head.epoch, ml_entry_state(&head));
    ml_follower_set_state(base, ML_FOLLOWER_FOLLOWING);
    return true;
}

/* The gateway gets the replies to this edge's requests, and the notes that are for every edge. */
static void publish_tick(edge *self, const ml_journal_tick *stored) {
    ml_tick *tick = ml_journal_copy_tick(stored);
    uint64_t node;
    ml_note note;
    for (ml_reader in = ml_reader_of(stored->notes); ml_journal_next_note(&in, &node, &note);) {
        bool own = node == self->base.bus->id;
        if (note.type == ML_NOTE_REPLY && own) ml_rpc_client_complete(self->base.rpc, note.to);
        if (note.type == ML_NOTE_REPLY ? own : note.type != ML_NOTE_ROW && !own)
            ml_note_add(&tick->notes, note);
    }
    ml_gateway_publish(self->gateway, tick);
    ml_rpc_client_set_sequence(self->base.rpc, stored->sequence);
}

static void follow(edge *self) {
    ml_slice ticks;
    for (ml_tail_outcome outcome; (outcome = ml_tail_next(&self->tail, &ticks)) != ML_TAIL_GAP;) {
        if (self->base.bus->stopping) return;
        if (outcome != ML_TAIL_ENTRY) continue;
        if (self->tail.header.term != self->term) {
            ml_bus_log(self->base.bus, "info", "there is a new primary");
            ml_rpc_client_set_term(self->base.rpc, self->term = self->tail.header.term);
        }
        ml_journal_tick tick;
        for (ml_reader in = ml_reader_of(ticks); ml_journal_next_tick(&in, &tick);)
            publish_tick(self, &tick);
    }
    ml_bus_log(self->base.bus, "warning",
               "the stream does not go on from this edge's tick, so it copies the world again");
}

static void *run(void *context) {
    edge *self = context;
    if (!ml_bus_connect(self->base.bus)) return NULL;
    self->tail = ml_tail_open(self->base.bus);
    while (!self->base.bus->stopping)
        if (join(self)) follow(self);
    ml_tail_close(&self->tail);
    return NULL;
}

/* For the RPC client */

static void on_clock(void *context, ml_time now, double rate) {
    ml_gateway *gateway = ((edge *)context)->gateway;
    if (gateway) ml_gateway_set_clock(gateway, now, rate);
}

static void on_answer(void *context, uint64_t ticket, ml_slice reply) {
    ml_gateway_reply(((edge *)context)->gateway, ticket, reply);
}

static void on_refusal(void *context, uint64_t ticket, const char *reason, const char *why) {
    ML_SCOPED_BUFFER(body);
    ml_builder reply = ml_build_map(&body);
    ml_put_refusal(&reply, reason, why);
    ml_put_bool(&reply, "ok", false);
    ml_builder_end(&reply);
    on_answer(context, ticket, ml_buffer_slice(&body));
}

/* For the gateway */

static bool on_request(void *context, const ml_input *request) {
    return ml_rpc_client_submit(((edge *)context)->base.rpc, request);
}

static void on_failure(void *context, const char *message) {
    ml_bus_fail(((edge *)context)->base.bus, "%s", message);
}

static void on_log(void *context, const char *level, const char *event, const char *message) {
    ml_bus_log_event(((edge *)context)->base.bus, level, event, message);
}

static bool is_ready(edge *self) {
    return self->base.state == ML_FOLLOWER_FOLLOWING &&
           ml_rpc_client_stats_of(self->base.rpc).accepting;
}

static int on_page(void *context, const char *path, ml_buffer *body, const char **content_type) {
    edge *self = context;
    return ml_probes_page(&self->probes, path, true, is_ready(self), body, content_type);
}

/* Starting and stopping */

static void add_status(ml_follower *base, ml_builder *status) {
    edge *self = (edge *)base;
    ml_put_bool(status, "ready", is_ready(self));
    ml_put_number(status, "requests", (double)ml_rpc_client_stats_of(base->rpc).requests);
    if (!self->gateway) return;
    ML_SCOPED_BUFFER(stats);
    ml_gateway_stats(self->gateway, &stats);
    ml_slice connections = ml_codec_get(ml_buffer_slice(&stats), "connections");
    ml_rpc_client_set_connections(base->rpc, (uint64_t)ml_codec_number(connections, 0));
    ml_put_encoded(status, "gateway", ml_buffer_slice(&stats));
}

static void release(ml_follower *base) {
    edge *self = (edge *)base;
    ml_gateway_stop(self->gateway);
    ml_scene_free(self->scene);
    ml_probes_free(&self->probes);
}

ml_follower *ml_edge_node_start(ml_bus *bus, bool dev) {
    edge *self = ML_NEW(edge);
    self->base = (ml_follower){
        .bus = bus, .role = ML_NODE_EDGE, .add_status = add_status, .release = release};
    self->dev = dev;
    self->probes = ML_PROBES_EMPTY;
    self->base.rpc = ml_rpc_client_start(
        bus, ML_NODE_EDGE, &(ml_rpc_client_owner){on_clock, on_refusal, on_answer, self});
    self->gateway_id = ML_FIRST_EDGE_GATEWAY + ml_gateway_new_id();
    ml_rpc_client_set_gateway(self->base.rpc, self->gateway_id);
    self->base.thread = ml_thread_start("ml-follower", run, self);
    return &self->base;
}

ml_gateway *ml_edge_node_listen(ml_follower *base, ml_gateway_options options, ml_error *error) {
    edge *self = (edge *)base;
    ml_scene *scene = base->state == ML_FOLLOWER_LOADED ? self->scene : NULL;
    if (!scene) return ML_FAIL_NULL(error, "the edge has no world to serve");
    self->scene = NULL;
    options.id = self->gateway_id;
    options.submit = on_request;
    options.failed = on_failure;
    options.page = on_page;
    options.log = on_log;
    options.context = self;
    ml_rpc_client_clear(base->rpc);
    self->gateway = ml_gateway_start(&options, scene, error);
    return self->gateway;
}

void ml_edge_node_set_metrics(ml_follower *base, ml_slice text) {
    ml_probes_set_metrics(&((edge *)base)->probes, text);
}
