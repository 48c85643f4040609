/* The committed world: entities of declared kinds, stored by column, with their indexes.
 *
 * Everything that lasts is an entity, the runtime's timers and receipts included, so one kind of
 * change set serves the store, the views and every replica. Any number of threads may read a world
 * while none changes it. */
#ifndef ML_WORLD_WORLD_H
#define ML_WORLD_WORLD_H
#include <pthread.h>

#include "base/idmap.h"
#include "marchland/error.h"
#include "world/ordered.h"
#include "world/plan.h"
#include "world/receipt_table.h"
#include "world/roles.h"

enum { ML_MAX_KINDS = 1024, ML_MAX_FIELDS = 4096, ML_MAX_RADIUS = 16 };

/** The first fields of every kind. A player owns itself, and a team is its own team. While `plan`
 *  is set it gives the position, and x and y mean nothing. Off the map, all three are nil. */
enum { ML_FIELD_OWNER, ML_FIELD_TEAM, ML_FIELD_X, ML_FIELD_Y, ML_FIELD_PLAN, ML_BUILTIN_FIELDS };

typedef struct {
    char *name;       /* NULL where a field was dropped: numbers are never reused */
    ml_slice details; /* its entry in the manifest */
    uint64_t salt;
    ml_value zero;    /* what it holds until written */
    ml_value *values; /* by row; NULL while all are `zero` */
    uint64_t changes; /* counts them */
    ml_slice choices; /* an enum's, as an encoded list; otherwise empty */
    bool numeric;
    bool may_dangle; /* it is a ref that keeps an entity's id after that has gone */
    bool indexed, affects_routing;
    bool affects_place;   /* as the built-in fields do */
    uint8_t shared_count; /* of the values that it has added to the world's `shared` */
    ml_ordered index;     /* (ml_value_key, id) of every value but nil */
} ml_field;

typedef struct ml_compound ml_compound;

typedef struct {
    char *name; /* NULL where a kind was dropped */
    ml_slice details;
    uint64_t salt;
    bool internal; /* the runtime's own; never shown to clients */
    bool blocks;
    int32_t radius; /* of its footprint, in tiles; -1 for ground, which has none */
    ml_field *fields;
    uint32_t field_count;
    int16_t roles[ML_ROLES]; /* the number of the field that has each, or ML_NO_FIELD */
    ML_VEC(ml_id) rows;      /* 0 marks a free row; an entity keeps its row for life */
    ML_VEC(uint32_t) free_rows;
    uint64_t changes;           /* counts spawns and removals */
    uint32_t *places;           /* by row; see place.c */
    ml_ordered by_id, by_place; /* the latter has those on the main map */
    ml_compound *compounds;     /* a list; see compound.h */
} ml_kind;

typedef struct ml_places ml_places;

/** How places on one map relate. */
typedef struct {
    bool tiled; /* false on a navmesh */
    ml_layout layout;
} ml_geometry;

typedef enum {
    ML_WORLD_FULL,   /* runs rules: every index is kept */
    ML_WORLD_COPY,   /* the same contents and hash, indexed by id alone */
    ML_WORLD_PUBLIC, /* like a copy, but with no internal kinds, so its hash differs */
} ml_world_role;

typedef struct {
    ml_world_role role;
    uint64_t sequence; /* of the last change set; 0 for a world that has not begun */
    ml_time time;
    ml_id next_id;
    uint64_t hash; /* of every entity's kind and fields, by name; kept up to date */

    ml_buffer manifest; /* see schema.h */
    ml_buffer rules;    /* the game's encoded bundle */
    uint64_t rules_version;
    ml_geometry geometry; /* the main map's */

    ml_kind *kinds;
    uint32_t kind_count;
    /* Among `kinds`, or NULL. */
    ml_kind *players, *timers, *handlers, *receipts, *searches, *instances, *terrain;
    uint64_t removals;                /* counts them */
    pthread_mutex_t *compounds_lock;  /* for readers, who add to the lists of those */
    ml_idmap locations;               /* id -> kind << 32 | row */
    ml_receipt_table packed_receipts; /* see receipts.h */
    ml_idmap shared;                  /* a blob's hash | 1 -> the blob */
    ml_places *places;                /* NULL unless the role is full */
    ml_buffer *log;                   /* if set, each change is appended to it; see changes.h */
    ML_VEC(ml_value) garbage; /* replaced blobs, which readers may hold until the tick closes */
} ml_world;

