#include "cluster/standby.h"

#include <inttypes.h>

#include "cluster/replica.h"
#include "cluster/snapshot_server.h"
#include "cluster/tail.h"

typedef struct {
    ml_follower base;
    ml_standby_options options;
    ml_replica replica;
    ml_lease lease;
    ml_tail tail;
    bool tail_started; /* the tail goes on from the store's state */
    uint64_t term;
    ml_primary *primary;
    bool took_over;
} standby;

/* In this file, false means an error that is worth a retry, unless the bus was failed. */

/* The database server is probed before as well as after, since it may come back in between. */
static bool open_store(standby *self, ml_error *error) {
    const char *url = self->options.store.url;
    if (ml_store_is_down(url, error)) return false;
    if (ml_replica_open(&self->replica, error)) return true;
    if (!self->replica.store && ml_store_is_down(url, NULL)) return false;
    return ml_bus_fail(self->base.bus, "%s", error->message);
}

static bool ensure_store(standby *self, ml_error *error) {
    ml_replica *replica = &self->replica;
    if (replica->store) return true;
    self->tail_started = false;
    if (!open_store(self, error)) return false;
    ml_rpc_client_set_sequence(self->base.rpc, replica->state.sequence);
    ml_follower_set_state(&self->base, ML_FOLLOWER_JOINING);
    return true;
}

/* Becoming the primary */

static bool write_opening(ml_bus *bus, const ml_entry_header *opening, ml_error *error) {
    while (!ml_journal_put(bus, opening, (ml_slice){0}, error) && !bus->stopping) {
        ml_entry_header last;
        bool known = ml_journal_last(bus, &last, error);
        if (known && last.term == opening->term) return true;
        if (known && last.position + 1 != opening->position)
            return ml_fail(error, "another node has written to the stream, so this one stands by");
        ml_bus_warn_and_pause(bus, error->message);
    }
    return !bus->stopping;
}

static bool begin_term(standby *self, const ml_entry_header *head, bool took_over,
                       ml_error *error) {
    ml_bus *bus = self->base.bus;
    ml_replica *replica = &self->replica;
    ml_identity own = replica->identity;
    if (!own.world && self->options.force && replica->state.sequence) own.world = head->world;
    if (!own.world) own.world = ml_random_id();
    if (!own.author) own.author = ml_random_id();
    ml_entry_header opening = {.position = head->position + 1,
                               .world = own.world,
                               .author = own.author,
                               .term = ml_random_id(),
                               .epoch = ML_MAX(own.epoch, head->epoch) + 1,
                               .count = 1,
                               .from = replica->state,
                               .to = replica->state,
                               .guarded = head->guarded && head->world == own.world,
                               .took_over = took_over};
    if (!ml_journal_create(bus, error) || !ml_lease_write(&self->lease, bus->lease_ms, error) ||
        !ml_replica_set_identity(replica, own, error) || !ml_replica_close(replica, error) ||
        !write_opening(bus, &opening, error))
        return false;
    own.epoch = opening.epoch;
    own.alone = false;
    if (!ml_replica_set_identity(replica, own, error))
        return ml_bus_fail(bus, "%s", error->message);
    self->took_over = took_over;
    self->primary = ml_primary_new(self->lease, &opening);
    self->lease.bucket = NULL;
    ml_bus_log(bus, "info", "%s the primary of the world \"%s\", from tick %" PRIu64,
               took_over ? "taking over as" : "this is", bus->world, opening.from.sequence);
    return true;
}

static bool has_all_of(const standby *self, const ml_entry_header *head) {
    ml_state_id own = self->replica.state, last = ml_entry_state(head);
    uint64_t epoch = self->replica.identity.epoch;
    return own.sequence && epoch >= head->epoch &&
           (own.sequence > last.sequence || ml_state_equal(own, last));
}

static bool take_over_if_due(standby *self, const ml_entry_header *head, ml_error *error) {
    if (!head->term || !ml_lease_poll(&self->lease, error)) return !head->term;
    if (!ml_lease_expired(&self->lease)) return true;
    if (head->guarded && has_all_of(self, head)) return begin_term(self, head, true, error);
    return ml_fail(error, "the primary is gone, and may have acknowledged what this standby lacks. "
                          "Start the primary again, or go on from here with `serve --take-over`");
}

/* Following */

