#include "path/tools/step.h"

#include <math.h>

bool ml_step_allowed(const ml_router *router, const ml_path_query *query, ml_tile tile) {
    if (ml_router_passable(router, tile, query->team)) return true;
    ml_layout layout = ml_router_grid(router)->layout;
    return ml_router_cost(router, tile) > 0 &&
           (ml_layout_distance(layout, tile, query->from) < query->from_clearance ||
            ml_layout_distance(layout, tile, query->to) < query->to_clearance);
}

ml_check_status ml_step_take(const ml_router *router, const ml_path_query *query, ml_tile from,
                             ml_tile to, double *cost) {
    const ml_grid *grid = ml_router_grid(router);
    ml_layout layout = grid->layout;
    if (!ml_grid_contains(grid, to)) return ML_CHECK_BLOCKED;
    if (ml_layout_distance(layout, from, to) != 1) return ML_CHECK_NOT_ADJACENT;
    if (!ml_step_allowed(router, query, to)) return ML_CHECK_BLOCKED;
    ml_axial a = ml_layout_to_axial(layout, from), b = ml_layout_to_axial(layout, to);
    bool diagonal = layout.shape == ML_SHAPE_SQUARE8 && a.q != b.q && a.r != b.r;
    if (diagonal &&
        !(ml_step_allowed(router, query, ml_layout_from_axial(layout, (ml_axial){a.q, b.r})) &&
          ml_step_allowed(router, query, ml_layout_from_axial(layout, (ml_axial){b.q, a.r}))))
        return ML_CHECK_CUTS_CORNER;
    *cost += ml_router_cost(router, to) * (diagonal ? M_SQRT2 : 1);
    return ML_CHECK_OK;
}
