/* The inside of a viewer, for src/view alone.
 *
 * Its candidates are what it might be sent: what stands in the viewer's area or will cross
 * it, and what is pinned, which is sent wherever the camera is. A candidate has only what differs
 * between clients; the rest is the scene's. candidates.c finds them, selection.c and cap.c decide
 * which are wanted, and flush.c has record.c write what the client lacks. */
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

/** The low bits of a coarse time. None is set more than ML_HORIZON ahead, and none is read more
 *  than twice that after it was set, so their differences do not wrap. */
typedef uint16_t ml_short_time;

enum { ML_HORIZON = 8192 };
enum { ML_LOOK_AHEAD = 12 }; /* candidates that are fetched from memory while one is read */
enum { ML_SLACK_MS = 25 };   /* ticks jitter, and what is nearly due should not wait for the next */

typedef struct {
    ml_id id : 48;
    ml_short_time until;  /* `crosses` and `nearby` hold until then at least */
    uint32_t first_point; /* of the plan that it holds; of a clipped one, the last after_ms */
    ml_visibility visibility;
    uint8_t ring : 3; /* ML_RINGS if it is not to be sent, whatever the cap */
    uint8_t pin : 3;
    bool nearby : 1, crosses : 1; /* the area, and the view itself; now or later */
    uint8_t held_detail : 4, held_audience : 2;
    bool held_tag : 1, held_clipped : 1;
    bool held : 1, gone : 1;
    bool wanted : 1, counted : 1; /* the latter against the cap */
    bool outdated : 1;            /* what the client holds is of another schema */
    bool resend : 1;              /* a correction is due, or more of a clipped plan may be */
    bool pending : 1;             /* the client may lack something of it */
    bool active : 1;              /* it is in the list's `active` */
} ml_candidate;

_Static_assert(sizeof(ml_candidate) == 16, "a viewer has hundreds of candidates");

/** A candidate that is pending, or was sent less than its interval ago. What the client holds of
 *  any other is as of the viewer's `seen`. */
typedef struct {
    uint32_t index;
    uint32_t sent;                 /* the scene's version, as of which the client holds it */
    uint32_t sent_ms, interval_ms; /* the low bits of the clock, and 0 if it was not sent lately */
} ml_active_candidate;

/** Three arrays in one allocation, since the last two are scanned. An index stays its candidate's
 *  until the list is fitted, and one that is free has slot 0. */
typedef struct {
    ml_candidate *items;
    uint32_t *slots;
    ml_short_time *reviews; /* when its ring may change */
    uint32_t count, capacity;
    uint32_t free_count, first_free; /* chained by `first_point` */
    ML_VEC(ml_active_candidate) active;
} ml_candidate_list;

/** A score is the rule's priority times this, plus the nearness to the focus. */
enum { ML_RANKS = 64 };

/** How a viewer's candidates last competed for the places under its cap. */
typedef struct {
    uint16_t cutoff;   /* no score under the cap is less, once held; 0 if all fit */
    uint16_t best_out; /* no score that the cap keeps out is more */
    uint16_t floor;    /* the score at which they are let go, and left to the blocks; or 0 */
    uint8_t let_go;    /* the highest priority that any of those could come to have */
    bool full;         /* the cap keeps some out */
    int64_t ranked_ms;
} ml_ranking;

/** Where a viewer's candidates come from: its view with the margin, and in a pan also what the view
 *  is about to pass over. So most moves of a pan need no search. */
typedef struct {
    ml_quad quad;
    ml_vec2 focus; /* the camera's, at the last search */
    float shift;   /* ml_camera_shift, summed since it last gathered; infinite to start afresh */
    /* In a pan, each candidate's review comes before this speed could take it to a border. So a
     * shift of the camera only brings the reviews forward. It is 0 at rest. */
    float least_speed;
    int64_t searched_ms;
    int64_t panning_until_ms;
} ml_view_area;

