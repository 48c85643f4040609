/* A remote worker: an engine that follows the primary's change sets and answers its requests. It
 * copies the world at the start and for each new primary, and fetches ticks that it missed. */
#include "cluster/follower.h"
#include "cluster/remote_workers.h"
#include "cluster/snapshot_server.h"

enum { SILENCE_MS = 300 }; /* then it looks for a new primary */

typedef struct {
    ml_follower base;
    int threads;
    char *cache;
    uint64_t term;
    ml_engine *engine; /* NULL once it has failed */
    ml_buffer answer;
} worker_node;

static uint64_t sequence_of(const worker_node *self) {
    return ml_engine_world(self->engine)->sequence;
}

static void drop_engine(worker_node *self) {
    if (self->engine) ml_engine_free(self->engine);
    self->engine = NULL;
}

static bool apply(worker_node *self, ml_slice changes, ml_error *error) {
    if (!ml_engine_follow(self->engine, changes, error)) {
        drop_engine(self);
        return false;
    }
    ml_rpc_client_set_sequence(self->base.rpc, sequence_of(self));
    return true;
}

static bool join(worker_node *self, ml_error *error) {
    ml_bus *bus = self->base.bus;
    ml_entry_header head;
    ml_world *world = ml_snapshot_fetch_world(bus, ML_WORLD_FULL, &head, error);
    if (!world) return false;
    self->term = head.term;
    self->base.snapshots++;
    self->engine = ml_engine_new(
        world, NULL, &(ml_engine_options){.workers = self->threads, .cache = self->cache});
    return apply(self, (ml_slice){0}, error);
}

static bool apply_row(void *context, const ml_row *row, ml_error *error) {
    worker_node *self = context;
    if (row->key == sequence_of(self) + 1) return apply(self, row->bytes, error);
    drop_engine(self);
    return ml_fail(error, "the primary no longer has the ticks that this worker missed");
}

/* Those that are not yet durable are fetched when the next change set comes. */
static void fetch_missed(worker_node *self, uint64_t last) {
    ml_remote_store store = ml_snapshot_store(self->base.bus, self->term);
    ml_range missed = {ML_TABLE_TICKS, sequence_of(self) + 1, last};
    ml_error error;
    if (!store.base.read(&store.base, missed, apply_row, self, &error))
        ml_bus_warn_and_pause(self->base.bus, error.message);
}

static void send_back(worker_node *self, ml_work_message message) {
    ml_work_send(self->base.bus, ml_bus_subject(self->base.bus, "answers", self->term), message);
}

static void on_changes(worker_node *self, ml_work_message changes) {
    enum { TRIES = 3 };
    for (int i = 0; i < TRIES && self->engine && changes.number > sequence_of(self) + 1; i++) {
        ml_sleep_ms(i * ML_BUS_POLL_MS / 5);
        fetch_missed(self, changes.number - 1);
    }
    if (!self->engine || changes.number != sequence_of(self) + 1) return;
    ml_error error;
    if (apply(self, changes.bytes, &error))
        send_back(self, (ml_work_message){ML_WORK_CHANGES, changes.number, {0}});
    else
        ml_bus_warn_and_pause(self->base.bus, error.message);
}

/* If more messages are waiting, the primary has already given up on this request. */
static void on_request(worker_node *self, ml_work_message request, ml_subscription *inbox) {
    ml_error error;
    self->answer.size = 0;
    if (ml_bus_has_waiting(inbox) ||
        !ml_engine_answer(self->engine, request.bytes, &self->answer, &error))
        self->answer.size = 0;
    send_back(self,
              (ml_work_message){ML_WORK_REQUEST, request.number, ml_buffer_slice(&self->answer)});
}

static bool has_new_primary(worker_node *self) {
    ml_entry_header head;
    return ml_journal_last(self->base.bus, &head, NULL) && head.term && head.term != self->term;
}

/* It may have ticks that a primary never published, so it starts afresh with the next. */
static void work(worker_node *self) {
    ml_bus *bus = self->base.bus;
    ml_subscription *inbox = ml_bus_subscribe(bus, ml_work_subject(bus, self->term, bus->id));
    ml_assembly incoming = {0};
    ml_rpc_client_set_term(self->base.rpc, self->term);
    ml_follower_set_state(&self->base, ML_FOLLOWER_FOLLOWING);
    while (self->engine && !bus->stopping) {
        natsMsg *piece = ml_bus_next(inbox, SILENCE_MS);
        if (!piece && has_new_primary(self)) break;
        if (!piece) continue;
        ml_reader in = ml_reader_of(ml_message_bytes(piece));
        ml_work_message message;
        bool whole = ml_read_varint(&in) && ml_work_receive(&incoming, &in, &message);
        natsMsg_Destroy(piece);
        if (whole && message.kind == ML_WORK_CHANGES) on_changes(self, message);
        if (whole && message.kind == ML_WORK_REQUEST) on_request(self, message, inbox);
    }
    ml_bus_unsubscribe(inbox);
    ml_buffer_free(&incoming.bytes);
}

static void *run(void *context) {
    worker_node *self = context;
    while (ml_bus_connect(self->base.bus)) {
        ml_error error;
        ml_follower_set_state(&self->base, ML_FOLLOWER_JOINING);
        if (join(self, &error))
            work(self);
        else
            ml_bus_warn_and_pause(self->base.bus, error.message);
        drop_engine(self);
    }
    return NULL;
}

static void release(ml_follower *base) {
    worker_node *self = (worker_node *)base;
    free(self->cache);
    ml_buffer_free(&self->answer);
}

ml_follower *ml_worker_node_start(ml_bus *bus, int threads, const char *cache) {
    worker_node *self = ML_NEW(worker_node);
    self->base = (ml_follower){.bus = bus, .role = ML_NODE_WORKER, .release = release};
    self->threads = threads;
    self->cache = cache ? ml_strdup(cache) : NULL;
    self->base.rpc = ml_rpc_client_start(bus, ML_NODE_WORKER, NULL);
    self->base.thread = ml_thread_start("ml-follower", run, self);
    return &self->base;
}
