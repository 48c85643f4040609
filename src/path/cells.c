#include "path/cells.h"

#include <string.h>

static bool near_map(const ml_graph *graph, ml_coord point, int32_t margin) {
    ml_tile tile = ml_graph_tile(graph, point);
    return tile.x >= -margin && tile.y >= -margin && tile.x < graph->grid->width + margin &&
           tile.y < graph->grid->height + margin;
}

/* Returns whether any tile is open. */
static bool read_terrain(const ml_cell_grid *cells, ml_coord corner, ml_cell *cell) {
    const ml_graph *graph = cells->graph;
    ml_coord centre = ml_coord_add(corner, (ml_coord){ML_LANES / 2, ML_LANES / 2});
    if (!near_map(graph, centre, ML_LANES + 2)) return false;
    bool inside = near_map(graph, centre, -ML_LANES - 2);
    uint32_t open = 0;
    for (int r = 0; r < ML_LANES; r++) {
        uint32_t row = 0;
        for (int q = 0; q < ML_LANES; q++) {
            ml_coord point = {corner.q + q, corner.r + r};
            uint8_t terrain = ML_TERRAIN_VOID;
            if (inside)
                terrain = graph->terrain[ml_graph_index(graph, point)];
            else if (point.q < graph->columns && point.r < graph->rows)
                terrain = ml_graph_terrain(graph, point);
            cell->weights[r * ML_LANES + q] = cells->weights.coarse[terrain];
            row |= (uint32_t)(terrain != ML_TERRAIN_VOID) << q;
        }
        cell->shut.rows[r] = ~row;
        open |= row;
    }
    return open;
}

static int32_t number_at(const ml_cell_grid *cells, int32_t column, int32_t row) {
    bool inside = column >= 0 && row >= 0 && column < cells->across && row < cells->down;
    return inside ? row * cells->across + column : ML_NO_CELL;
}

static void fill_headers(ml_cell_grid *cells) {
    cells->headers = ml_huge_alloc((size_t)cells->count, sizeof *cells->headers);
    for (int32_t row = 0; row < cells->down; row++)
        for (int32_t column = 0; column < cells->across; column++)
            cells->headers[number_at(cells, column, row)] = (ml_cell_header){
                .neighbours = {number_at(cells, column, row - 1), number_at(cells, column, row + 1),
                               number_at(cells, column - 1, row),
                               number_at(cells, column + 1, row)},
                .corner = {column * ML_CELL_PITCH, row * ML_CELL_PITCH}};
}

void ml_cells_init(ml_cell_grid *cells, const ml_graph *graph, bool portable) {
    ml_instruction_set set = portable ? ML_SIMD_PORTABLE : ML_SIMD_AVX512;
    while (!ml_kernels_for(set)) set--;
    *cells = (ml_cell_grid){.graph = graph,
                            .kernels = ml_kernels_for(set),
                            .across = (graph->columns - 2) / ML_CELL_PITCH + 1,
                            .down = (graph->rows - 2) / ML_CELL_PITCH + 1};
    cells->count = cells->across * cells->down;
    cells->has_changed = ml_alloc((size_t)cells->count, sizeof *cells->has_changed);
    ml_weights_init(&cells->weights, graph);
    fill_headers(cells);
}

void ml_cells_free(ml_cell_grid *cells) {
    for (size_t i = 0; i < cells->items.blocks.count; i++) {
        ml_cell *cell = cells->items.blocks.items[i]; /* they are taken one at a time */
        free(cell->owners.items);
        free(cell->owned.items);
    }
    ml_cell_table_free(&cells->items);
    free(cells->headers);
    free(cells->changed.items);
    free(cells->has_changed);
}

void ml_cells_read_terrain(const ml_cell_grid *cells, ml_section *slots, ml_section *items) {
    int32_t *slot_of = ml_alloc((size_t)cells->count, sizeof *slot_of);
    ML_VEC(ml_cell) found = {0};
    for (int32_t i = 0; i < cells->count; i++) {
        ml_cell cell = {0};
        bool open = read_terrain(cells, cells->headers[i].corner, &cell);
        slot_of[i] = open ? (int32_t)found.count : ML_NO_SLOT;
        if (open) ML_PUSH(found, cell);
    }
    *slots = (ml_section){slot_of, (size_t)cells->count * sizeof *slot_of};
    *items =
        (ml_section){ml_huge_alloc(found.count, sizeof(ml_cell)), found.count * sizeof(ml_cell)};
    if (found.items) memcpy(items->data, found.items, items->size);
    free(found.items);
}

