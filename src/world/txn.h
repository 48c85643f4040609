/* Optimistic transactions: a handler's view of the world, with its own writes on top.
 *
 * One ml_txn serves one thread, for run after run. Nothing reaches the world until a run is
 * committed. A speculative run also records what it read, so that the commit can tell whether it
 * would have done the same had it waited for its turn. */
#ifndef ML_WORLD_TXN_H
#define ML_WORLD_TXN_H
#include "world/appends.h"
#include "world/place.h"
#include "world/query.h"

typedef struct ml_txn ml_txn;

enum { ML_NO_KIND = -1 };

/** The ids that a run may hand out: `first`, `first + stride`, ... for `count` of them. After those
 *  it takes the world's next ones from `spare` up, which a speculative run cannot know. */
typedef struct {
    ml_id first, stride, spare;
    uint32_t count;
} ml_id_range;

/** A finished run: spans of its transaction's logs. */
typedef struct {
    size_t first_read, end_read, first_write, end_write, first_query, end_query;
    bool unverifiable; /* it must run again in its turn */
} ml_run;

ml_txn *ml_txn_new(ml_world *world);
void ml_txn_free(ml_txn *txn);

void ml_txn_begin(ml_txn *txn, ml_id_range ids, bool speculative);
/** With `keep` false, the writes are dropped. The reads stay, since a failure must hold too. */
ml_run ml_txn_end(ml_txn *txn, bool keep);
/** Shows a run's writes to later speculative runs, until ml_txn_unshare. */
void ml_txn_share(ml_txn *txn, const ml_run *run);
void ml_txn_unshare(ml_txn *txn);
/** Whether all that the run read is still so. */
bool ml_txn_validate(ml_txn *txn, const ml_run *run);
void ml_txn_commit(ml_txn *txn, const ml_run *run);
/** Forgets every run. Call it once no other transaction's run is waiting to be checked. */
void ml_txn_reset(ml_txn *txn);

/** ML_NO_KIND if there is no such entity. */
int ml_txn_kind(ml_txn *txn, ml_id id);
/** Starts loading an entity that the run will read much of. Each field is in a column of its own,
 * so this lets their cache misses overlap. */
void ml_txn_prefetch(ml_txn *txn, ml_id id);
/* These need an entity that exists, and a field of its kind. Values read last until the reset. */
ml_value ml_txn_get(ml_txn *txn, ml_id id, uint32_t field);
/** Nil if its kind has no field in that role. */
ml_value ml_txn_role(ml_txn *txn, ml_id id, ml_field_role role);
/** Takes ownership of the value. */
void ml_txn_set(ml_txn *txn, ml_id id, uint32_t field, ml_value value);
/** Adds without reading, so that adders do not conflict. False, and no change, unless the field
 *  holds a number and the sum is within [min, max]. */
bool ml_txn_add(ml_txn *txn, ml_id id, uint32_t field, double amount, double min, double max);
/** Appends an encoded item to a list without reading it, and drops all but its last `keep_last`.
 *  False, and no change, if the list would be too large. */
bool ml_txn_append(ml_txn *txn, ml_id id, uint32_t field, ml_slice item, size_t keep_last);
/** Reads a list without joining it to what the run has appended, which is the second part. The
 *  parts last until the next append. */
void ml_txn_list(ml_txn *txn, ml_id id, uint32_t field, ml_items parts[2]);
void ml_txn_remove(ml_txn *txn, ml_id id);
/** 0 on the main map, and off any. */
ml_id ml_txn_instance(ml_txn *txn, ml_id id);
/** That of an instance, or with 0 the main map's. */
ml_geometry ml_txn_geometry(ml_txn *txn, ml_id instance);
bool ml_txn_position(ml_txn *txn, ml_id id, ml_time time, ml_position *at);

/** 0 once ids have run out. */
ml_id ml_txn_spawn(ml_txn *txn, uint32_t kind);
/** Frees the value at the reset. */
void ml_txn_keep(ml_txn *txn, ml_value value);
/** The hits last until the next query. The terms' values must last until the reset. */
const ml_hits *ml_txn_query(ml_txn *txn, const ml_query *query, size_t *work);
/** Whether the entity is of the query's kind, and matches. */
bool ml_txn_matches(ml_txn *txn, const ml_query *query, ml_id id);
/** As ml_query_locate, for an entity of the query's kind. */
void ml_txn_locate(ml_txn *txn, const ml_query *query, ml_id id, uint64_t *tuple);
/** The entity whose indexed field holds a string that no two share, or 0. Far cheaper than a query.
 */
ml_id ml_txn_lookup(ml_txn *txn, uint32_t kind, uint32_t field, ml_value text);
/** How many standing entities' footprints cover the tile. */
uint64_t ml_txn_occupants(ml_txn *txn, ml_site site);

/** Lists the entity as dirty at the commit (see place.h), though it has not moved. */
void ml_txn_mark_dirty(ml_txn *txn, ml_id id);

/** About what the run's writes would take in a change set without patches. An append counts as
 *  its item, and its ml_append_copy_cost. */
size_t ml_txn_bytes(const ml_txn *txn, const ml_run *run);
bool ml_txn_wrote(const ml_txn *txn);
/** Whether the run has spawned the entity. */
bool ml_txn_spawned(const ml_txn *txn, ml_id id);
/** Makes validation fail, for a run that depends on something that is not recorded. */
void ml_txn_mark_unverifiable(ml_txn *txn);
#endif
