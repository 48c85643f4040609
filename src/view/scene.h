/* A world as clients may know it: a public copy, kept up from change sets, with the indexes that
 * views need. It has no clock, sockets or threads. One thread changes it. Between changes, any
 * number of threads may run its viewers, which only read it. */
#ifndef ML_VIEW_SCENE_H
#define ML_VIEW_SCENE_H
#include "marchland/map.h"
#include "view/policy.h"
#include "view/quad.h"

typedef struct ml_scene ml_scene;
/** The marks, caches and buffers that the viewers of one thread share. */
typedef struct ml_view_scratch ml_view_scratch;

/** With `dev`, spectators see into every instance. Its maps come with the world's rules. */
ml_scene *ml_scene_new(bool dev);
/** Free its viewers first. */
void ml_scene_free(ml_scene *scene);
ml_view_scratch *ml_view_scratch_new(const ml_scene *scene);
void ml_view_scratch_free(ml_view_scratch *scratch);

/** Applies one or more whole change sets. After a failure, apply no more. */
bool ml_scene_apply(ml_scene *scene, ml_slice changes, ml_error *error);
/** Sets the game's time, which never goes back, and that of a monotonic clock, by which intervals
 *  run. Call it after applying changes, and before using viewers. */
void ml_scene_advance(ml_scene *scene, ml_time time, int64_t clock_ms);
/** What is removed can be the subject of notices until the second advance after that, and for as
 *  long as this is set. */
void ml_scene_keep_removed(ml_scene *scene, bool keep);

ml_time ml_scene_time(const ml_scene *scene);
const ml_world *ml_scene_world(const ml_scene *scene);
const ml_policy *ml_scene_policy(const ml_scene *scene);

/** A map as clients fetch it. A revision is the sequence of the change set that last changed that
 *  part, or of the scene's snapshot. */
typedef struct {
    const ml_map *map; /* as it was drawn */
    ml_slice tiles;    /* the main map's are as rules have left them */
    uint64_t tiles_revision, description_revision;
} ml_scene_map;

/** The main map's name is "". What it finds is valid until changes are next applied. */
bool ml_scene_find_map(const ml_scene *scene, const char *name, ml_scene_map *found);
/** That in which the main map last changed. A new viewer is sent the changes after it. */
uint64_t ml_scene_revision(const ml_scene *scene);
#endif