void ml_cells_share(ml_cell_grid *cells, ml_section slots, ml_section items) {
    cells->slots = slots.data;
    ml_cell_table_init(&cells->items, cells->slots, cells->count, sizeof(ml_cell), items);
}

static void note_change(ml_cell_grid *cells, int32_t number) {
    if (!cells->has_changed[number]) ML_PUSH(cells->changed, number);
    cells->has_changed[number] = true;
}

void ml_cells_change_all(ml_cell_grid *cells) {
    for (int32_t i = 0; i < cells->count; i++)
        if (cells->slots[i] != ML_NO_SLOT) note_change(cells, i);
}

static ml_cell *cell_to_change(ml_cell_grid *cells, int32_t number) {
    const ml_cell *old = ml_cell_at(cells, number);
    ml_cell_table_own(&cells->items, &number, 1);
    ml_cell *cell = cells->items.of[number];
    if (!old)
        memset(&cell->shut, 0xff, sizeof cell->shut);
    else if (cell != old)
        *cell = *old;
    note_change(cells, number);
    return cell;
}

int ml_cells_sharing(const ml_cell_grid *cells, ml_coord point, int32_t numbers[4]) {
    int count = 0;
    for (int32_t row = point.r / ML_CELL_PITCH; row >= (point.r - 1) / ML_CELL_PITCH; row--)
        for (int32_t column = point.q / ML_CELL_PITCH; column >= (point.q - 1) / ML_CELL_PITCH;
             column--)
            numbers[count++] = row * cells->across + column;
    return count;
}

static void set_weight(const ml_weights *weights, ml_cell *cell, int spot, uint8_t old,
                       uint8_t terrain) {
    bool was_fine = cell->misfits;
    cell->misfits += ml_weights_misfit(weights, terrain) - ml_weights_misfit(weights, old);
    for (int i = 0; was_fine != (cell->misfits > 0) && i < ML_CELL_SPOTS; i++)
        cell->weights[i] = (uint8_t)(was_fine ? cell->weights[i] / weights->fineness
                                              : cell->weights[i] * weights->fineness);
    cell->weights[spot] = cell->misfits ? weights->fine[terrain] : weights->coarse[terrain];
    if (!old != !terrain) cell->shut.rows[spot >> 5] ^= UINT32_C(1) << (spot & 31);
}

void ml_cells_set_terrain(ml_cell_grid *cells, ml_coord point, uint8_t old, uint8_t terrain) {
    int32_t numbers[4];
    for (int i = ml_cells_sharing(cells, point, numbers); i--;)
        set_weight(&cells->weights, cell_to_change(cells, numbers[i]),
                   ml_cell_spot(&cells->headers[numbers[i]], point), old, terrain);
}

static size_t find_or_add_owner(ml_cell *cell, ml_team owner) {
    size_t at = ml_teams_place(cell->owners.items, cell->owners.count, owner);
    if (at < cell->owners.count && cell->owners.items[at] == owner) return at;
    ML_INSERT(cell->owners, at, owner);
    ML_INSERT(cell->owned, at, (ml_cell_mask){0});
    return at;
}

static void mark_cell(ml_cell *cell, ml_cell_header *header, int spot, ml_team owner,
                      bool blocked) {
    size_t at = find_or_add_owner(cell, owner);
    cell->shut.rows[spot >> 5] ^= UINT32_C(1) << (spot & 31);
    cell->owned.items[at].rows[spot >> 5] ^= UINT32_C(1) << (spot & 31);
    header->owner_bits |= ml_team_bit(owner);
    if (blocked || memcmp(&cell->owned.items[at], &(ml_cell_mask){0}, sizeof(ml_cell_mask)) != 0)
        return;
    ML_ERASE(cell->owners, at);
    ML_ERASE(cell->owned, at);
    header->owner_bits = 0;
    for (size_t i = 0; i < cell->owners.count; i++)
        header->owner_bits |= ml_team_bit(cell->owners.items[i]);
}

void ml_cells_mark(ml_cell_grid *cells, ml_coord point, ml_team owner, bool blocked) {
    int32_t numbers[4];
    for (int i = ml_cells_sharing(cells, point, numbers); i--;) {
        ml_cell_header *header = &cells->headers[numbers[i]];
        mark_cell(cell_to_change(cells, numbers[i]), header, ml_cell_spot(header, point), owner,
                  blocked);
    }
}

