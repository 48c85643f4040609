/* Paths that a client proposes. */
#include "path/tools/step.h"

ml_check_status ml_path_walk(const ml_router *router, const ml_path_query *query,
                             const ml_tile *tiles, int32_t count, ml_check *check) {
    *check = (ml_check){0};
    if (count < 1 || !ml_tile_equal(tiles[0], query->from)) return ML_CHECK_WRONG_START;
    if (!ml_grid_contains(ml_router_grid(router), tiles[0]) ||
        !ml_step_allowed(router, query, tiles[0]))
        return ML_CHECK_BLOCKED;
    for (int32_t i = 1; i < count; i++) {
        check->step = i;
        ml_check_status status = ml_step_take(router, query, tiles[i - 1], tiles[i], &check->cost);
        if (status != ML_CHECK_OK) return status;
    }
    return ml_tile_equal(tiles[count - 1], query->to) ? ML_CHECK_OK : ML_CHECK_WRONG_GOAL;
}

ml_check_status ml_path_check(const ml_router *router, ml_searcher *searcher,
                              const ml_path_query *query, const ml_tile *tiles, int32_t count,
                              double tolerance, ml_check *check) {
    const double rounding = 1e-9; /* equally cheap routes add the same costs in another order */
    ml_check_status status = ml_path_walk(router, query, tiles, count, check);
    if (status != ML_CHECK_OK) return status;
    ml_path best;
    bool found = ml_path_find(searcher, query, &best) == ML_PATH_OK;
    check->work = best.work;
    if (!found) return ML_CHECK_UNDECIDED;
    check->best = best.cost;
    return check->cost <= best.cost * (1 + tolerance + rounding) ? ML_CHECK_OK
                                                                 : ML_CHECK_TOO_COSTLY;
}

const char *ml_check_status_name(ml_check_status status) {
    static const char *const names[] = {"ok",      "wrong_start", "wrong_goal", "not_adjacent",
                                        "blocked", "cuts_corner", "too_costly", "undecided"};
    return names[status];
}
