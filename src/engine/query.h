/* Queries: what players ask of the rules with `ml.query`. One runs between two ticks, and leaves no
 * trace in the world, its history or its budgets. */
#ifndef ML_ENGINE_QUERY_H
#define ML_ENGINE_QUERY_H
#include "engine/engine.h"
#include "vm/vm.h"

/** Runs a query as of `time`, before which no work may be due, and appends its notes: the reply,
 *  and any prints and faults. False, with no notes, if it was interrupted. */
bool ml_engine_query(ml_engine *engine, const ml_input *query, ml_time time,
                     ml_vm_interrupt interrupt, ml_buffer *notes);
/** False while the world has changes that no tick has handed over, as just after a reload. */
bool ml_engine_is_readable(const ml_engine *engine);

/** How many inputs have been submitted so far. Any thread may ask. */
uint64_t ml_engine_input_count(const ml_engine *engine);
/** Whether ticks have run the player's inputs among the first `count`, but for commands that name a
 *  later tick. */
bool ml_engine_has_run_inputs(const ml_engine *engine, ml_id player, uint64_t count);
#endif