/** Where an entity is stored. `kind` is NULL if there is none. */
typedef struct {
    ml_kind *kind;
    uint32_t row;
} ml_record;

ml_world *ml_world_new(ml_world_role role);
void ml_world_free(ml_world *world);
/* For schema.c. Each leaves a dropped one behind. */
void ml_kind_free(ml_kind *kind);
void ml_field_free(const ml_kind *kind, ml_field *field);

static inline ml_record ml_world_find(const ml_world *world, ml_id id) {
    const uint64_t *location = ml_idmap_find(&world->locations, id);
    if (!location) return (ml_record){0};
    return (ml_record){&world->kinds[*location >> 32], (uint32_t)*location};
}

static inline ml_value ml_record_get(ml_record record, uint32_t field) {
    const ml_field *column = &record.kind->fields[field];
    return column->values ? column->values[record.row] : column->zero;
}

static inline ml_id ml_record_id(ml_record record) { return record.kind->rows.items[record.row]; }

/** Of the game's kinds, and not the runtime's. */
size_t ml_world_entity_count(const ml_world *world);
/** False if the entity is not on the map. */
bool ml_record_position(const ml_world *world, ml_record record, ml_time time, ml_position *at);
/** Whose blockers let it through, and whom it lets through: its team, else its owner, else 0. */
ml_id ml_record_side(ml_record record);
/** In steps on a grid, and in a straight line on a navmesh. */
double ml_distance(ml_geometry geometry, ml_position a, ml_position b);

/** As ml_value_decode. The first few short values that each field takes, such as states and names
 *  of handlers, are kept once for the whole world, and this gives such a one if it can. */
ml_value ml_world_value(const ml_world *world, ml_slice encoded);

/* Changes. The arguments must be valid; ml_world_apply checks those from outside. After some, call
 * ml_world_reindex before the next query by place. */
ml_record ml_world_spawn(ml_world *world, ml_id id, uint32_t kind);
/** Takes ownership of the value. */
void ml_world_set(ml_world *world, ml_record record, uint32_t number, ml_value value);
void ml_world_remove(ml_world *world, ml_record record);
/** Frees the blobs that were replaced. */
void ml_world_sweep(ml_world *world);

/** Nil if the kind has no field in that role. */
static inline ml_value ml_role_get(ml_record record, ml_field_role role) {
    int field = record.kind->roles[role];
    return field == ML_NO_FIELD ? ML_NIL : ml_record_get(record, (uint32_t)field);
}

/** 0 on the main map, and off any. */
static inline ml_id ml_record_instance(ml_record record) {
    return ml_to_ref(ml_role_get(record, ML_ROLE_INSTANCE));
}

/** From the values of an instance's fields. */
static inline ml_geometry ml_geometry_of(ml_value shape, ml_value stagger) {
    if (!ml_is_number(shape) || !ml_is_number(stagger)) return (ml_geometry){0};
    return (ml_geometry){true, {(ml_shape)ml_to_number(shape), (ml_stagger)ml_to_number(stagger)}};
}

/** That of an instance, or with 0 the main map's. */
static inline ml_geometry ml_world_geometry(const ml_world *world, ml_id instance) {
    ml_record record = instance ? ml_world_find(world, instance) : (ml_record){0};
    if (!record.kind) return world->geometry;
    return ml_geometry_of(ml_role_get(record, ML_INSTANCE_SHAPE),
                          ml_role_get(record, ML_INSTANCE_STAGGER));
}

/* These need the field to exist. */
static inline double ml_role_number(ml_record record, ml_field_role role) {
    return ml_to_number(ml_role_get(record, role));
}
static inline void ml_role_set(ml_world *world, ml_record record, ml_field_role role,
                               ml_value value) {
    ml_world_set(world, record, (uint32_t)record.kind->roles[role], value);
}
static inline void ml_role_set_number(ml_world *world, ml_record record, ml_field_role role,
                                      double number) {
    ml_role_set(world, record, role, ml_from_number(number));
}
static inline const ml_ordered *ml_role_index(const ml_kind *kind, ml_field_role role) {
    return &kind->fields[kind->roles[role]].index;
}

static inline uint64_t ml_salted_hash(const ml_field *field, ml_id id, uint64_t value_hash) {
    return ml_mix(ml_mix(id ^ field->salt) + value_hash);
}

/** What one field's value adds to the world's hash. */
static inline uint64_t ml_field_hash(const ml_field *field, ml_id id, ml_value value) {
    return value == field->zero ? 0 : ml_salted_hash(field, id, ml_value_hash(value));
}
#endif