/** What every update reads comes first. */
struct ml_viewer {
    const ml_scene *scene;
    int64_t next_update_ms; /* before which only an urgent update runs */
    ml_view_scratch *scratch;
    ml_candidate_list candidates;
    uint32_t seen, related; /* the scene's versions when it last gathered, and read its relations */
    uint32_t schema_epoch, policy_epoch;
    uint32_t related_epoch;       /* the policy's, of which `related` is a version */
    uint32_t slot;                /* the player's */
    uint32_t terrain_version;     /* the scene's, when the client last had all of it */
    ml_coarse_time now, reviewed; /* the game's time in this update, and in the last review */
    uint32_t held, counted;
    bool panning;                   /* the camera last moved soon after moving before */
    bool looked, moved;             /* it has had a camera; the camera moved since it gathered */
    bool relations_dirty;           /* its relations or follows changed since it gathered */
    bool backlog;                   /* some that are wanted have yet to enter, and are not active */
    bool patches;                   /* the client has asked for them */
    int64_t deadline_ms;            /* by when the first pending candidate must be sent */
    int64_t reviewed_ms, review_ms; /* when rings were last reviewed, and when they next are */
    int64_t fit_ms;                 /* when the candidates are next fitted closely */
    ml_view_area area;
    ml_ranking ranking;
    ml_sink sink;
    ml_id player, team;
    const ml_scene_space *instance; /* the camera's, or NULL; it may dangle until it is checked */
    ml_idmap relations;             /* other teams that are allies or enemies */
    ml_camera camera;
    ml_idmap follows; /* the ids on the player's follow list */
    ml_summary_held summary;
    ml_terrain_held main_terrain, instance_terrain;
};

/** Of a candidate that is not `gone`. */
static inline const ml_object *ml_viewer_object(const ml_viewer *viewer, uint32_t index) {
    return &viewer->scene->objects.items[viewer->candidates.slots[index]];
}

/** What is on another map than the camera is sent as off the map. */
static inline bool ml_viewer_shows_plan(const ml_viewer *viewer, const ml_object *object) {
    return object->plan && object->instance == viewer->instance;
}

static inline const ml_sync_rule *ml_viewer_rule(const ml_viewer *viewer, ml_relation relation,
                                                 ml_ring ring, const ml_object *object) {
    return ml_policy_rule(&viewer->scene->policy, object->kind, relation, ring,
                          viewer->camera.layer, ml_viewer_shows_plan(viewer, object));
}

/** It must have a ring. */
static inline const ml_sync_rule *
ml_candidate_rule(const ml_viewer *viewer, const ml_candidate *candidate, const ml_object *object) {
    return ml_viewer_rule(viewer, candidate->visibility.relation, candidate->ring, object);
}

static inline uint8_t ml_candidate_detail(const ml_candidate *candidate, const ml_sync_rule *rule) {
    return candidate->pin == ML_PIN_MEMBER ? 0 : rule->detail;
}

/** The short time that is so many coarse units from now, or as far as one may be. */
static inline ml_short_time ml_viewer_after(const ml_viewer *viewer, int32_t units) {
    return (ml_short_time)(viewer->now + (uint32_t)ML_MAX(ML_MIN(units, ML_HORIZON), 0));
}

static inline int32_t ml_viewer_time_left(const ml_viewer *viewer, ml_short_time time) {
    return (int16_t)(ml_short_time)(time - viewer->now);
}

static inline float ml_viewer_distance_squared(const ml_viewer *viewer, ml_vec2 at) {
    float dx = at.x - viewer->camera.asked.focus.x, dy = at.y - viewer->camera.asked.focus.y;
    return dx * dx + dy * dy;
}

static inline ml_id ml_viewer_side(const ml_viewer *viewer) {
    return viewer->team ? viewer->team : viewer->player;
}

