#include "path/cells.h"

#include <math.h>
#include <string.h>

#include "path/pages.h"

enum { MAX_PRICE = UINT8_MAX, MAX_CHEAPEST_PRICE = 50 };
/* How far a price may be from its cost, as a share of it. */
static const double EXACT = 1e-12, USABLE = 0.08;

/* Returns the worst error in any step's price, as a share of it. */
static double set_prices(ml_cells *cells, int32_t cheapest_price) {
    const ml_board *board = cells->board;
    double worst = 0;
    cells->cheapest_price = cheapest_price;
    for (int t = 0; t < board->grid->terrain_count; t++) {
        if (!board->tiles_of[t]) continue;
        double price = fmin(board->cost[t] / cells->cheapest_cost * cheapest_price, 1e9);
        cells->prices[t] = (uint8_t)fmin(round(price), MAX_PRICE);
        worst = fmax(worst, fabs(cells->prices[t] / price - 1));
        if (board->shape == ML_SHAPE_SQUARE8)
            worst = fmax(worst, fabs(ml_diagonal_cost(cells->prices[t]) / (price * ML_SQRT2) - 1));
    }
    return worst;
}

/* The highest price for the cheapest terrain that leaves room under ML_FAR for a long route. */
static int32_t price_limit(const ml_cells *cells) {
    const ml_board *board = cells->board;
    double mean = 0;
    for (int t = 0; t < board->grid->terrain_count; t++)
        if (board->tiles_of[t])
            mean += board->cost[t] / cells->cheapest_cost * board->tiles_of[t] /
                    (double)board->open_tiles;
    double long_route = (board->grid->width + board->grid->height) * mean;
    return (int32_t)fmax(2, fmin(ML_FAR / fmax(long_route, 1), MAX_CHEAPEST_PRICE));
}

static void choose_prices(ml_cells *cells) {
    const ml_board *board = cells->board;
    cells->cheapest_cost = INFINITY;
    for (int t = 0; t < board->grid->terrain_count; t++)
        if (board->tiles_of[t]) cells->cheapest_cost = fmin(cells->cheapest_cost, board->cost[t]);
    int32_t best = 1, limit = price_limit(cells);
    double least = set_prices(cells, best);
    for (int32_t price = 2; price <= limit && least > EXACT; price++) {
        double error = set_prices(cells, price);
        if (error < least) best = price;
        least = fmin(least, error);
    }
    set_prices(cells, best);
    cells->exact = least <= EXACT && board->shape != ML_SHAPE_SQUARE8;
    cells->usable = least <= USABLE;
}

static bool near_map(const ml_board *board, ml_point point, int32_t margin) {
    ml_tile tile = ml_board_tile(board, point);
    return tile.x >= -margin && tile.y >= -margin && tile.x < board->grid->width + margin &&
           tile.y < board->grid->height + margin;
}

/* Returns whether any tile is open. */
static bool read_terrain(const ml_cells *cells, ml_point corner, ml_cell *cell) {
    const ml_board *board = cells->board;
    ml_point centre = ml_point_add(corner, (ml_point){ML_LANES / 2, ML_LANES / 2});
    if (!near_map(board, centre, ML_LANES + 2)) return false;
    bool inside = near_map(board, centre, -ML_LANES - 2);
    uint32_t open = 0;
    for (int r = 0; r < ML_LANES; r++) {
        uint32_t row = 0;
        for (int q = 0; q < ML_LANES; q++) {
            ml_point point = {corner.q + q, corner.r + r};
            uint8_t terrain = ML_TERRAIN_VOID;
            if (inside)
                terrain = board->terrain[ml_board_index(board, point)];
            else if (point.q < board->columns && point.r < board->rows)
                terrain = ml_board_terrain(board, point);
            cell->prices[r * ML_LANES + q] = cells->prices[terrain];
            row |= (uint32_t)(terrain != ML_TERRAIN_VOID) << q;
        }
        cell->shut.rows[r] = ~row;
        open |= row;
    }
    return open;
}

static int32_t number_at(const ml_cells *cells, int32_t column, int32_t row) {
    bool inside = column >= 0 && row >= 0 && column < cells->across && row < cells->down;
    return inside ? cells->numbers[row * cells->across + column] : ML_NO_CELL;
}

