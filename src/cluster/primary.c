#include "cluster/primary.h"

#include "base/builder.h"
#include "base/periodic_task.h"
#include "cluster/snapshot_server.h"

enum { RENEWALS_IN_LEASE = 4 };

struct ml_primary {
    ml_bus *bus;
    ml_entry_header opening;
    ml_lease lease; /* only `renewal` uses it while that runs */
    ml_periodic_task *renewal;
    ml_publisher *publisher;
    ml_edge_tracker *edges;
    ml_rpc_server *rpc; /* it and the next two exist while it serves */
    ml_snapshot_server *snapshots;
    ml_remote_pool *pool;
    ml_buffer shared_notes, own_notes; /* for the journal, and for this node's gateway */

    pthread_mutex_t mutex; /* guards these two against `renewal` */
    ml_local_server server;
    ml_engine *engine; /* NULL unless it serves */
};

/* The lease */

static bool is_serving(ml_primary *self) {
    ML_SCOPED_LOCK(&self->mutex);
    return self->engine != NULL;
}

/* It takes the lease back from any node that wrote it, unless the journal shows a takeover. */
static void renew(ml_primary *self) {
    ml_error error;
    ml_entry_header last;
    if (ml_lease_write(&self->lease, self->bus->lease_ms, &error)) {
        if (is_serving(self)) ml_edge_tracker_listening(self->edges, ml_monotonic_ms());
        return;
    }
    if (ml_journal_last(self->bus, &last, &error) &&
        (ml_publisher_check_deposed(self->publisher, &last) ||
         ((last.term || ml_journal_create(self->bus, &error)) &&
          ml_lease_poll(&self->lease, &error) &&
          ml_lease_write(&self->lease, self->bus->lease_ms, &error))))
        return;
    ml_bus_warn_and_pause(self->bus, error.message);
}

static bool is_healthy(ml_primary *self) {
    ML_SCOPED_LOCK(&self->mutex);
    return !self->engine || self->server.is_healthy(self->server.context);
}

static void renew_if_healthy(void *context) {
    ml_primary *self = context;
    if (ml_primary_is_deposed(self)) return;
    ml_entry_header last;
    if (is_healthy(self))
        renew(self);
    else if (ml_journal_last(self->bus, &last, NULL))
        ml_publisher_check_deposed(self->publisher, &last);
}

/* Ticks */

static void share(ml_primary *self, uint64_t node, ml_note note) {
    ml_buffer_varint(&self->shared_notes, node);
    ml_note_add(&self->shared_notes, note);
}

/* A login also ends that player's sessions on the other nodes, by an ML_NOTE_DISCONNECT. Its node
 * is the one that is to ignore it. */
static void route_reply(ml_primary *self, ml_note reply) {
    ml_reply_route route = ml_rpc_server_route(self->rpc, reply.to);
    reply.to = route.ticket;
    if (route.node == self->bus->id)
        ml_note_add(&self->own_notes, reply);
    else if (route.node)
        share(self, route.node, reply);
    if (!route.login) return;
    ml_slice player = ml_codec_get(ml_codec_get(reply.body, "value"), "player");
    ml_note elsewhere = {ML_NOTE_DISCONNECT, (uint64_t)ml_codec_number(player, 0), {0}};
    if (!elsewhere.to) return;
    share(self, route.node, elsewhere);
    if (route.node != self->bus->id) ml_note_add(&self->own_notes, elsewhere);
}

void ml_primary_durable(void *context, ml_tick *tick) {
    ml_primary *self = context;
    self->shared_notes.size = self->own_notes.size = 0;
    ml_note note;
    for (ml_reader in = ml_reader_of(ml_buffer_slice(&tick->notes)); ml_note_next(&in, &note);) {
        if (note.type == ML_NOTE_REPLY) {
            route_reply(self, note);
            continue;
        }
        if (note.type != ML_NOTE_LOG) share(self, 0, note);
        if (note.type != ML_NOTE_ROW) ml_note_add(&self->own_notes, note);
    }
    ml_buffer all = tick->notes;
    tick->notes = self->own_notes;
    self->own_notes = all;
    ml_publisher_add(self->publisher, tick, ml_buffer_slice(&self->shared_notes));
}

void ml_primary_ticked(void *context, const ml_tick *tick) {
    ml_remote_pool_feed(((ml_primary *)context)->pool, tick);
}

void ml_primary_set_clock(void *context, ml_time now, double rate) {
    ml_rpc_server_set_clock(((ml_primary *)context)->rpc, now, rate);
}

