/* What a manifest says about who is sent what, in the form that views look it up.
 * lua/marchland/rules/sync writes its `sync` entry:
 *
 *   { cap, max_cap, enters, margin, every_ms, refresh_ms, fog, layers = { span, ... },
 *     summary = { size, interval_ms },
 *     rules = { { priority, detail, interval_ms, correct_ms }, ... },
 *     kinds = { [name] = { tagged, vision, landmark, hidden = { relation, ... },
 *                          rules = { an index from 0, for each case of ml_policy_rule } } } }
 *
 * Without that entry there is one layer, and all that a player may see is sent at once. */
#ifndef ML_VIEW_POLICY_H
#define ML_VIEW_POLICY_H
#include "view/message.h"
#include "world/world.h"

enum { ML_MAX_LAYERS = 8 };

/** Each sees all that those before it do. */
typedef enum { ML_SEE_ALL, ML_SEE_TEAM, ML_SEE_OWNER, ML_AUDIENCES } ml_audience;

/** What an entity is to a player. The first three are sent wherever the camera is. */
typedef enum {
    ML_RELATION_OWN,
    ML_RELATION_FOLLOWED,
    ML_RELATION_ATTACKER,
    ML_RELATION_TEAM,
    ML_RELATION_ALLY,
    ML_RELATION_ENEMY,
    ML_RELATION_OTHER,
    ML_RELATION_UNOWNED,
    ML_RELATIONS,
} ml_relation;

typedef enum { ML_RING_NEAR, ML_RING_BUFFER, ML_RING_OUTER, ML_RING_OFF_SCREEN, ML_RINGS } ml_ring;

typedef struct {
    uint8_t priority;     /* 0 is not sent */
    uint8_t detail;       /* the fields of this layer and of those beyond are sent */
    uint32_t interval_ms; /* how long a change may wait */
    uint32_t correct_ms;  /* between corrections; 0 for none */
} ml_sync_rule;

typedef struct {
    ml_slice name; /* as clients know it; empty if none may see it */
    ML_VEC(ml_slice) choices;
    uint8_t see;
    uint8_t layer;   /* the farthest on which it shows, from 0 */
    bool pushed;     /* otherwise it only comes with its aspect */
    bool ignored;    /* one of the runtime's that views never read, so the scene does not keep it */
    bool refreshes;  /* its object is read again when it changes */
    uint16_t aspect; /* 0 for none */
    uint16_t place;  /* in its kind's `pushed` */
} ml_field_policy;

typedef struct {
    ml_slice name;                  /* empty for the first, which is of all the pushed fields */
    double changes[ML_AUDIENCES];   /* a count that decays, as the kind's `exposure_ms` does */
    uint64_t counted[ML_AUDIENCES]; /* the version and slot of the last change counted */
} ml_aspect;

typedef struct {
    ml_slice name;
    ml_field_policy *fields; /* by number */
    uint32_t field_count;
    ML_VEC(uint16_t) pushed;
    ML_VEC(ml_aspect) aspects;
    double exposure_ms; /* the time for which its entities have existed, summed and decaying */
    ml_sync_rule *rules;
    int target, follows, allies, enemies; /* the runtime's fields, or -1 */
    float vision;
    uint8_t hidden; /* a bit for each relation */
    uint8_t least_see;
    bool tagged, landmark, placed;
} ml_kind_policy;

typedef struct {
    ml_buffer manifest; /* what the slices point into */
    ml_kind_policy *kinds;
    uint32_t kind_count;
    float spans[ML_MAX_LAYERS];
    uint8_t layer_count; /* the layer after these is the one of summaries */
    uint32_t cap, max_cap, enters, every_ms, refresh_ms, summary_ms, tick_ms;
    uint32_t least_interval_ms[ML_RELATIONS][ML_RINGS]; /* of any kind and layer */
    uint32_t
        lines_ms; /* the least of those for what is off screen and not pinned, up to a second */
    float margin, summary_size;
    bool fog;
    bool corrects; /* some rule asks for periodic corrections */
} ml_policy;

/** The tile that a march is on may lie this far from the line between its waypoints. */
enum { ML_LEAST_TILED_MARGIN = 2 };

void ml_policy_read(ml_policy *policy, const ml_world *world);
/** Reads only `tick_ms`, which may change while the rest stands. */
void ml_policy_read_tick(ml_policy *policy, const ml_world *world);
void ml_policy_free(ml_policy *policy);
/** Adds the kinds, layers and commands to a `schema` message. */
void ml_policy_describe(const ml_policy *policy, const ml_world *world, ml_builder *message);

static inline const ml_sync_rule *ml_policy_rule(const ml_policy *policy, uint32_t kind,
                                                 ml_relation relation, ml_ring ring, uint32_t layer,
                                                 bool moving) {
    size_t row = ((size_t)relation * ML_RINGS + ring) * policy->layer_count + layer;
    return &policy->kinds[kind].rules[row * 2 + moving];
}
#endif