static void note_change(ml_cells *cells, int32_t number) {
    if (!cells->items[number].changed) ML_PUSH(cells->changed, number);
    cells->items[number].changed = true;
}

static void place_sites(ml_cells *cells) {
    cells->sites = ml_pages_alloc((size_t)cells->count, sizeof *cells->sites);
    for (int32_t row = 0; row < cells->down; row++)
        for (int32_t column = 0; column < cells->across; column++) {
            int32_t number = number_at(cells, column, row);
            if (number == ML_NO_CELL) continue;
            cells->sites[number] = (ml_cell_site){
                .neighbours = {number_at(cells, column, row - 1), number_at(cells, column, row + 1),
                               number_at(cells, column - 1, row),
                               number_at(cells, column + 1, row)},
                .corner = {column * ML_CELL_PITCH, row * ML_CELL_PITCH}};
            note_change(cells, number);
        }
}

void ml_cells_init(ml_cells *cells, const ml_board *board, bool portable) {
    *cells = (ml_cells){.board = board,
                        .kernels = portable ? ml_kernels_for(ML_SIMD_PORTABLE) : ml_kernels_best(),
                        .across = (board->columns - 2) / ML_CELL_PITCH + 1,
                        .down = (board->rows - 2) / ML_CELL_PITCH + 1};
    choose_prices(cells);
    cells->numbers = ml_alloc((size_t)cells->across * cells->down, sizeof *cells->numbers);
    ML_VEC(ml_cell) found = {0};
    for (int32_t i = 0; i < cells->across * cells->down; i++) {
        ml_point corner = {i % cells->across * ML_CELL_PITCH, i / cells->across * ML_CELL_PITCH};
        ml_cell cell = {0};
        bool open = read_terrain(cells, corner, &cell);
        cells->numbers[i] = open ? cells->count++ : ML_NO_CELL;
        if (open) ML_PUSH(found, cell);
    }
    cells->items = ml_pages_alloc(found.count, sizeof *cells->items);
    if (found.items) memcpy(cells->items, found.items, found.count * sizeof *cells->items);
    free(found.items);
    place_sites(cells);
}

void ml_cells_free(ml_cells *cells) {
    for (int32_t i = 0; i < cells->count; i++) {
        free(cells->items[i].owners.items);
        free(cells->items[i].holdings.items);
    }
    free(cells->items);
    free(cells->sites);
    free(cells->numbers);
    free(cells->changed.items);
}

int ml_cells_sharing(const ml_cells *cells, ml_point point, int32_t numbers[4]) {
    int count = 0;
    for (int32_t row = point.r / ML_CELL_PITCH; row >= (point.r - 1) / ML_CELL_PITCH; row--)
        for (int32_t column = point.q / ML_CELL_PITCH; column >= (point.q - 1) / ML_CELL_PITCH;
             column--)
            numbers[count++] = cells->numbers[row * cells->across + column];
    return count;
}

static size_t find_or_add_owner(ml_cell *cell, ml_team owner) {
    size_t at = ml_teams_place(cell->owners.items, cell->owners.count, owner);
    if (at < cell->owners.count && cell->owners.items[at] == owner) return at;
    ML_INSERT(cell->owners, at, owner);
    ML_INSERT(cell->holdings, at, (ml_mask){0});
    return at;
}

static void mark_cell(ml_cell *cell, ml_cell_site *site, int spot, ml_team owner, bool blocked) {
    size_t at = find_or_add_owner(cell, owner);
    cell->shut.rows[spot >> 5] ^= UINT32_C(1) << (spot & 31);
    cell->holdings.items[at].rows[spot >> 5] ^= UINT32_C(1) << (spot & 31);
    site->owner_bits |= ml_team_bit(owner);
    if (blocked || memcmp(&cell->holdings.items[at], &(ml_mask){0}, sizeof(ml_mask)) != 0) return;
    ML_ERASE(cell->owners, at);
    ML_ERASE(cell->holdings, at);
    site->owner_bits = 0;
    for (size_t i = 0; i < cell->owners.count; i++)
        site->owner_bits |= ml_team_bit(cell->owners.items[i]);
}

void ml_cells_mark(ml_cells *cells, ml_point point, ml_team owner, bool blocked) {
    int32_t numbers[4];
    for (int i = ml_cells_sharing(cells, point, numbers); i--;) {
        ml_cell_site *site = &cells->sites[numbers[i]];
        mark_cell(&cells->items[numbers[i]], site, ml_cell_spot(site, point), owner, blocked);
        note_change(cells, numbers[i]);
    }
}

