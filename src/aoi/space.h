/* What every kind shares: the entities before and after the changes, the test, and the events. */
#ifndef ML_AOI_SPACE_H
#define ML_AOI_SPACE_H
#include <math.h>

#include "base/alloc.h"
#include "base/idmap.h"
#include "marchland/aoi.h"

/** An entity at one moment. */
typedef struct {
    double x, y, radius, size;
    bool watches, marks; /* neither, if it is not in the space */
    bool round;
    bool whole_radii; /* radius and size are both whole numbers */
} ml_aoi_state;

typedef struct {
    uint64_t id;
    uint64_t changed_in; /* `before` counts only while this is the space's `update_number` */
    ml_aoi_state now, before;
} ml_aoi_entity;

typedef struct {
    double left, top, right, bottom;
} ml_aoi_box;

typedef ML_VEC(uint32_t) ml_aoi_slots;
typedef ML_VEC(ml_aoi_pair) ml_aoi_pairs;

/** A kind's index. Between updates it holds the entities as of the last one. */
typedef struct {
    void *(*create)(const ml_aoi *space); /* NULL if it keeps none */
    void (*destroy)(void *index);
    /** Takes in `changed`, and reports the events. */
    void (*update)(ml_aoi *space);
    /* Each adds to `found`, once, at least the markers whose size reaches the box, or the watchers
     * whose view does. */
    void (*find_markers)(ml_aoi *space, ml_aoi_box box);
    void (*find_watchers)(ml_aoi *space, ml_aoi_box box);
} ml_aoi_method;

extern const ml_aoi_method ml_aoi_sweep_method, ml_aoi_tower_method;

struct ml_aoi {
    ml_aoi_config config;
    const ml_aoi_method *method;
    void *index;
    double extent; /* the longer side */
    double margin; /* more than any rounding error in a coordinate */

    ml_idmap slots; /* by id + 1; an entity that left keeps its slot until the next update */
    ML_VEC(ml_aoi_entity) entities;
    size_t count;
    size_t next_mover; /* the slot after the last that moved */
    ml_aoi_slots changed, departed, free_slots, found;
    uint64_t update_number;

    ml_aoi_pairs events[ML_AOI_EVENT_TYPES];
    ML_VEC(uint64_t) answer;
};

static inline bool ml_aoi_present(const ml_aoi_state *state) {
    return state->watches || state->marks;
}

static inline bool ml_aoi_changed(const ml_aoi *space, const ml_aoi_entity *entity) {
    return entity->changed_in == space->update_number;
}

/** The entity as of the last update. */
static inline const ml_aoi_state *ml_aoi_before(const ml_aoi *space, const ml_aoi_entity *entity) {
    return ml_aoi_changed(space, entity) ? &entity->before : &entity->now;
}

static inline ml_aoi_box ml_aoi_box_around(double x, double y, double radius) {
    return (ml_aoi_box){x - radius, y - radius, x + radius, y + radius};
}

static inline bool ml_aoi_reaches(const ml_aoi_state *watcher, const ml_aoi_state *marker) {
    double dx = fabs(watcher->x - marker->x), dy = fabs(watcher->y - marker->y);
    double reach = watcher->radius + marker->size;
    return watcher->round ? dx * dx + dy * dy <= reach * reach : ML_MAX(dx, dy) <= reach;
}

static inline bool ml_aoi_overflowed(const ml_aoi *space) {
    const ml_aoi_pairs *events = space->events;
    return events[ML_AOI_LEAVE].count + events[ML_AOI_ENTER].count + events[ML_AOI_MOVE].count >
           space->config.max_events;
}

/* space.c */
/** NULL unless the entity is in the space, or was at the last update. */
ml_aoi_entity *ml_aoi_find(const ml_aoi *space, uint64_t id);

/* sight.c */
bool ml_aoi_sees(const ml_aoi *space, const ml_aoi_state *watcher, const ml_aoi_state *marker);
/** A box around all that the watcher can see. */
ml_aoi_box ml_aoi_view_box(const ml_aoi *space, const ml_aoi_state *watcher);

/** A pair is looked at where it was, for a leave, and where it is, for an enter or a move. */
typedef enum { ML_AOI_OLD_PLACE = 1, ML_AOI_NEW_PLACE = 2 } ml_aoi_places;
/** Reports the pair's event, if it has one that belongs to `places`. */
void ml_aoi_test_pair(ml_aoi *space, uint32_t watcher, uint32_t marker, unsigned places);
/** Reports the event of every pair that has a changed entity in it, among those in the index. */
void ml_aoi_test_changes(ml_aoi *space, ml_aoi_places place);

/** Cells, with all four edges included. */
typedef struct {
    int32_t left, top, right, bottom;
} ml_aoi_cells;
ml_aoi_cells ml_aoi_cells_under(const ml_aoi *space, ml_aoi_box box);
#endif
