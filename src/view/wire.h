/* The binary form of a sync message, which docs/protocol.md draws. Views write only this form, and
 * JSON is made from it, so the two cannot differ in what they say. */
#ifndef ML_VIEW_WIRE_H
#define ML_VIEW_WIRE_H
#include "view/message.h"
#include "view/policy.h"
#include "view/quad.h"

/** A record's flags. */
enum {
    ML_WIRE_LEAVE = 0,
    ML_WIRE_GONE = 1,
    ML_WIRE_ENTER = 2,
    ML_WIRE_UPDATE = 3,
    ML_WIRE_ACTION = 3,
    ML_WIRE_SIDE = 4,
    ML_WIRE_STANDS = 8,
    ML_WIRE_MOVES = 16,
    ML_WIRE_OFF_MAP = 24,
    ML_WIRE_PLACE = 24,
    ML_WIRE_FIX = 32,
    ML_WIRE_TAG = 64,
    ML_WIRE_FIELDS = 128,
};

/** What a field's value may begin with, besides the codec's tags. */
enum { ML_WIRE_PATCH = 14, ML_WIRE_DROPPED = 15, ML_WIRE_FIRST_CHOICE = 16 };

/** A correction: where a march is along the plan that the client holds, and its pace from there. */
typedef struct {
    ml_time time;
    uint32_t segment;
    float progress, pace;
} ml_wire_fix;

/** How many legs back the same one last came, and one that took as long; or 0. */
typedef struct {
    uint8_t leg : 4, time : 4;
} ml_wire_repeat;

/** The points are timed from `start`, and the first of them need not be at 0. */
typedef struct {
    ml_time start;
    const ml_waypoint *points;
    uint32_t count;
    bool partial;
    uint32_t passed_ms; /* from the departure to the first point; 0 if that is not told */

    /* These only save the writer work. */
    bool tiled;                    /* its points are known to be whole */
    const ml_wire_repeat *repeats; /* for each point, or NULL */
} ml_wire_plan;

/** Describes the leg to each point but the first. That serves any tail of the points too. */
void ml_wire_find_repeats(const ml_waypoint *points, uint32_t count, ml_wire_repeat *repeats);

/* Writing. `now` is the message's time. */
void ml_wire_write_place(ml_buffer *out, ml_vec2 at);
void ml_wire_write_plan(ml_buffer *out, const ml_wire_plan *plan, ml_time now);
void ml_wire_write_fix(ml_buffer *out, const ml_wire_fix *fix, ml_time now);
void ml_wire_write_value(ml_buffer *out, const ml_field_policy *field, ml_value value);
void ml_wire_write_patch(ml_buffer *out, ml_slice patch);

/* Reading. Any bytes are safe to read. */
typedef struct {
    ml_id id, owner, team;
    uint8_t flags;
    uint64_t kind, tag;
    ml_vec2 at;
    ml_wire_plan plan; /* valid until the next record */
    ml_wire_fix fix;
    ml_slice fields;
} ml_wire_record;

/** All zeros is ready, and it can be opened again. Free `points.items`. */
typedef struct {
    ml_reader in;
    ml_time time;
    bool more;
    ML_VEC(ml_waypoint) points;
} ml_wire_reader;

/** False if the message is no sync. */
bool ml_wire_open(ml_wire_reader *reader, ml_slice message);
/** False at the end, or on malformed bytes, which also fail `reader->in`. */
bool ml_wire_next(ml_wire_reader *reader, ml_wire_record *record);
/** Reads one of a record's fields: its number, and its value as it is on the wire. */
ml_slice ml_wire_next_field(ml_reader *fields, uint64_t *number);

/** Appends any message from the server as JSON. False if it does not fit the policy's kinds. */
bool ml_wire_to_json(const ml_policy *policy, ml_slice message, ml_buffer *out);
#endif