void ml_cells_forget_changes(ml_cells *cells) {
    while (cells->changed.count)
        cells->items[cells->changed.items[--cells->changed.count]].changed = false;
}

void ml_cell_holders(const ml_cell *cell, ml_field *holders) {
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++)
        holders->spots[spot] = cell->prices[spot] ? 0 : ML_FAR;
    for (size_t i = 0; i < cell->owners.count; i++)
        for (int r = 0; r < ML_LANES; r++)
            for (uint32_t rest = cell->holdings.items[i].rows[r]; rest; rest &= rest - 1)
                holders->rows[r].at[__builtin_ctz(rest)] =
                    cell->owners.items[i] ? (uint16_t)(i + 1) : ML_FAR;
}

static void open_clearings(const ml_cell *cell, const ml_cell_site *site, const ml_mover *mover,
                           ml_mask *shut) {
    for (int i = 0; i < 2; i++) {
        ml_clearing clearing = mover->clearings[i];
        int32_t middle = clearing.centre.r - site->corner.r;
        int32_t last = ML_MIN(ML_CELL_PITCH, middle + clearing.steps - 1);
        for (int32_t r = ML_MAX(0, middle - clearing.steps + 1); r <= last; r++)
            for (uint32_t rest = shut->rows[r]; rest; rest &= rest - 1) {
                int spot = r * ML_LANES + __builtin_ctz(rest);
                int32_t steps =
                    ml_board_steps(mover->board, ml_cell_point(site, spot), clearing.centre);
                if (steps < clearing.steps && cell->prices[spot]) shut->rows[r] ^= rest & -rest;
            }
    }
}

void ml_cells_lay(const ml_cells *cells, int32_t number, const ml_mover *mover, ml_field *costs) {
    const ml_cell *cell = &cells->items[number];
    const ml_cell_site *site = &cells->sites[number];
    ml_mask shut = cell->shut;
    for (size_t i = 0; (site->owner_bits & mover->welcome_bits) && i < cell->owners.count; i++) {
        if (!ml_mover_welcome(mover, cell->owners.items[i])) continue;
        for (int r = 0; r < ML_LANES; r++) shut.rows[r] &= ~cell->holdings.items[i].rows[r];
    }
    if (site->owner_bits) open_clearings(cell, site, mover, &shut);
    cells->kernels->lay(costs, cell->prices, shut.rows);
}

void ml_cells_sweep_from(const ml_cells *cells, const ml_field *costs, int spot,
                         ml_field *distances) {
    memset(distances, 0xff, sizeof *distances);
    distances->spots[spot] = 0;
    cells->kernels->sweep(distances, costs, cells->board->shape, UINT32_C(1) << (spot >> 5));
}

/* Whether a spot's distance is explained by coming from the tile one `step` away. */
static inline bool came_from(const ml_board *board, const ml_field *costs,
                             const ml_field *distances, int spot, int step) {
    ml_point by = board->steps[step];
    if ((uint32_t)(((spot & 31) + by.q) | ((spot >> 5) + by.r)) >= ML_LANES) return false;
    uint32_t cost = costs->spots[spot];
    if (step >= board->side_count) {
        if (costs->spots[spot + by.q] == ML_FAR || costs->spots[spot + by.r * ML_LANES] == ML_FAR)
            return false;
        cost = ml_diagonal_cost(cost);
    }
    return distances->spots[spot + by.r * ML_LANES + by.q] + cost == distances->spots[spot];
}

/* It keeps its heading while it can, which makes for fewer waypoints. */
ml_point ml_cells_descend(const ml_cells *cells, int32_t number, const ml_field *costs,
                          const ml_field *distances, ml_point point, ml_points *route) {
    const ml_board *board = cells->board;
    for (int step = 0;;) {
        int spot = ml_cell_spot(&cells->sites[number], point);
        if (!came_from(board, costs, distances, spot, step)) {
            uint32_t ways = 0;
            for (int i = 0; i < board->step_count; i++)
                ways |= (uint32_t)came_from(board, costs, distances, spot, i) << i;
            if (!ways) return point;
            step = __builtin_ctz(ways);
        }
        point = ml_point_add(point, board->steps[step]);
        ML_PUSH(*route, point);
    }
}
