/* A world's packed receipts. In change sets, snapshots and the state hash, a receipt is an entity
 * of the kind `$receipt`. In memory it moves to `packed_receipts` once it is whole, and then
 * ml_world_find no longer gives it. One that the runtime could not have made is never packed. */
#ifndef ML_WORLD_RECEIPTS_H
#define ML_WORLD_RECEIPTS_H
#include "world/changes.h"

/* These two change neither the hash nor the log. */
void ml_world_pack_receipts(ml_world *world);
/** For a tool that goes through all entities. */
void ml_world_unpack_receipts(ml_world *world);

/* Changes, which are hashed and logged as any other. */
/** Gives a `$receipt` that has just been spawned its fields, and packs it. */
void ml_world_fill_receipt(ml_world *world, const ml_receipt *receipt);
/** A shortcut for applying changes. If this is the spawn of a receipt, and its fields come next, it
 *  takes those from the reader and packs it at once. False, with nothing done, otherwise. */
bool ml_world_apply_receipt(ml_world *world, const ml_change *spawn, ml_reader *rest);
/** Sets a packed one's `next`. False if there is none with that id. */
bool ml_world_link_receipt(ml_world *world, ml_id id, ml_id next);
/** Takes one that the table has just given. */
void ml_world_remove_receipt(ml_world *world, const ml_receipt *receipt);

/** Appends the spawn and the sets that make a packed one. */
void ml_log_receipt(ml_buffer *log, const ml_world *world, const ml_receipt *receipt);
#endif
