/* Runs a world under its rules, a tick at a time. It has no clock, network or store of its own:
 * its owner says what time it is, and takes each tick's changes. Use it from one thread, except
 * where noted. */
#ifndef ML_ENGINE_ENGINE_H
#define ML_ENGINE_ENGINE_H
#include "marchland/map.h"
#include "world/changes.h"
#include "world/input.h"

typedef struct ml_engine ml_engine;
typedef struct ml_rules ml_rules;
struct ev_loop;

enum {
    ML_MAX_WORKERS = 64,
    ML_MAX_INPUTS = 20000,         /* in the inbox */
    ML_MAX_INPUT_BYTES = 32 << 20, /* likewise */
};

typedef struct {
    int workers;       /* at least 1 */
    bool watch_state;  /* report rules that keep state in globals or upvalues; slow */
    uint64_t shuffle;  /* if not 0, seeds forced splits and groupings, which must change nothing */
    bool live;         /* it serves clients, so it rations their inputs; see inbox.h */
    bool replays;      /* it is given all of a history's inputs, so it adds none of its own */
    const char *cache; /* a folder for routers' tables, which is copied; or NULL */
} ml_engine_options;

/** Takes a world in the full role, new or restored. Nothing runs until it has adopted rules. Maps
 *  come in bundles (world/maps.h): `map`, which may be NULL, is copied for those that have none. */
ml_engine *ml_engine_new(ml_world *world, const ml_map *map, const ml_engine_options *options);
void ml_engine_free(ml_engine *engine);
const ml_world *ml_engine_world(const ml_engine *engine);

/** Begins a reload to an encoded bundle (see marchland.game), which must last until it is loaded.
 *  With `displace`, what an edited map leaves on blocked ground is moved, and is no reason to
 *  refuse it. NULL if a first bundle's maps are broken. */
ml_rules *ml_rules_new(ml_engine *engine, ml_slice bundle, bool displace, ml_error *error);
/** Loads them into fresh Lua states, and builds any new routers. This is the slow part of a reload,
 *  and any thread may do it while the engine runs. After a failure, free them. */
bool ml_rules_load(ml_rules *rules, ml_error *error);
/** Any thread may call it, before the engine is freed. */
void ml_rules_free(ml_rules *rules);

/** Swaps the rules in, between two ticks, or refuses and changes nothing. A new world is created
 *  here. What this changes is part of the next tick's change set, and a bundle unlike the world's
 *  gets the next version. Either way `*rules` becomes the set that is not in use (NULL at first),
 *  for the caller to free on any thread. */
bool ml_engine_adopt(ml_engine *engine, ml_rules **rules, ml_error *error);
/** All three at once, for a caller that has no ticks to hold up. */
bool ml_engine_reload(ml_engine *engine, ml_slice bundle, bool displace, ml_error *error);

/** How much a tick is to do. It is recorded as the input "pace", which gets no reply. Without one,
 * throttled handlers share a whole tick's budget. */
typedef struct {
    double share; /* of a tick's budget, for throttled handlers: above 0, and at most 1 */
    bool paused;  /* it runs its inputs, and no timers, systems or searches */
} ml_pace;

void ml_engine_set_pace(ml_engine *engine, ml_pace pace);
/** For an engine that is not live: the real time of the coming tick, in milliseconds since 1970. A
 *  tick that has one records it as the input "wall_time", which is not to be submitted. */
void ml_engine_set_wall_time(ml_engine *engine, int64_t ms);
/** Whether a throttled handler has work that waits for its share. */
bool ml_engine_has_backlog(const ml_engine *engine);

/** Copies the input for the next tick that may take it. False if the queue is full. Any thread may
 *  call it, with any input but "pace", "early" and "generation". */
bool ml_engine_submit(ml_engine *engine, const ml_input *input);
/** From now on the loop calls `ready` when inputs have come since a tick last looked for them. Call
 *  it before another thread can submit. */
void ml_engine_watch_inputs(ml_engine *engine, struct ev_loop *loop, void (*ready)(void *context),
                            void *context);
/** Whether any input waits, other than for a later tick that it names. */
bool ml_engine_has_inputs(const ml_engine *engine);
/** How many have come since the last tick. */
size_t ml_engine_new_inputs(const ml_engine *engine);
/** Sizes the share of each player's inputs that the next tick takes. `load` is the time that the
 *  last tick took, over the time that it had. */
void ml_engine_adapt_intake(ml_engine *engine, double load);
/** The next tick is the last: it takes every backlog, and refuses what names a later tick. */
void ml_engine_close_intake(ml_engine *engine);

/** Runs an input at once, as of `time`, and drops what it wrote, so the world and its history are
 *  as before. Appends its notes. No work may be due before `time`. */
void ml_engine_peek(ml_engine *engine, const ml_input *input, ml_time time, ml_buffer *notes);

/** Runs all that is due by `time`, which must be later than the world's, and then the inputs.
 *  The caller owns the result. A tick with nothing to do returns NULL unless `always` is set, and
 *  such ticks may be skipped or added without changing the state hash. */
ml_tick *ml_engine_tick(ml_engine *engine, ml_time time, bool always);
/** Runs an early tick: one between two regular ticks, so that clients need not wait for the next.
 *  It runs the timers that are due and then clients' inputs, and leaves all else to the regular
 *  ticks. It has only what the ticks since the last regular one began have left of the budgets.
 *  NULL if no input can run before the next regular tick. */
ml_tick *ml_engine_tick_early(ml_engine *engine, ml_time time);
/** The earliest time at which a tick would have work besides inputs, or ML_NEVER. */
ml_time ml_engine_next_due(const ml_engine *engine);

/** Appends the engine's part of the operator's report, as an encoded map. */
void ml_engine_status(const ml_engine *engine, ml_buffer *out);
#endif