/** Whether the side's vision covers an object, on whichever map that is. */
static inline bool ml_viewer_has_in_sight(const ml_viewer *viewer, const ml_object *object) {
    return ml_vision_sees(viewer->scratch, ml_scene_space_of(viewer->scene, object->instance),
                          ml_viewer_side(viewer), object->at);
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

/* candidate_list.c */
/** Returns the index of a new candidate. */
uint32_t ml_candidates_add(ml_candidate_list *list, uint32_t slot);
/** It must not be held, wanted or active. */
void ml_candidates_drop(ml_candidate_list *list, uint32_t index);
/** Gives back spare memory, if there is much, or `closely` if there is a little. Indexes may
 * change. */
void ml_candidates_fit(ml_candidate_list *list, bool closely, ml_numbers *scratch);
void ml_candidates_free(ml_candidate_list *list);
/** Makes a candidate pending. The client holds it, if at all, as of the viewer's `seen`. */
void ml_viewer_mark_pending(ml_viewer *viewer, uint32_t index);
/** Makes a candidate pending, and has it sent within that time. */
void ml_viewer_send_within(ml_viewer *viewer, uint32_t index, uint32_t interval_ms);

static inline void ml_viewer_set_wanted(ml_viewer *viewer, ml_candidate *candidate, bool wanted) {
    bool counted = wanted && !candidate->pin;
    viewer->counted += (uint32_t)counted - candidate->counted;
    candidate->wanted = wanted;
    candidate->counted = counted;
}

static inline bool ml_candidate_idle(const ml_candidate *candidate) {
    return !candidate->held && !candidate->nearby && !candidate->pin && !candidate->active;
}

/* area.c */
/** Which candidates must be judged again. */
typedef enum {
    ML_JUDGE_TOUCHED, /* those in the scratch's `touched` */
    ML_JUDGE_DUE,     /* those, and any whose review is due */
    ML_JUDGE_ALL,
} ml_judgement;

/** Whether the candidates that were found in the area are still all that the camera needs. */
bool ml_viewer_area_serves(const ml_viewer *viewer, bool urgent);
/** Call it before the candidates are searched for afresh. */
void ml_viewer_choose_area(ml_viewer *viewer);
/** Call it once they have been gathered, and say whether they were `searched` for afresh. */
ml_judgement ml_viewer_follow_camera(ml_viewer *viewer, bool searched, bool relations_dirty);

/* candidates.c */
/** Brings the candidates up to date. Unless `urgent`, the lines of a pan may wait. */
ml_judgement ml_viewer_gather(ml_viewer *viewer, bool urgent);

/* selection.c */
/** Judges those candidates, and in a `review` also those that time may have changed.
 *  False if some that the viewer let go are needed, so that it must search its blocks afresh. */
bool ml_viewer_select(ml_viewer *viewer, ml_judgement which, bool review);

/* cap.c */
/** Of a candidate that has a ring, and is not pinned. */
uint32_t ml_viewer_score(const ml_viewer *viewer, uint32_t index);
/** Notes the score of a candidate in a full view. It may drop one that is not wanted. */
void ml_viewer_contend(ml_viewer *viewer, uint32_t index);
/** True if an object that is not pinned would be let go at once, so that it need be no candidate.
 */
bool ml_viewer_passes_over(ml_viewer *viewer, const ml_object *object);
/** Gives the places under the cap to the highest scores, if some are free or wrongly given; with
 *  `all`, in any case. It returns as ml_viewer_select does. */
bool ml_viewer_apply_cap(ml_viewer *viewer, bool all);

/* flush.c */
/** Sends a sync of the pending candidates that need not wait, or if `urgent` of all. */
void ml_viewer_flush(ml_viewer *viewer, bool urgent);

/* terrain_sync.c */
/** What a client holds once it has fetched the space's map. */
ml_terrain_held ml_terrain_fetched(const ml_scene *scene, const ml_scene_space *space);
void ml_viewer_sync_terrain(ml_viewer *viewer);

/* record.c */
/** Appends the enter or update that brings the client up to date on a candidate, if any does. */
void ml_viewer_write_record(ml_viewer *viewer, const ml_active_candidate *active, ml_buffer *out);
/** Depends only on the values in an aspect that an audience may see. Below 2^48. */
uint64_t ml_object_version(const ml_scene *scene, const ml_object *object, uint16_t aspect,
                           ml_audience audience);

static inline bool ml_field_in_aspect(const ml_field_policy *field, uint16_t aspect) {
    return aspect ? field->aspect == aspect : field->pushed;
}

static inline bool ml_candidate_tagged(const ml_viewer *viewer, const ml_candidate *candidate,
                                       const ml_object *object) {
    return viewer->camera.asked.tags && !candidate->pin &&
           viewer->scene->policy.kinds[object->kind].tagged;
}
#endif
