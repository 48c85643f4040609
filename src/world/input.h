/* A request to a world from outside: a login, a command, an operator's eval. The gateway, the
 * cluster and the host all carry it in this form, and the engine runs it as one transaction. */
#ifndef ML_WORLD_INPUT_H
#define ML_WORLD_INPUT_H
#include "world/value.h"

typedef struct {
    uint64_t ticket; /* the `to` of the one ML_NOTE_REPLY that it gets */
    ml_id player;    /* or 0 */
    ml_slice name, payload;
} ml_input;

typedef enum {
    ML_FROM_CLIENT,   /* counts towards a tick's budget, and is refused when that is used up */
    ML_FROM_SERVICE,  /* a backend's call, over HTTP */
    ML_FROM_OPERATOR, /* runs even in a paused world, as does the next */
    ML_FROM_RUNTIME,  /* the engine, the host or a tool sends it unasked */
} ml_input_source;

/** How much one transaction may do; engine/worker.c has the amounts. */
typedef enum {
    ML_BUDGET_HANDLER,  /* game.lua's limits */
    ML_BUDGET_SCRIPT,   /* a multiple of them */
    ML_BUDGET_RUNTIME,  /* the same, with a floor, so that low limits cannot jam the runtime */
    ML_BUDGET_ADOPTION, /* enough to create or migrate a world */
} ml_budget;

/** Whether a sender that got no reply may send it again. */
typedef enum {
    ML_REPEAT_UNSAFE,
    ML_REPEAT_SAFE,
    ML_REPEAT_BY_RECEIPT, /* safe, since a repeat of the payload's `id` gets the first reply */
} ml_repeat;

/** An input's declaration. */
typedef struct {
    const char *name;
    ml_input_source source;
    ml_budget budget;
    ml_repeat repeat;
    bool may_overfill; /* it may spawn in a full world */
    bool quiet;        /* its failure is told only to its sender, and is no fault */
    bool is_command;   /* its payload is { name, args, id, tick } of one of the game's commands */
    bool is_query;     /* the same of a query, with { name, args, follows }; no tick runs it */
    bool logs_in;      /* its reply names the player that the session becomes */
    bool for_host;     /* the host answers it, and it never reaches the engine */
    bool sets_pace;    /* see ml_pace; it never reaches the rules */
    bool marks_early;  /* see ML_EARLY_INPUT; nor does this */
    bool adopts_generation; /* see engine/generations.c; nor does this */
    bool expires_receipts;  /* see engine/receipts.c */
} ml_input_type;

/** Begins an early tick's change set. Its payload is the percentage of a tick's budgets that was
 *  already used. See ml_engine_tick_early. */
#define ML_EARLY_INPUT "early"
/** Ends the change set of a tick that read the real time. See ml_engine_set_wall_time. */
#define ML_WALL_TIME_INPUT "wall_time"

/** Never NULL: an undeclared input gets a type with no name, and the rules refuse it. */
const ml_input_type *ml_input_type_of(ml_slice name);

/*   ticket, player, sized name, sized payload */
static inline void ml_input_write(ml_buffer *out, const ml_input *input) {
    ml_buffer_varint(out, input->ticket);
    ml_buffer_varint(out, input->player);
    ml_buffer_sized(out, input->name);
    ml_buffer_sized(out, input->payload);
}

static inline ml_input ml_input_read(ml_reader *in) {
    ml_input input = {.ticket = ml_read_varint(in)};
    input.player = ml_read_varint(in);
    input.name = ml_read_sized(in);
    input.payload = ml_read_sized(in);
    return input;
}
#endif
