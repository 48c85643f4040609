/* Runs a world's recorded inputs again, beside what was recorded, a tick at a time. */
#ifndef ML_TOOLS_REPLAY_H
#define ML_TOOLS_REPLAY_H
#include "engine/engine.h"
#include "store/history.h"
#include "tools/replay_id_map.h"

typedef struct {
    ml_world *recorded, *replayed; /* the engine owns the second */
    ml_engine *engine;
    ml_replay_id_map *ids; /* NULL unless other rules stand in for the recorded ones */
    uint64_t inputs;
} ml_replay;

typedef struct {
    int workers;
    const char *cache; /* as an engine's */
    ml_slice map;      /* packed, for versions that hold none; or empty */
    ml_slice bundle;   /* unless it is empty, these rules run in place of all that were recorded */
    bool displace;     /* what that bundle's maps leave on blocked ground is moved */
} ml_replay_options;

/** Begins after tick `sequence`. End it even if this fails. */
bool ml_replay_begin(ml_replay *replay, ml_database *database, uint64_t sequence,
                     const ml_replay_options *options, ml_error *error);
void ml_replay_end(ml_replay *replay);

/** Takes both worlds through the next recorded change set. The caller releases the result. */
ml_tick *ml_replay_step(ml_replay *replay, ml_slice changes, ml_error *error);

typedef struct {
    const char *kind, *field; /* no field: the entity is in one world only */
    ml_id recorded, replayed; /* 0 where it is missing */
    ml_value before, after;
} ml_difference;

typedef void ml_difference_visitor(void *context, const ml_difference *difference);
/** Visits every difference between the two worlds: the game's kinds first, and then by id. */
void ml_replay_compare(const ml_replay *replay, ml_difference_visitor *visit, void *context);
#endif
