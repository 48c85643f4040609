/* Every input, declared once. It is here, and not beside its Lua function, because an edge must
 * know what a client may send and has no Lua state. Histories store these names. */
#include "world/input.h"

static const ml_input_type types[] = {
    {"command", ML_FROM_CLIENT, ML_BUDGET_HANDLER, ML_REPEAT_BY_RECEIPT, .is_command = true},
    {"query", ML_FROM_CLIENT, ML_BUDGET_HANDLER, ML_REPEAT_SAFE, .is_query = true},
    {"login", ML_FROM_CLIENT, ML_BUDGET_HANDLER, ML_REPEAT_SAFE, .logs_in = true},
    {"logout", ML_FROM_CLIENT, ML_BUDGET_HANDLER, .repeat = ML_REPEAT_SAFE},
    {"admin", ML_FROM_CLIENT, ML_BUDGET_HANDLER, ML_REPEAT_UNSAFE, .for_host = true},
    {"service", ML_FROM_SERVICE, ML_BUDGET_HANDLER, .repeat = ML_REPEAT_SAFE},
    {"support_service", ML_FROM_SERVICE, ML_BUDGET_RUNTIME, ML_REPEAT_SAFE, .may_overfill = true},

    {"eval", ML_FROM_OPERATOR, ML_BUDGET_SCRIPT, .may_overfill = true, .quiet = true},
    {"disable", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .may_overfill = true, .quiet = true},
    {"purge", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .may_overfill = true, .quiet = true},
    {"support", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .may_overfill = true, .quiet = true},
    {"job", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .quiet = true},
    {"parked", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .quiet = true},
    {"send_home", ML_FROM_OPERATOR, ML_BUDGET_RUNTIME, .quiet = true},

    {"pace", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .sets_pace = true},
    {ML_EARLY_INPUT, ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .marks_early = true},
    {"generation", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .adopts_generation = true},
    {"expire_receipts", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .expires_receipts = true},
    {"events", ML_FROM_RUNTIME, .budget = ML_BUDGET_RUNTIME},
    {"logged", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .may_overfill = true},
    {"ledger", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .may_overfill = true},
    {"date", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .quiet = true},
    {"seconds_until", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .quiet = true},
    {"declarations", ML_FROM_RUNTIME, .budget = ML_BUDGET_RUNTIME},
    {"trace", ML_FROM_RUNTIME, .budget = ML_BUDGET_RUNTIME},
    {"bots", ML_FROM_RUNTIME, .budget = ML_BUDGET_RUNTIME},
    {"figures", ML_FROM_RUNTIME, .budget = ML_BUDGET_RUNTIME},
    {"measure", ML_FROM_RUNTIME, ML_BUDGET_RUNTIME, .quiet = true},
    {NULL, ML_FROM_OPERATOR, .budget = ML_BUDGET_RUNTIME},
};

const ml_input_type *ml_input_type_of(ml_slice name) {
    const ml_input_type *type = types;
    while (type->name && !ml_slice_is(name, type->name)) type++;
    return type;
}