void ml_cells_forget_changes(ml_cell_grid *cells) {
    while (cells->changed.count)
        cells->has_changed[cells->changed.items[--cells->changed.count]] = false;
}

void ml_cell_owner_ids(const ml_cell *cell, ml_matrix *owner_ids) {
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++)
        owner_ids->spots[spot] = cell->weights[spot] ? 0 : ML_FAR;
    for (size_t i = 0; i < cell->owners.count; i++)
        for (int r = 0; r < ML_LANES; r++)
            for (uint32_t rest = cell->owned.items[i].rows[r]; rest; rest &= rest - 1)
                owner_ids->rows[r].at[__builtin_ctz(rest)] =
                    cell->owners.items[i] ? (uint16_t)(i + 1) : ML_FAR;
}

static void open_clearances(const ml_cell *cell, const ml_cell_header *header,
                            const ml_agent *agent, ml_cell_mask *shut) {
    for (int i = 0; i < 2; i++) {
        ml_clearance clearance = agent->clearances[i];
        int32_t middle = clearance.centre.r - header->corner.r;
        int32_t last = ML_MIN(ML_CELL_PITCH, middle + clearance.steps - 1);
        for (int32_t r = ML_MAX(0, middle - clearance.steps + 1); r <= last; r++)
            for (uint32_t rest = shut->rows[r]; rest; rest &= rest - 1) {
                int spot = r * ML_LANES + __builtin_ctz(rest);
                int32_t steps =
                    ml_graph_steps(agent->graph, ml_cell_point(header, spot), clearance.centre);
                if (steps < clearance.steps && cell->weights[spot]) shut->rows[r] ^= rest & -rest;
            }
    }
}

void ml_cells_load_costs(const ml_cell_grid *cells, int32_t number, const ml_agent *agent,
                         ml_striped *costs) {
    const ml_cell *cell = ml_cell_at(cells, number);
    const ml_cell_header *header = &cells->headers[number];
    ml_cell_mask shut = cell->shut;
    for (size_t i = 0; (header->owner_bits & agent->pass_bits) && i < cell->owners.count; i++) {
        if (!ml_agent_passes(agent, cell->owners.items[i])) continue;
        for (int r = 0; r < ML_LANES; r++) shut.rows[r] &= ~cell->owned.items[i].rows[r];
    }
    if (header->owner_bits) open_clearances(cell, header, agent, &shut);
    cells->kernels->sweeps->load_costs(costs, cell->weights, shut.rows);
    if (cells->weights.scale > 1 && !cell->misfits)
        cells->kernels->multiply(costs, (uint32_t)cells->weights.scale);
}

void ml_cells_sweep_from(const ml_cell_grid *cells, const ml_striped *costs, int spot,
                         ml_striped *distances) {
    memset(distances, 0xff, sizeof *distances);
    distances->places[ml_striped_place(spot)] = 0;
    cells->kernels->sweeps->sweep(distances, costs, cells->graph->shape, UINT32_C(1) << (spot >> 5),
                                  0);
}

/* It keeps its direction while it can, which makes for fewer waypoints. */
ml_coord ml_cells_descend(const ml_cell_grid *cells, int32_t number, const ml_striped *costs,
                          const ml_striped *distances, ml_coord point, ml_coords *route) {
    const ml_graph *graph = cells->graph;
    ml_matrix back;
    cells->kernels->sweeps->steps_back(&back, distances, costs, graph->shape);
    ptrdiff_t moves[16];
    for (int step = 0; step < 8; step++)
        moves[step] = moves[8 + step] = graph->steps[step].r * ML_LANES + graph->steps[step].q;
    ML_RESERVE(*route, route->count + ML_CELL_SPOTS);
    ml_coord *out = &route->items[route->count];
    const uint16_t *steps = &back.spots[ml_cell_spot(&cells->headers[number], point)];
    for (uint32_t heading = 1; *steps;) {
        uint32_t choice = (uint32_t)__builtin_ctz((*steps & heading) | (uint32_t)*steps << 8);
        steps += moves[choice];
        heading = UINT32_C(1) << choice % 8;
        *out++ = point = ml_coord_add(point, graph->steps[choice % 8]);
    }
    route->count = (size_t)(out - route->items);
    return point;
}

void ml_cells_visit(const ml_cell_grid *cells, int32_t number, const ml_striped *distances,
                    ml_tile_visitor *visit, void *context) {
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++)
        if (ml_striped_at(distances, spot) != ML_FAR)
            visit(context,
                  ml_graph_tile(cells->graph, ml_cell_point(&cells->headers[number], spot)));
}
