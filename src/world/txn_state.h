/* The inside of a transaction, shared by the txn files. */
#ifndef ML_WORLD_TXN_STATE_H
#define ML_WORLD_TXN_STATE_H
#include "world/counted_tree.h"
#include "world/txn.h"

/* Reads and writes of things that are not fields. */
enum {
    ML_SLOT_KIND = 0xffff,  /* the kind's number, or nil for no entity */
    ML_SLOT_TAKEN = 0xfffe, /* the id is a site's key, and the value its count */
    ML_SLOT_TOUCH = 0xfffd, /* only a key of `own`: the entity's place in `touched` */
    ML_SLOT_DIRTY = 0xfffc,
    ML_SLOT_TERRAIN = 0xfffb,    /* the id is a site's key, and the value its `$terrain` or 0 */
    ML_SLOT_NO_TERRAIN = 0xfffa, /* the world has no `$terrain` at all */
    ML_SLOT_UNINDEXED =
        0xfff9, /* the id is a key that an index lacks; the value says which index */
};

typedef struct {
    ml_id id;
    ml_value value;
    uint32_t slot;
} ml_read;

typedef struct {
    ml_id id;
    ml_value value;
    uint32_t slot;
    uint32_t addition; /* 1 + the index of its last in `additions`, if the run never saw the sum */
} ml_write;

/* The value of a write that appends. Its `addition` is then 1 + an index in `appends`. */
#define ML_APPENDED (ML_TRUE + 1)

enum { ML_MOST_ADDITIONS = 16 }; /* to one field in one run; the next reads it */

typedef struct {
    ml_value base; /* the field's value before the run */
    double amount, min, max;
    uint32_t earlier; /* 1 + the index of the run's previous addition to the field, or 0 */
    uint32_t count;   /* of this and all earlier ones */
} ml_addition;

/** A query that a speculative run made, with its result in `query_hits`. */
typedef struct {
    ml_query query;
    size_t first_hit, hit_count, total, work;
    uint64_t stamp; /* its ml_query_stamp then; 0 if it ran on another node */
} ml_query_read;

/** An entity that the run wrote. In `taken` it is discounted where the world has it, and counted
 *  at `site`. */
typedef struct {
    ml_id id;
    int kind;
    bool counted, discounted;
    ml_site site;
    ml_layout layout;
} ml_touch;

typedef struct {
    ml_id id;
    size_t next; /* 1 + an index in `chain_nodes`, or 0 */
} ml_chain_node;

/** What the run's writes would change in one compound index; see txn_deltas.c. */
typedef struct {
    uint32_t kind;
    size_t next_write; /* it has all before this one */
    ml_counted_tree added, removed;
    ml_idmap places;         /* an entity -> 1 + where its tuple is in `tuples` */
    ML_VEC(uint64_t) tuples; /* as they are in `added`, or with the id 0 if they are not */
} ml_index_delta;

typedef struct {
    ml_id id;
    int kind;
    bool spawned;
    ml_record record; /* none if the world does not have it yet */
    uint64_t read;    /* a bit for each of its first 64 fields that the run has recorded */
    /* A bit for each slot, modulo 64, that the run wrote in any entity of this cache line. Where it
     * is clear, `own` need not be searched. */
    uint64_t written;
} ml_cached_entity;

struct ml_txn {
    ml_world *world;
    ML_VEC(ml_read) reads;
    ML_VEC(ml_write) writes;
    ML_VEC(ml_addition) additions;
    ML_VEC(ml_appends) appends;
    ML_VEC(ml_query_read) queries;
    ml_hits query_hits;
    ML_VEC(ml_value) garbage; /* blobs to free at the reset */
    ml_idmap shared;          /* slot key -> value */

    /* The run under way. */
    ml_run run;
    bool speculative;
    ml_id_range ids;
    ml_id next_id;
    ml_idmap own; /* slot key -> its latest write */
    ml_cached_entity cache[16];
    ml_idmap terrain; /* site key -> the `$terrain` that it spawned */
    bool read_no_terrain;

    /* An index of its writes, which is built when it first runs a query. */
    size_t indexed_writes;
    ML_VEC(ml_touch) touched;
    ML_VEC(ml_chain_node) chain_nodes;
    ml_idmap chains;      /* hash of kind, field and value -> 1 + an index in `chain_nodes` */
    ML_VEC(size_t) moved; /* indexes in `touched` that `taken` has yet to count */
    ml_idmap taken;       /* site key -> what the run adds to the world's count */
    ML_VEC(ml_index_delta) deltas;
    ml_hits hits;
};

static inline uint64_t ml_slot_key(ml_id id, uint32_t slot) { return id << 16 | slot; }
static inline ml_appends *ml_write_appends(const ml_txn *txn, const ml_write *write) {
    return write && write->value == ML_APPENDED ? &txn->appends.items[write->addition - 1] : NULL;
}
void ml_txn_note_read(ml_txn *txn, ml_id id, uint32_t slot, ml_value value);
/* These two are recorded reads of the world itself, whatever any run has written. */
int ml_txn_stored_kind(ml_txn *txn, ml_id id);
ml_value ml_txn_stored_value(ml_txn *txn, ml_id id, uint32_t field);

/** What the run's writes add to the world's count, and the work of finding that. False unless the
 *  query is a run of a compound index. The writes must be indexed, so that none changes in place.
 */
bool ml_txn_count_change(ml_txn *txn, const ml_query *query, ptrdiff_t *change, size_t *work);
#endif
