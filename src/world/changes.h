/* Change sets: all that a tick did, as bytes. Applying them in order rebuilds the world, and a
 * snapshot is one that builds it from nothing. Stored worlds depend on this format.
 *
 *   spawn    1, id, kind               numbers are varints, values are in the canonical codec,
 *   set      2, id, field, value       and "sized" is a varint length and then bytes
 *   remove   3, id
 *   schema   4, sized manifest
 *   rules    5, version, sized bundle
 *   input    6, player, sized name, sized payload    what was asked of the tick, for replays
 *   close    7, sequence, time, next id, 8 bytes of hash    always last
 *   patch    8, id, field, size, patch     from format 3 on: a set, as its difference from the old
 *                                          value (base/patch.h), after the size of the new one
 */
#ifndef ML_WORLD_CHANGES_H
#define ML_WORLD_CHANGES_H
#include <stdatomic.h>

#include "world/world.h"

typedef enum {
    ML_CHANGE_SPAWN = 1,
    ML_CHANGE_SET,
    ML_CHANGE_REMOVE,
    ML_CHANGE_SCHEMA,
    ML_CHANGE_RULES,
    ML_CHANGE_INPUT,
    ML_CHANGE_CLOSE,
    ML_CHANGE_PATCH,
} ml_change_type;

typedef struct {
    ml_change_type type;
    ml_id id;        /* the entity, an input's player, or the next id */
    uint64_t number; /* the kind, field, rules version or sequence */
    ml_slice bytes;  /* the value, patch, manifest, bundle or payload */
    ml_slice name;   /* an input's */
    ml_time time;
    union {
        uint64_t hash;         /* a close's */
        uint64_t patched_size; /* of the value that a patch gives */
    };
} ml_change;

static inline bool ml_change_writes_field(const ml_change *change) {
    return change->type == ML_CHANGE_SET || change->type == ML_CHANGE_PATCH;
}

/** What applying it takes beyond its own bytes, in bytes of sets. A patch makes its whole value
 *  again, though much faster than sets of that size are applied. */
static inline size_t ml_change_extra_cost(const ml_change *change) {
    enum { PATCHED_BYTES_A_BYTE = 32 };
    return change->type == ML_CHANGE_PATCH ? change->patched_size / PATCHED_BYTES_A_BYTE : 0;
}

/** False at the end, or on malformed bytes, which also fail the reader. */
bool ml_change_next(ml_reader *in, ml_change *change);
/** Fails, changing nothing, if the change does not fit the world. Closing checks the hash. */
bool ml_world_apply_change(ml_world *world, const ml_change *change, ml_error *error);
/** Applies one or more whole change sets. After a failure the world is only fit to be freed. */
bool ml_world_apply(ml_world *world, ml_slice changes, ml_error *error);
/** The same, and adds their ml_changes_cost to `*cost`, without reading them twice. */
bool ml_world_apply_counting(ml_world *world, ml_slice changes, size_t *cost, ml_error *error);
/** Appends a change set that turns a new world into this one. Equal worlds give equal bytes. */
void ml_world_snapshot(const ml_world *world, ml_buffer *out);
/** The same, but after each entity `drain` may take bytes from `out`, or give up with false. */
bool ml_world_stream_snapshot(const ml_world *world, ml_buffer *out, bool (*drain)(void *context),
                              void *context);
/** The state hash that a change set closes with. */
uint64_t ml_changes_hash(ml_slice changes);
/** A change set's size, and the extra cost of each change. */
size_t ml_changes_cost(ml_slice changes);

/* Each of these appends one change to `log`, a change set that is being written. */
void ml_log_spawn(ml_buffer *log, ml_id id, uint32_t kind);
void ml_log_set(ml_buffer *log, ml_id id, uint32_t field, ml_value value);
void ml_log_set_encoded(ml_buffer *log, ml_id id, uint32_t field, ml_slice value);
/** A patch if the value is large and that is shorter, and otherwise a set. */
void ml_log_write(ml_buffer *log, ml_id id, uint32_t field, ml_value old, ml_value value);
void ml_log_remove(ml_buffer *log, ml_id id);
void ml_log_schema(ml_buffer *log, ml_slice manifest);
void ml_log_rules(ml_buffer *log, uint64_t version, ml_slice bundle);
void ml_log_input(ml_buffer *log, ml_id player, ml_slice name, ml_slice payload);
void ml_log_close(ml_buffer *log, const ml_world *world);

/* Notes are a tick's messages, apart from its changes. They go out once the tick is durable, and
 * are not stored. */
typedef enum {
    ML_NOTE_REPLY,  /* to: an input's ticket; { ok, value or error = { code, message } } */
    ML_NOTE_NOTICE, /* to: a player, a team, an entity's viewers, or 0 for all; { name, data } */
    ML_NOTE_FAULT,  /* to: the entity concerned, or 0; { handler, message, parked } */
    ML_NOTE_LOG,    /* to: 0; { message } */
    /* to: a player; the error that their connection is closed with. With no body, they have logged
     * in at another gateway. */
    ML_NOTE_DISCONNECT,
    ML_NOTE_ROW, /* to: key * ML_NOTE_TABLES + table; a row that a standby stores with the tick */
    ML_NOTE_OVERLOAD, /* to: 0; { handler, message } of the one that used up a tick */
    ML_NOTE_AUDIT,    /* to: 0 or ML_AUDIT_DISCLOSES; an entry for the audit log, from the rules */
    ML_NOTE_ERASED,   /* to: the oldest receipt of a player who has been erased; no body */
} ml_note_type;

/** The handler has read a player's data, which its receipt must not keep. */
enum { ML_AUDIT_DISCLOSES = 1 };

enum { ML_NOTE_TABLES = 16 };

typedef struct {
    ml_note_type type;
    uint64_t to;
    ml_slice body; /* in the canonical codec */
} ml_note;

void ml_note_add(ml_buffer *notes, ml_note note);
/** Adds a fault or an overload. */
void ml_note_handler(ml_buffer *notes, ml_note_type type, ml_slice handler, ml_slice message);
/** Adds the reply to an input that did not run. */
void ml_note_failure(ml_buffer *notes, uint64_t ticket, const char *reason, const char *message);
bool ml_note_next(ml_reader *in, ml_note *note);

/** One tick's output, passed from the engine to the store and then to the views. Make it with
 *  ML_NEW, which gives one reference. Nobody may change it once there is a second. */
typedef struct {
    uint64_t sequence;
    ml_time time;
    ml_buffer changes, notes;
    bool early; /* it ran between two regular ticks, because clients' inputs had come */
    atomic_uint extra_references; /* beyond the first */
} ml_tick;

/** Adds a reference, and returns the tick. Any thread may retain or release. */
ml_tick *ml_tick_retain(ml_tick *tick);
/** Drops a reference, and frees the tick with the last. NULL is allowed. */
void ml_tick_release(ml_tick *tick);
#endif