static bool copy_from_primary(standby *self, ml_error *error) {
    ml_bus *bus = self->base.bus;
    ml_replica *replica = &self->replica;
    ml_entry_header head;
    if (!ml_journal_last(bus, &head, error)) return false;
    if (head.world != replica->identity.world) return true;
    ml_remote_store from = ml_snapshot_store(bus, head.term);
    ml_range ticks = ml_whole_table(ML_TABLE_TICKS);
    ML_SCOPED_BUFFER(backup);
    ml_buffer_printf(&backup, "%s/replaced-%" PRId64 ".db", replica->options.folder, ml_wall_ms());
    bool backed_up = false;
    bool ok =
        from.base.narrow(&from.base, &ticks, error) && /* before the store is closed in vain */
        ml_replica_copy(replica, &from.base, ml_entry_state(&head), ml_buffer_cstring(&backup),
                        &backed_up, error) &&
        ml_replica_set_identity(replica, (ml_identity){.world = head.world, .epoch = head.epoch},
                                error);
    if (backed_up)
        ml_bus_log(bus, "warning", "this store had ticks that the primary lacks; it is kept as %s",
                   ml_buffer_cstring(&backup));
    self->base.snapshots += ok;
    return ok;
}

/* Drops its own ticks that a takeover left out, or else copies what it lacks from the primary. */
static bool recover_from_gap(standby *self, ml_error *error) {
    const ml_entry_header *next = &self->tail.header;
    ml_replica *replica = &self->replica;
    uint64_t had = replica->state.sequence;
    self->tail_started = false;
    ml_follower_set_state(&self->base, ML_FOLLOWER_JOINING);
    if (next->world == replica->identity.world && next->took_over && !next->entry &&
        next->from.sequence < had && ml_replica_rewind(replica, next->from, error)) {
        ml_bus_log(self->base.bus, "warning",
                   "dropped ticks %" PRIu64 " to %" PRIu64 ", which were never published",
                   next->from.sequence + 1, had);
        return true;
    }
    return ensure_store(self, error) && copy_from_primary(self, error);
}

/* Its reports make the primary guard the journal. Until then it could not take over. */
static void join_term(standby *self, const ml_entry_header *header) {
    if (self->term != header->term)
        ml_rpc_client_set_term(self->base.rpc, self->term = header->term);
    ml_follower_set_state(&self->base,
                          header->guarded ? ML_FOLLOWER_FOLLOWING : ML_FOLLOWER_JOINING);
}

static bool store_entry(standby *self, ml_slice ticks, ml_error *error) {
    ml_replica *replica = &self->replica;
    const ml_entry_header *header = &self->tail.header;
    ml_lease_restart_timer(&self->lease);
    self->tail_started = false;
    if (!ml_replica_set_identity(
            replica, (ml_identity){.world = header->world, .epoch = header->epoch}, error))
        return false;
    ml_journal_tick tick;
    for (ml_reader in = ml_reader_of(ticks); ml_journal_next_tick(&in, &tick);) {
        for (ml_store_status status; !ml_store_has_room(replica->store); ml_sleep_ms(5)) {
            ml_store_get_status(replica->store, &status);
            if (status.failing || self->base.bus->stopping)
                return ml_fail(error, "the store is failing: %s", status.problem.message);
        }
        ml_replica_append(replica, &tick);
    }
    join_term(self, header);
    return self->tail_started = true;
}

/* Stores entries until the journal falls silent, and then considers a takeover. */
static bool follow(standby *self, ml_error *error) {
    ml_replica *replica = &self->replica;
    if (!replica->state.sequence || replica->identity.alone) return copy_from_primary(self, error);
    if (!self->tail_started)
        ml_tail_start(&self->tail, replica->identity.world, replica->identity.epoch,
                      replica->state);
    self->tail_started = true;
    ml_slice ticks;
    ml_tail_outcome outcome;
    while ((outcome = ml_tail_next(&self->tail, &ticks)) == ML_TAIL_ENTRY)
        if (!store_entry(self, ticks, error)) return false;
    if (outcome == ML_TAIL_GAP) return recover_from_gap(self, error);
    if (outcome == ML_TAIL_RETRY) {
        ml_lease_restart_timer(&self->lease);
        return true;
    }
    ml_entry_header head = self->tail.header;
    if (head.term) join_term(self, &head);
    return take_over_if_due(self, &head, error);
}

/* Deciding whether to lead or follow */

typedef enum { HOLDER_UNKNOWN, HOLDER_ALIVE, HOLDER_GONE } holder;

/* Polls the lease's holder once. `own` says that it was this folder's last server, which is gone if
 * nothing answers its RPC subject. */
static bool watch_holder(standby *self, const ml_entry_header *head, bool own, holder *found,
                         ml_error *error) {
    ml_bus *bus = self->base.bus;
    ml_lease *lease = &self->lease;
    uint64_t before = lease->seen_at ? lease->revision : 0;
    if ((!head->term && !ml_journal_create(bus, error)) || !ml_lease_poll(lease, error))
        return false;
    /* Only a new folder skips the wait: NATS may have lost everything under a live primary. */
    bool first = !lease->revision && !head->term && !self->replica.identity.epoch;
    ML_SCOPED_BUFFER(answer);
    bool crashed = own && head->term &&
                   ml_bus_request(bus, ml_bus_subject(bus, "desk", head->term), (ml_slice){0},
                                  &answer) == NATS_NO_RESPONDERS;
    bool renewed = before && lease->revision && before != lease->revision; /* and not deleted */
    *found = first || crashed || ml_lease_expired(lease) ? HOLDER_GONE
             : renewed                                   ? HOLDER_ALIVE
                                                         : HOLDER_UNKNOWN;
    if (*found == HOLDER_UNKNOWN) ml_sleep_ms(ML_BUS_POLL_MS / 2);
    return true;
}

