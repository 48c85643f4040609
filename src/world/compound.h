/* Compound indexes: all of a kind's entities, sorted by several of its indexed fields. The first
 * query that needs one builds it, and each write keeps it up from then on.
 *
 * They are a cache. Which of them exist differs between nodes and runs, so no result or charge may
 * depend on it. */
#ifndef ML_WORLD_COMPOUND_H
#define ML_WORLD_COMPOUND_H
#include "world/counted_tree.h"
#include "world/world.h"

enum { ML_MAX_COMPOUNDS = 32, ML_ANY_FIELD = -1 };

/** Any reader of the world may call it. The tree lasts until the world changes. Sets `*built` if it
 *  had to be built. NULL if there is no room: a kind has ML_MAX_COMPOUNDS for handlers, and as many
 *  for `read_only` runs, so that what players ask cannot make a handler scan. */
const ml_counted_tree *ml_compound_index(const ml_world *world, uint32_t kind, const ml_sort *sort,
                                         bool read_only, bool *built);

/* For the world's writer. Each concerns the indexes that have the field. */
void ml_compounds_add(ml_record record, int field);
void ml_compounds_remove(ml_record record, int field);
void ml_compounds_drop(ml_kind *kind, int field);
/** Drops those that no query has used since the last call. */
void ml_compounds_drop_unused(ml_kind *kind);
#endif