bool ml_primary_has_room(void *context) {
    return ml_publisher_has_room(((ml_primary *)context)->publisher);
}

bool ml_primary_has_lost_edge(void *context, uint64_t gateway) {
    return ml_edge_tracker_is_lost(((ml_primary *)context)->edges, gateway);
}

bool ml_primary_forward_answer(void *context, uint64_t ticket, uint64_t sequence, ml_slice reply) {
    return ml_rpc_server_forward_answer(((ml_primary *)context)->rpc, ticket, sequence, reply);
}

bool ml_primary_is_deposed(const ml_primary *self) {
    return ml_publisher_stats_of(self->publisher).deposed;
}

/* Beginning and ending */

ml_primary *ml_primary_new(ml_lease lease, const ml_entry_header *opening) {
    ml_primary *self = ML_NEW(ml_primary);
    *self = (ml_primary){.bus = lease.bus, .opening = *opening, .lease = lease};
    pthread_mutex_init(&self->mutex, NULL);
    self->edges = ml_edge_tracker_new(self->bus->lease_ms / RENEWALS_IN_LEASE);
    self->publisher = ml_publisher_start(self->bus, opening, &self->server);
    self->renewal = ml_periodic_task_start("ml-lease", self->bus->lease_ms / RENEWALS_IN_LEASE,
                                           renew_if_healthy, self);
    return self;
}

void ml_primary_serve(ml_primary *self, ml_local_server server, const char *source,
                      ml_engine *engine) {
    uint64_t term = self->opening.term;
    pthread_mutex_lock(&self->mutex);
    self->server = server;
    self->engine = engine;
    pthread_mutex_unlock(&self->mutex);
    self->pool = ml_remote_pool_start(self->bus, term, engine);
    self->snapshots = ml_snapshot_server_start(self->bus, term, source);
    self->rpc = ml_rpc_server_start(self->bus, term, &self->server, self->publisher, self->pool,
                                    self->edges);
    ml_bus_watch(self->bus, server.on_change, server.context);
}

static void stop_serving(ml_primary *self) {
    ml_bus_watch(self->bus, NULL, NULL);
    ml_engine_set_remote_workers(self->engine, NULL);
    ml_rpc_server_stop(self->rpc);
    ml_snapshot_server_stop(self->snapshots);
    ml_remote_pool_stop(self->pool);
    ML_SCOPED_LOCK(&self->mutex);
    self->engine = NULL;
}

bool ml_primary_finish(void *context, ml_error *error) {
    ml_primary *self = context;
    bool released = ml_publisher_finish(self->publisher);
    if (self->engine) stop_serving(self);
    return released || ml_fail(error, "they did not reach NATS");
}

void ml_primary_free(ml_primary *self) {
    ml_primary_finish(self, NULL);
    ml_periodic_task_stop(self->renewal);
    if (!ml_primary_is_deposed(self)) ml_lease_write(&self->lease, 0, NULL);
    ml_lease_close(&self->lease);
    ml_publisher_free(self->publisher);
    ml_edge_tracker_free(self->edges);
    ml_buffer_free(&self->shared_notes);
    ml_buffer_free(&self->own_notes);
    free(self);
}

void ml_primary_status(ml_primary *self, ml_buffer *out) {
    ml_publisher_stats now = ml_publisher_stats_of(self->publisher);
    ml_remote_pool_stats work =
        self->engine ? ml_remote_pool_stats_of(self->pool) : (ml_remote_pool_stats){0};
    ml_builder status = ml_build_map(out);
    ml_put_text(&status, "role", "primary");
    ml_put_text(&status, "world", self->bus->world);
    ml_put_text(&status, "node", self->bus->node);
    ml_put_bool(&status, "connected", self->bus->connected);
    ml_put_bool(&status, "guarded", now.guarding);
    ml_put_number(&status, "epoch", (double)self->opening.epoch);
    ml_put_number(&status, "published_sequence", (double)now.published_sequence);
    ml_put_number(&status, "published_bytes", (double)now.published_bytes);
    ml_put_number(&status, "lag_ticks",
                  (double)(now.sequence - ML_MIN(now.published_sequence, now.sequence)));
    ml_put_number(&status, "seats", work.active);
    ml_put_number(&status, "answers", (double)work.answers);
    ml_put_number(&status, "late_answers", (double)work.late_answers);
    if (self->engine) ml_rpc_server_list_nodes(self->rpc, ml_builder_key(&status, "nodes"));
    ml_builder_end(&status);
}
