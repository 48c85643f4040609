/* The one queue of inputs, from any thread to the tick that runs them.
 *
 * Players take turns, in an order that changes every tick. In a live world a tick takes only a
 * share of each player's backlog, sized by how long ticks are taking, so a flood of slow commands
 * delays its sender and hardly anyone else. A command that names a later tick is held for it.
 *
 * An early tick takes only clients' inputs that have just come and name no tick. The rest are held
 * for a regular tick, and so is all that follows an overdue one from the same player. */
#ifndef ML_ENGINE_INBOX_H
#define ML_ENGINE_INBOX_H
#include "base/channel.h"
#include "engine/engine.h"

typedef struct {
    uint64_t ticket;
    ml_id player;
    const ml_input_type *type;
    char name[32]; /* only an undeclared one can be longer, and it is cut short */
    ml_slice payload;
    void *copy;          /* of the payload, unless that is in the batch */
    double tick;         /* that a command names, or -1 */
    uint64_t size;       /* what it adds to the inbox's `used` */
    uint64_t turn, rank; /* it runs by turn, and then by its rank in order of arrival */
} ml_queued_input;

typedef struct {
    bool live;
    ml_channel *channel;
    _Atomic uint64_t used; /* by all inputs that no tick has taken: their count << 40 | bytes */
    _Atomic uint64_t submitted; /* how many have been put in `channel` */

    /* Only the tick thread uses the rest. */
    uint64_t received;      /* how many have been taken from it */
    ml_channel_batch batch; /* holds the payloads of those that came for this tick */
    ML_VEC(ml_queued_input) ready, held;
    ml_idmap behind; /* the players who have an overdue input in `held` */
    size_t share;    /* of inputs from each player, in one tick */
    bool backlog;    /* someone had more than that at the last regular tick */
    bool overdue;    /* `held` has an input that waits for no later tick */
    bool closing;    /* the next tick is the last */
} ml_inbox;

void ml_inbox_init(ml_inbox *inbox, bool live);
void ml_inbox_free(ml_inbox *inbox);

/* A tick calls these, in this order. */
/** Fills `ready`, in order of arrival, for the tick at `time`. */
void ml_inbox_take(ml_inbox *inbox, ml_time time, ml_time tick_ms, bool early);
/** Adds one of the engine's own to `ready`, if there is room. */
void ml_inbox_append(ml_inbox *inbox, const char *name, ml_slice payload);
/** Puts `ready` in the order that it runs in. */
void ml_inbox_sort(ml_inbox *inbox);
/** Empties `ready`. If the inbox is closing, appends refusals of what is held to `notes`. */
void ml_inbox_finish(ml_inbox *inbox, ml_buffer *notes);
#endif
