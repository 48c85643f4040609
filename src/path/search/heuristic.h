/* The heuristic: a lower bound on the cost to one query's goal. It is ALT's, through the passes
 * that are open to the agent, where the router has landmarks, and the straight line otherwise. */
#ifndef ML_PATH_SEARCH_HEURISTIC_H
#define ML_PATH_SEARCH_HEURISTIC_H
#include "path/router.h"
#include "path/search/shortcut_bounds.h"

typedef struct {
    const ml_graph *graph;
    const ml_landmarks *landmarks; /* NULL if they do not cover the goal */
    ml_fixed fixed_per_unit;       /* of their distances */
    ml_coord goal;
    ml_alt_goal target;
    ml_room_exits exits[ML_MAX_ROOMS];

    /* Once terrain is cheaper than the landmarks knew, their bounds allow for the shortcuts, are
     * reduced by `discount`, and go no higher than `cap`. */
    bool has_shortcuts;
    uint16_t discount, cap;
    ml_shortcut_bounds shortcuts;
} ml_heuristic;

/** With no router, it is the straight line. */
void ml_heuristic_init(ml_heuristic *heuristic, const ml_router *router, const ml_agent *agent,
                       ml_coord from, ml_coord to, ml_bound_mode mode);
ml_fixed ml_heuristic_by_landmarks(const ml_heuristic *heuristic, int32_t index);
/** Makes the bounds that the kernel has estimated allow for the shortcuts. */
void ml_heuristic_adjust(const ml_heuristic *heuristic, ml_cell_tiles tiles, ml_lanes *bounds);
/** The straight-line bound, in a search's weights. */
uint32_t ml_heuristic_line_weight(const ml_heuristic *heuristic, const ml_cell_grid *cells,
                                  ml_coord point);

static inline ml_fixed ml_heuristic_bound(const ml_heuristic *heuristic, ml_coord point) {
    ml_fixed line = ml_graph_line_cost(heuristic->graph, point, heuristic->goal);
    if (!heuristic->landmarks || !line) return line;
    ml_fixed by_landmarks =
        ml_heuristic_by_landmarks(heuristic, ml_graph_index(heuristic->graph, point));
    return ML_MAX(line, by_landmarks);
}

static inline void ml_heuristic_prefetch(const ml_heuristic *heuristic, ml_coord point) {
    if (!heuristic->landmarks) return;
    int32_t index = ml_graph_index(heuristic->graph, point);
    ml_landmark_table_prefetch(&heuristic->landmarks->tiles, index);
    ml_prefetch(&heuristic->landmarks->rooms.of[index], 1);
    ml_prefetch(&heuristic->landmarks->terrain[index], 1);
}
#endif
