#include "path/board.h"

#include <math.h>
#include <string.h>

#include "path/pages.h"

enum { MARGIN_LINES = 3, TICK_BITS = 32 };

static bool by_columns(ml_layout layout) { return layout.stagger >= ML_STAGGER_ODD_COLUMNS; }

static void find_bounds(ml_board *board) {
    const ml_grid *grid = board->grid;
    ml_axial low = {INT32_MAX, INT32_MAX}, high = {INT32_MIN, INT32_MIN};
    for (int corner = 0; corner < 4; corner++) {
        ml_tile tile = {corner & 1 ? grid->width - 1 : 0, corner & 2 ? grid->height - 1 : 0};
        ml_axial at = ml_layout_to_axial(grid->layout, tile);
        low = (ml_axial){ML_MIN(low.q, at.q), ML_MIN(low.r, at.r)};
        high = (ml_axial){ML_MAX(high.q, at.q), ML_MAX(high.r, at.r)};
    }
    board->origin = (ml_axial){low.q - 1, low.r - 1};
    board->columns = high.q - low.q + 3;
    board->rows = high.r - low.r + 3;
}

/* Each row of the grid (or column, if columns are staggered) is contiguous, with a gap after it. */
static void choose_strides(ml_board *board) {
    const ml_grid *grid = board->grid;
    bool columns = by_columns(grid->layout);
    int32_t stride = (columns ? grid->height : grid->width) + 3;
    bool diamonds = board->shape != ML_SHAPE_HEX && grid->layout.stagger != ML_STAGGER_NONE;
    board->q_stride = diamonds || columns ? stride : 1;
    board->r_stride = diamonds ? stride - 1 : columns ? 1 : stride;
    board->first_index = MARGIN_LINES * stride + board->origin.q * board->q_stride +
                         board->origin.r * board->r_stride;
    board->size = (size_t)stride * ((columns ? grid->width : grid->height) + 2 * MARGIN_LINES);
}

static void choose_steps(ml_board *board) {
    static const ml_point steps[8] = {{1, 0},  {-1, 0}, {0, 1}, {0, -1},
                                      {-1, 1}, {1, -1}, {1, 1}, {-1, -1}};
    board->step_count = ml_layout_ring_size(board->grid->layout, 1);
    board->side_count = board->shape == ML_SHAPE_HEX ? 6 : 4;
    memcpy(board->steps, steps, sizeof steps);
    for (int i = 0; i < 8; i++)
        board->offsets[i] = steps[i].q * board->q_stride + steps[i].r * board->r_stride;
}

static void copy_terrain(ml_board *board) {
    const ml_grid *grid = board->grid;
    bool columns = by_columns(grid->layout);
    int32_t lines = columns ? grid->width : grid->height;
    int32_t length = columns ? grid->height : grid->width;
    size_t pitch = columns ? (size_t)grid->width : 1;
    board->terrain = ml_pages_alloc(board->size, 1);
    for (int32_t line = 0; line < lines; line++) {
        ml_tile first = columns ? (ml_tile){line, 0} : (ml_tile){0, line};
        const uint8_t *from = &grid->tiles[first.y * grid->width + first.x];
        uint8_t *to = &board->terrain[ml_board_index(board, ml_board_point(board, first))];
        for (int32_t i = 0; i < length; i++) {
            uint8_t terrain = from[i * pitch];
            if (board->cost[terrain] == 0) continue;
            to[i] = terrain;
            board->tiles_of[terrain]++;
            board->open_tiles++;
        }
    }
}

static void fix_costs(ml_board *board) {
    double dearest = 0;
    for (int t = 0; t < board->grid->terrain_count; t++)
        if (board->tiles_of[t]) dearest = fmax(dearest, board->cost[t]);
    int exponent;
    frexp(dearest, &exponent);
    board->ticks_per_cost = ldexp(1, ML_MIN(TICK_BITS - exponent, 1000));
    board->cheapest[0] = board->cheapest[1] = INT64_C(2) << TICK_BITS;
    for (int t = 0; t < board->grid->terrain_count; t++) {
        if (!board->tiles_of[t]) continue;
        double exact = fmax(1, board->cost[t] * board->ticks_per_cost);
        for (int diagonal = 0; diagonal < 2; diagonal++) {
            ml_ticks ticks = llround(diagonal ? exact * ML_SQRT2 : exact);
            board->ticks[diagonal][t] = ticks;
            board->cheapest[diagonal] = ML_MIN(board->cheapest[diagonal], ticks);
        }
        board->dearest = ML_MAX(board->dearest, board->ticks[0][t]);
    }
}

bool ml_board_init(ml_board *board, const ml_grid *grid, const double *costs, ml_error *error) {
    *board = (ml_board){.grid = grid, .shape = grid->layout.shape};
    for (int t = ML_TERRAIN_VOID + 1; t < grid->terrain_count; t++) {
        board->cost[t] = costs ? costs[t] : grid->terrains[t].cost;
        if (!isfinite(board->cost[t]) || board->cost[t] < 0)
            return ml_fail(error, "terrain \"%s\" costs %g; a cost is above 0, or 0 to block",
                           grid->terrains[t].name, board->cost[t]);
    }
    find_bounds(board);
    choose_strides(board);
    choose_steps(board);
    copy_terrain(board);
    fix_costs(board);
    return true;
}

void ml_board_free(ml_board *board) { free(board->terrain); }

ml_point ml_board_point(const ml_board *board, ml_tile tile) {
    ml_axial at = ml_layout_to_axial(board->grid->layout, tile);
    return (ml_point){at.q - board->origin.q, at.r - board->origin.r};
}

ml_point ml_board_point_at(const ml_board *board, int32_t index) {
    bool columns = by_columns(board->grid->layout);
    int32_t stride = ML_MAX(board->q_stride, board->r_stride);
    /* Where lines are staggered, each starts half a tile less than a stride after the last. */
    int32_t halves = 2 * stride - (board->grid->layout.stagger != ML_STAGGER_NONE);
    int32_t line = 2 * (index - MARGIN_LINES * stride + 1) / halves;
    ml_tile first = columns ? (ml_tile){line, 0} : (ml_tile){0, line};
    int32_t along = index - ml_board_index(board, ml_board_point(board, first));
    return ml_board_point(board, columns ? (ml_tile){line, along} : (ml_tile){along, line});
}

ml_tile ml_board_tile(const ml_board *board, ml_point point) {
    return ml_layout_from_axial(board->grid->layout, ml_point_add(point, board->origin));
}

/* Routes are long, so the common layouts do without a call for each tile. */
void ml_board_tiles(const ml_board *board, const ml_point *points, size_t count, ml_tile *tiles) {
    ml_layout layout = board->grid->layout;
    ml_axial origin = board->origin;
    bool hex = layout.shape == ML_SHAPE_HEX;
    if (by_columns(layout) || (!hex && layout.stagger != ML_STAGGER_NONE)) {
        for (size_t i = 0; i < count; i++) tiles[i] = ml_board_tile(board, points[count - 1 - i]);
        return;
    }
    int32_t even = layout.stagger == ML_STAGGER_EVEN_ROWS, drifts = hex ? -1 : 0;
    for (size_t i = 0; i < count; i++) {
        ml_axial at = ml_point_add(points[count - 1 - i], origin);
        tiles[i] = (ml_tile){at.q + ((at.r + even) >> 1 & drifts), at.r};
    }
}

uint8_t ml_board_terrain(const ml_board *board, ml_point point) {
    if (!ml_grid_contains(board->grid, ml_board_tile(board, point))) return ML_TERRAIN_VOID;
    return board->terrain[ml_board_index(board, point)];
}