static bool wrote_last(const standby *self, const ml_entry_header *head) {
    const ml_identity *own = &self->replica.identity;
    if (!head->term) return own->author || (self->options.may_bootstrap && !own->epoch);
    if (!own->author || own->world != head->world) return false;
    return (own->author == head->author || own->epoch > head->epoch) &&
           (self->options.may_bootstrap || self->replica.state.sequence >= head->to.sequence);
}

/* For a folder that does not hold the journal's world, or under `force`. */
static bool replace_world(standby *self, const ml_entry_header *head, ml_error *error) {
    ml_bus *bus = self->base.bus;
    holder found;
    if (!watch_holder(self, head, false, &found, error)) return false;
    if (found == HOLDER_UNKNOWN) return true;
    if (found == HOLDER_ALIVE)
        return ml_bus_fail(bus,
                           "the world \"%s\" has a primary already. Stop that, or name another "
                           "world with --world, or join this one with `marchland standby`",
                           bus->world);
    if (head->guarded && !self->options.force)
        return ml_bus_fail(
            bus,
            "NATS has a world \"%s\", with a standby, and this folder does not hold it. Name "
            "another with --world, or put this one in its place with --take-over",
            bus->world);
    return begin_term(self, head, false, error);
}

static bool join_world(standby *self, const ml_entry_header *head, ml_error *error) {
    if (!self->replica.state.sequence)
        return ml_replica_set_identity(&self->replica, (ml_identity){.world = head->world}, error);
    return ml_bus_fail(
        self->base.bus,
        "%s holds a world that is not the cluster's \"%s\". Give a standby a new folder",
        self->replica.options.folder, self->base.bus->world);
}

static bool step(standby *self, ml_error *error) {
    ml_entry_header head;
    if (!ensure_store(self, error)) return false;
    if (!ml_journal_last(self->base.bus, &head, error)) {
        ml_lease_restart_timer(&self->lease);
        return false;
    }
    bool foreign = head.term && head.world != self->replica.identity.world;
    if (self->options.force || (foreign && self->options.may_bootstrap))
        return replace_world(self, &head, error);
    if (foreign) return join_world(self, &head, error);
    if (wrote_last(self, &head)) {
        holder found;
        if (!watch_holder(self, &head, true, &found, error)) return false;
        if (found == HOLDER_GONE) return begin_term(self, &head, false, error);
        if (found == HOLDER_UNKNOWN) return true;
    }
    if (head.term && (self->replica.state.sequence || ml_entry_state(&head).sequence))
        return follow(self, error);
    return ml_fail(error, "NATS has no ticks of the world \"%s\": waiting for its primary",
                   self->base.bus->world);
}

static void *run(void *context) {
    standby *self = context;
    ml_bus *bus = self->base.bus;
    ml_error error = {0};
    while (!ensure_store(self, &error) && !bus->stopping) ml_bus_warn_and_pause(bus, error.message);
    if (!bus->stopping && ml_bus_connect(bus)) {
        self->tail = ml_tail_open(bus);
        while (!bus->stopping && !self->primary)
            if (!step(self, &error)) ml_bus_warn_and_pause(bus, error.message);
        ml_tail_close(&self->tail);
    }
    ml_lease_close(&self->lease);
    if (self->primary) ml_follower_set_state(&self->base, ML_FOLLOWER_ELECTED);
    return NULL;
}

static void on_durable(void *context, ml_tick *tick) {
    ml_rpc_client_set_sequence(((standby *)context)->base.rpc, tick->sequence);
    ml_tick_release(tick);
}

static void release(ml_follower *base) {
    standby *self = (standby *)base;
    ml_replica_close(&self->replica, NULL);
    if (self->primary) ml_primary_free(self->primary);
}

ml_follower *ml_standby_start(ml_bus *bus, const ml_standby_options *options) {
    standby *self = ML_NEW(standby);
    self->base = (ml_follower){.bus = bus, .role = ML_NODE_STANDBY, .release = release};
    self->options = *options;
    self->replica.options = options->store;
    self->replica.options.on_durable = on_durable;
    self->replica.options.context = self;
    self->lease.bus = bus;
    self->base.rpc = ml_rpc_client_start(bus, ML_NODE_STANDBY, NULL);
    self->base.thread = ml_thread_start("ml-follower", run, self);
    return &self->base;
}

ml_primary *ml_standby_promote(ml_follower *base, bool *took_over) {
    standby *self = (standby *)base;
    ml_primary *primary = self->primary;
    self->primary = NULL;
    *took_over = self->took_over;
    return primary;
}
