/* The inside of a viewer, for src/view alone.
 *
 * Its candidates are all that it might be sent: what stands in the camera's padded quad or will
 * cross it, and what is pinned, which is sent wherever the camera is. candidates.c keeps that list,
 * selection.c decides which are wanted, and viewer.c has record.c write what the client lacks. */
#ifndef ML_VIEW_VIEWER_STATE_H
#define ML_VIEW_VIEWER_STATE_H
#include "view/camera.h"
#include "view/scratch.h"
#include "view/viewer.h"

typedef enum {
    ML_PIN_NONE,
    ML_PIN_MEMBER, /* the player's team, or an instance that it sees into */
    ML_PIN_ATTACKER,
    ML_PIN_FOLLOWED,
    ML_PIN_OWN,
} ml_pin;

/** What a player may know of an object. */
typedef struct {
    uint8_t relation : 3;
    uint8_t audience : 2;
    bool hidden : 1;
    bool fogged : 1; /* it shows only within the side's vision */
} ml_visibility;

enum { ML_SCORE_PINNED = UINT16_MAX };

typedef struct {
    ml_id id;
    ml_time until; /* `crosses` and `nearby` hold until then at least */
    ml_segment_range segments;
    uint32_t sent;        /* the scene's version when the client was last brought up to date */
    uint32_t sent_ms;     /* the low bits of the clock */
    uint32_t first_point; /* of the plan that it holds; of a clipped one, the last after_ms */
    uint32_t interval_ms;
    float top_speed;
    uint16_t kind, score; /* 0 if it is not to be sent */
    ml_visibility visibility;
    uint8_t detail, held_detail, held_audience;
    uint8_t pin : 3;
    bool nearby : 1, crosses : 1; /* the padded quad, and the view itself; now or later */
    bool moving : 1, on_map : 1, gone : 1;
    bool elsewhere : 1;           /* it is on another map than the camera, and so is not `moving` */
    bool wanted : 1, counted : 1; /* the latter against the cap */
    bool held : 1, held_tag : 1, held_clipped : 1;
    bool outdated : 1; /* what the client holds is of another schema */
    bool resend : 1;   /* a correction is due, or more of a clipped plan may be */
    bool deferred : 1; /* `nearby` and `crosses` are guesses, until the pan ends */
    bool touched : 1;  /* it is in the scratch's `touched` */
} ml_candidate;

/** In `slots`: the client may lack something of this candidate. */
#define ML_PENDING UINT32_C(0x80000000)

/** Scans test this many candidates at once, since nearly all need nothing. */
enum { ML_STRIDE = 8 };

struct ml_viewer {
    const ml_scene *scene;
    ml_view_scratch *scratch;
    ml_sink sink;
    ml_id player, team;
    uint32_t slot;                  /* the player's */
    uint32_t terrain_version;       /* the scene's, when the client last had all of it */
    const ml_scene_space *instance; /* the camera's, or NULL; it may dangle until it is checked */
    ml_camera camera;
    ml_idmap relations; /* other teams that are allies or enemies */
    ml_idmap follows;   /* the ids on the player's follow list */

    ML_VEC(ml_candidate) candidates;
    /* Of each candidate, and apart from it since they are scanned so often. */
    ml_numbers slots;
    ml_numbers reviews; /* when its score may change, in game milliseconds after `began` */
    ml_time began;
    size_t held, counted;
    uint16_t cutoff; /* the least score that fitted under the cap, when all last competed; or 0 */
    bool full;       /* the cap keeps some out */

    uint32_t seen, related; /* the scene's versions when it last gathered, and read its relations */
    uint32_t schema_epoch, policy_epoch;
    int64_t deadline_ms;            /* by when the first pending candidate must be sent */
    int64_t reviewed_ms, review_ms; /* when scores were last reviewed, and when they next are */
    int64_t next_update_ms;         /* before which only an urgent update runs */
    int64_t panning_until_ms;
    bool panning;         /* the camera last moved soon after moving before */
    bool looked, moved;   /* it has had a camera; the camera moved since it gathered */
    bool relations_dirty; /* its relations or follows changed since it gathered */
    ml_summary_held summary;
    ml_terrain_held main_terrain, instance_terrain;
};

static inline uint32_t ml_viewer_slot(const ml_viewer *viewer, size_t index) {
    return viewer->slots.items[index] & ~ML_PENDING;
}

static inline ml_id ml_viewer_side(const ml_viewer *viewer) {
    return viewer->team ? viewer->team : viewer->player;
}

/** Whether the side's vision covers a slot's position, on whichever map that is. */
static inline bool ml_viewer_has_in_sight(const ml_viewer *viewer, const ml_scene_space *instance,
                                          uint32_t slot) {
    const ml_scene *scene = viewer->scene;
    return ml_vision_sees(viewer->scratch, ml_scene_space_of(scene, instance),
                          ml_viewer_side(viewer), scene->positions[slot]);
}

static inline bool ml_candidate_in_sight(const ml_viewer *viewer, const ml_candidate *candidate,
                                         uint32_t slot) {
    return ml_viewer_has_in_sight(viewer,
                                  candidate->elsewhere ? viewer->scene->objects.items[slot].instance
                                                       : viewer->instance,
                                  slot);
}

/* viewer.c */
/** For a camera in an instance. If that has been lost, turns it off and tells the client. */
void ml_viewer_check_instance(ml_viewer *viewer);

/* visibility.c */
/** Brings up to date the player's follow list and team, and that team's allies and enemies. */
void ml_viewer_read_relations(ml_viewer *viewer);
/** False for NULL. */
bool ml_viewer_sees_into(const ml_viewer *viewer, const ml_scene_space *instance);
/** Whether the player may know that an entity was removed, going by the map that it was on. */
bool ml_viewer_saw_removal(const ml_viewer *viewer, ml_id id);
ml_visibility ml_viewer_visibility(const ml_viewer *viewer, const ml_object *object, ml_pin pin);
static inline bool ml_viewer_follows(const ml_viewer *viewer, ml_id id) {
    return ml_idmap_find(&viewer->follows, id) != NULL;
}

/* candidates.c */
/** Brings the candidates up to date, and lists in the scratch's `touched` those to score again.
 *  True if all must be. */
bool ml_viewer_gather(ml_viewer *viewer);
/** Renews `until`, which has passed. */
void ml_viewer_recheck(const ml_viewer *viewer, ml_candidate *candidate, uint32_t slot);

/* selection.c */
/** Scores the touched candidates, or `all`; and in a `review`, those that time may have changed. */
void ml_viewer_select(ml_viewer *viewer, bool all, bool review);

/* terrain_sync.c */
/** What a client holds once it has fetched the space's map. */
ml_terrain_held ml_terrain_fetched(const ml_scene *scene, const ml_scene_space *space);
void ml_viewer_sync_terrain(ml_viewer *viewer);

/* record.c */
/** Appends the enter or update that brings the client up to date on a candidate, if any does. */
void ml_viewer_write_record(ml_viewer *viewer, size_t index, ml_buffer *out);
/** Depends only on the values in an aspect that an audience may see. Below 2^48. */
uint64_t ml_object_version(const ml_scene *scene, const ml_object *object, uint16_t aspect,
                           ml_audience audience);

static inline bool ml_field_in_aspect(const ml_field_policy *field, uint16_t aspect) {
    return aspect ? field->aspect == aspect : field->pushed;
}

static inline bool ml_candidate_tagged(const ml_viewer *viewer, const ml_candidate *candidate) {
    return viewer->camera.asked.tags && !candidate->pin &&
           viewer->scene->policy.kinds[candidate->kind].tagged;
}
#endif
