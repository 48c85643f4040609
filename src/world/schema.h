/* A world's kinds and fields, which a manifest declares. The rules runtime writes it, in the
 * canonical codec:
 *
 *   { space = { shape, stagger },          absent on a navmesh
 *     kinds = { { name, internal, blocks, radius, ground,
 *                 fields = { { name, type, zero, default, index, ... }, ... }, ... }, ... }, ... }
 *
 * A kind's or field's number is its place in the list, from 0, and lasts as long as the world:
 * a dropped one leaves `false` behind. Further keys are for other readers. */
#ifndef ML_WORLD_SCHEMA_H
#define ML_WORLD_SCHEMA_H
#include "world/world.h"

/** Adds, renames and drops to match. A new field is filled with its default, and a dropped kind
 *  must have no entities. Nothing changes on failure. Records found before are no longer valid. */
bool ml_world_set_schema(ml_world *world, ml_slice manifest, ml_error *error);
void ml_world_set_rules(ml_world *world, uint64_t version, ml_slice bundle);

/** -1 if there is none. */
int ml_world_kind_number(const ml_world *world, const char *name);
int ml_kind_field_number(const ml_kind *kind, const char *name);
#endif
