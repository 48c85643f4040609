#include "path/overlay.h"

#include "base/memory.h"
#include "path/cell_components.h"

/** An owner's variant is kept if it shortens an edge by more than this many cheapest tiles. */
enum { WORTHWHILE_TILES = 4 };
/* Legs are traced this many at a time, and this many steps between checks for the end. */
enum { BATCH = 4, STRIDE = ML_WORD_STEPS / 3 };

static void fill_header(ml_overlay *overlay, int32_t number, ml_cluster_flags flags) {
    overlay->headers[number] =
        (ml_cluster_header){overlay->clusters.of[number], overlay->legs.of[number],
                            overlay->cells->headers[number].owner_bits, flags};
}

ml_overlay *ml_overlay_new(const ml_cell_grid *cells, const ml_landmarks *landmarks,
                           ml_leg_policy leg_policy, const ml_shared_overlay *shared) {
    ml_overlay *overlay = ML_NEW(ml_overlay);
    *overlay = (ml_overlay){.cells = cells, .landmarks = landmarks, .leg_policy = leg_policy};
    ml_cell_table_init(&overlay->clusters, cells->slots, cells->count, sizeof(ml_hpa_cluster),
                       shared->clusters);
    ml_cell_table_init(&overlay->legs, cells->slots, cells->count, ML_LEGS * sizeof(ml_hpa_leg),
                       shared->legs);
    overlay->headers = ml_huge_alloc((size_t)cells->count, sizeof *overlay->headers);
    const ml_cluster_flags *flags = shared->flags.data;
    for (int32_t i = 0; i < cells->count; i++)
        if (overlay->clusters.of[i]) fill_header(overlay, i, flags[cells->slots[i]]);
    return overlay;
}

ml_shared_overlay ml_overlay_build(const ml_cell_grid *cells, const ml_landmarks *landmarks,
                                   ml_leg_policy leg_policy) {
    ml_overlay *overlay = ml_overlay_new(cells, landmarks, leg_policy, &(ml_shared_overlay){0});
    ml_overlay_update(overlay);
    size_t count = cells->changed.count;
    ml_cluster_flags *flags = ml_alloc(count, sizeof *flags);
    for (size_t slot = 0; slot < count; slot++)
        flags[slot] = overlay->headers[cells->changed.items[slot]].flags;
    ml_shared_overlay shared = {ml_cell_table_release(&overlay->clusters, count),
                                ml_cell_table_release(&overlay->legs, count),
                                {flags, count * sizeof *flags}};
    ml_overlay_free(overlay);
    return shared;
}

static bool stores_legs(const ml_overlay *overlay) { return overlay->leg_policy == ML_LEGS_STORED; }

static ml_hpa_edges variant_edges(const ml_overlay *overlay, ml_edge_costs *costs) {
    return (ml_hpa_edges){costs, stores_legs(overlay) ? (ml_hpa_leg *)&costs[1] : NULL};
}

static void drop_variants(ml_hpa_cluster *cluster) {
    while (cluster->variant_count) free(cluster->variants[--cluster->variant_count].costs);
}

void ml_overlay_free(ml_overlay *overlay) {
    if (!overlay) return;
    for (int32_t i = 0; i < overlay->cells->count; i++)
        if (overlay->clusters.of[i]) drop_variants(overlay->clusters.of[i]);
    ml_cell_table_free(&overlay->clusters);
    ml_cell_table_free(&overlay->legs);
    free(overlay->headers);
    free(overlay);
}

/* Entrances depend on the side's own tiles alone, so the two cells that share it agree. */
typedef struct {
    uint32_t weights[ML_LANES];
    uint32_t gaps[ML_LANES]; /* steps to the nearest entrance of the same run; 0 outside any run */
    int count;
    int chosen[ML_SIDE_LANES];
} side_choice;

static void add_entrance(side_choice *choice, ml_side_run run, int along) {
    choice->chosen[choice->count++] = along;
    for (int i = run.first; i <= run.last; i++)
        choice->gaps[i] = ML_MIN(choice->gaps[i], (uint32_t)abs(i - along));
}

/* The cheapest tile of a run, and of those the nearest to its middle. */
static int best_in_run(const side_choice *choice, ml_side_run run) {
    int best = run.first, ends = run.first + run.last;
    for (int i = run.first; i <= run.last; i++)
        if (choice->weights[i] < choice->weights[best] ||
            (choice->weights[i] == choice->weights[best] &&
             abs(2 * i - ends) < abs(2 * best - ends)))
            best = i;
    return best;
}

/* Adds an entrance in the widest gap. Routes seek out cheap tiles, so those count for more. */
static bool fill_gap(side_choice *choice, const ml_side_run *runs, int run_count) {
    uint32_t most = 0;
    int best = 0, best_run = 0;
    for (int run = 0; run < run_count; run++)
        for (int i = runs[run].first; i <= runs[run].last; i++) {
            uint32_t need = (choice->gaps[i] << 20) / (choice->weights[i] * choice->weights[i]);
            if (need <= most) continue;
            most = need;
            best = i;
            best_run = run;
        }
    if (most) add_entrance(choice, runs[best_run], best);
    return most;
}

/* Only one of the two cells may have fine weights, so they are made coarse if they can be. */
static void read_side(side_choice *choice, const ml_cell *cell, int side, uint32_t fineness) {
    bool coarsens = cell->misfits;
    for (int i = 0; i < ML_LANES; i++) {
        choice->weights[i] = cell->weights[ml_side_spot(side, i)];
        choice->gaps[i] = ML_LANES;
        coarsens = coarsens && choice->weights[i] % fineness == 0;
    }
    for (int i = 0; coarsens && i < ML_LANES; i++) choice->weights[i] /= fineness;
}

static void place_entrances(ml_hpa_cluster *cluster, const ml_cell *cell,
                            const ml_matrix *owner_ids, int side, uint32_t fineness) {
    ml_side_run runs[ML_LANES];
    int run_count = ml_side_runs(owner_ids, side, runs);
    cluster->flags.crowded |= run_count > ML_SIDE_LANES;
    run_count = ML_MIN(run_count, ML_SIDE_LANES);
    side_choice choice = {0};
    read_side(&choice, cell, side, fineness);
    for (int run = 0; run < run_count; run++)
        add_entrance(&choice, runs[run], best_in_run(&choice, runs[run]));
    while (choice.count < ML_SIDE_LANES && fill_gap(&choice, runs, run_count)) continue;
    for (int k = 0; k < ML_SIDE_LANES; k++)
        cluster->spots.at[side * ML_SIDE_LANES + k] =
            k < choice.count ? (uint16_t)ml_side_spot(side, choice.chosen[k]) : ML_FAR;
}

static void find_entrances(const ml_overlay *overlay, int32_t number) {
    const ml_cell_grid *cells = overlay->cells;
    const ml_cell *cell = ml_cell_at(cells, number);
    ml_hpa_cluster *cluster = overlay->clusters.of[number];
    ml_matrix owner_ids;
    ml_cell_owner_ids(cell, &owner_ids);
    cluster->flags = (ml_cluster_flags){.fine = cell->misfits, .narrow = true};
    for (int side = 0; side < ML_SIDES; side++)
        place_entrances(cluster, cell, &owner_ids, side, (uint32_t)cells->weights.fineness);
    memset(&cluster->alt.rooms, 0, sizeof cluster->alt.rooms);
    for (int lane = 0, found = 0; overlay->landmarks && lane < ML_LANES; lane++) {
        if (cluster->spots.at[lane] == ML_FAR) continue;
        ml_coord point = ml_cell_point(&cells->headers[number], cluster->spots.at[lane]);
        ml_landmarks_copy(overlay->landmarks, ml_graph_index(cells->graph, point), &cluster->alt,
                          lane);
        uint8_t room = (uint8_t)cluster->alt.rooms.at[lane];
        cluster->flags.room = !found++ || room == cluster->flags.room ? room : 0;
    }
}

/* Where each entrance is in a striped cell, and ML_FAR in `unused` where a lane has none. */
typedef struct {
    ml_lanes places, unused;
} entrance_places;

static void find_places(entrance_places *entrances, const ml_hpa_cluster *cluster) {
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t spot = cluster->spots.at[lane];
        entrances->places.at[lane] = (uint16_t)ml_striped_place(spot % ML_CELL_SPOTS);
        entrances->unused.at[lane] = spot == ML_FAR ? ML_FAR : 0;
    }
}

static void gather(const entrance_places *entrances, const ml_striped *distances, ml_lanes *row) {
    for (int lane = 0; lane < ML_LANES; lane++)
        row->at[lane] = distances->places[entrances->places.at[lane]] | entrances->unused.at[lane];
}

void ml_hpa_gather(const ml_hpa_cluster *cluster, const ml_striped *distances, ml_lanes *row) {
    entrance_places entrances;
    find_places(&entrances, cluster);
    gather(&entrances, distances, row);
}

/* A cell being rebuilt: the distances from each entrance, with blockers closed and with some open.
 */
typedef struct {
    const ml_overlay *overlay;
    const ml_cell *cell;
    ml_hpa_cluster *cluster;
    ml_striped costs, closed[ML_LANES], opened[ML_LANES];
    ml_lanes closed_costs[ML_LANES];
    entrance_places entrances;
} rebuild;

/* Follows a tree from several spots at once, since each step must wait for the one before. */
static void steps_to_root(const ml_parent_tree *tree, const uint16_t from[BATCH], uint32_t root,
                          ml_hpa_leg legs[BATCH]) {
    uint32_t spots[BATCH], last[BATCH] = {0}, astray = 1;
    memset(legs, 0, BATCH * sizeof *legs);
    for (int i = 0; i < BATCH; i++) spots[i] = from[i];
    for (int done = 0; astray && done < ML_LEG_WORDS * ML_WORD_STEPS; done += STRIDE) {
        astray = 0;
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++) {
            uint32_t steps = 0;
#pragma GCC unroll 7
            for (int step = 0; step < STRIDE; step++) {
                uint32_t next = tree->spots[last[i] = spots[i]];
                steps |= (next & 7) << 3 * step;
                spots[i] = next >> 3;
            }
            legs[i].words[done / ML_WORD_STEPS] |= (uint64_t)steps << 3 * (done % ML_WORD_STEPS);
            astray |= last[i] ^ root;
        }
    }
    for (int i = 0; astray && i < BATCH; i++)
        if (last[i] != root) legs[i] = (ml_hpa_leg){{ML_LEG_TOO_LONG}};
}

static void store_legs_to(const rebuild *work, const ml_striped *distances, const ml_lanes *costs,
                          ml_hpa_leg *legs, int high) {
    const ml_cell_grid *cells = work->overlay->cells;
    const uint16_t *spots = work->cluster->spots.at;
    uint16_t from[ML_LANES + BATCH];
    int count = 0;
    for (int low = 0; low < high; low++)
        if (costs->at[low] != ML_FAR) from[count++] = spots[low];
    for (int i = 0; i < BATCH; i++) from[count + i] = spots[high];
    ml_parent_tree tree;
    ml_hpa_leg found[ML_LANES];
    if (count)
        cells->kernels->sweeps->parent_tree(&tree, distances, &work->costs, cells->graph->shape);
    for (int i = 0; i < count; i += BATCH) steps_to_root(&tree, &from[i], spots[high], &found[i]);
    for (int low = 0, next = 0; low < high; low++)
        legs[ml_leg_number(low, high)] =
            costs->at[low] == ML_FAR ? (ml_hpa_leg){{ML_LEG_TOO_LONG}} : found[next++];
}

/* Returns whether the row is narrow. */
static bool split_bytes(uint8_t *restrict low, uint8_t *restrict high, const ml_lanes *costs) {
    ml_lanes placed;
    for (int lane = 0; lane < ML_LANES; lane += ML_SIDE_LANES)
        memcpy(&placed.at[ml_edge_place(lane)], &costs->at[lane],
               ML_SIDE_LANES * sizeof *placed.at);
    uint16_t most = 0;
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t cost = placed.at[lane], wrapped = cost + 1;
        low[lane] = (uint8_t)cost;
        high[lane] = (uint8_t)(cost >> 8);
        most = ML_MAX(most, wrapped);
    }
    return most <= UINT8_MAX;
}

static void store_edges(const rebuild *work, const ml_striped *distances, const ml_lanes *costs,
                        ml_hpa_edges edges) {
    for (int lane = 0; lane < ML_LANES; lane++) {
        work->cluster->flags.narrow &=
            split_bytes(edges.costs->low[lane], edges.costs->high[lane], &costs[lane]);
        if (edges.legs) store_legs_to(work, &distances[lane], &costs[lane], edges.legs, lane);
    }
}

static bool entrance_open(const rebuild *work, int lane) {
    uint16_t spot = work->cluster->spots.at[lane];
    return spot != ML_FAR && ml_striped_at(&work->costs, spot) != ML_FAR;
}

static void build_closed(rebuild *work, ml_hpa_edges edges) {
    const ml_cell_grid *cells = work->overlay->cells;
    ml_hpa_cluster *cluster = work->cluster;
    cells->kernels->sweeps->load_costs(&work->costs, work->cell->weights, work->cell->shut.rows);
    for (int lane = 0; lane < ML_LANES; lane++) {
        if (entrance_open(work, lane))
            ml_cells_sweep_from(cells, &work->costs, cluster->spots.at[lane], &work->closed[lane]);
        else
            memset(&work->closed[lane], 0xff, sizeof work->closed[lane]);
        gather(&work->entrances, &work->closed[lane], &work->closed_costs[lane]);
    }
    store_edges(work, work->closed, work->closed_costs, edges);
}

/* Loads the costs with one owner's tiles open. Returns the rows in which distances may fall. */
static uint32_t open_owned(rebuild *work, const ml_cell_mask *owned) {
    ml_cell_mask shut = work->cell->shut;
    uint32_t rows = 0;
    for (int r = 0; r < ML_LANES; r++) {
        shut.rows[r] &= ~owned->rows[r];
        rows |= (uint32_t)(owned->rows[r] != 0) << r;
    }
    work->overlay->cells->kernels->sweeps->load_costs(&work->costs, work->cell->weights, shut.rows);
    return rows | rows << 1 | rows >> 1;
}

static ml_edge_costs *keep_variant(const rebuild *work, const ml_lanes *costs) {
    size_t size =
        sizeof(ml_edge_costs) + (stores_legs(work->overlay) ? ML_LEGS * sizeof(ml_hpa_leg) : 0);
    ml_hpa_edges edges = variant_edges(work->overlay, ml_huge_alloc(1, size));
    store_edges(work, work->opened, costs, edges);
    return edges.costs;
}

static ml_edge_costs *build_variant(rebuild *work, const ml_cell_mask *owned) {
    const ml_cell_grid *cells = work->overlay->cells;
    const ml_hpa_cluster *cluster = work->cluster;
    uint32_t seeded = open_owned(work, owned), shortened = 0;
    uint16_t margin = (uint16_t)(WORTHWHILE_TILES * cells->weights.unit_weight *
                                 (cluster->flags.fine ? cells->weights.fineness : 1));
    ml_lanes costs[ML_LANES];
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_striped *distances = &work->opened[lane];
        *distances = work->closed[lane];
        if (entrance_open(work, lane)) {
            distances->places[ml_striped_place(cluster->spots.at[lane])] = 0;
            cells->kernels->sweeps->sweep(distances, &work->costs, cells->graph->shape, seeded,
                                          cluster->spots.at[lane] / ML_LANES);
        }
        gather(&work->entrances, distances, &costs[lane]);
        ml_lanes closed = work->closed_costs[lane];
        shortened |= cells->kernels->lower(&closed, &costs[lane], margin, UINT32_MAX);
    }
    return shortened ? keep_variant(work, costs) : NULL;
}

static int count_tiles(const ml_cell_mask *mask) {
    int count = 0;
    for (int r = 0; r < ML_LANES; r++)
        count += mask->rows[r] ? __builtin_popcount(mask->rows[r]) : 0;
    return count;
}

/* Where there are too many owners for a variant each, those with a large share get one. */
static void build_variants(rebuild *work) {
    const ml_cell *cell = work->cell;
    int all = 0;
    for (size_t i = 0; i < cell->owners.count; i++) all += count_tiles(&cell->owned.items[i]);
    drop_variants(work->cluster);
    work->cluster->flags.complete = cell->owners.count <= ML_MAX_VARIANTS;
    for (size_t i = 0; i < cell->owners.count; i++) {
        const ml_cell_mask *owned = &cell->owned.items[i];
        bool large = count_tiles(owned) * ML_MAX_VARIANTS >= all;
        if (!cell->owners.items[i] || !(work->cluster->flags.complete || large)) continue;
        work->cluster->variants[work->cluster->variant_count++] =
            (ml_hpa_variant){cell->owners.items[i], build_variant(work, owned)};
    }
}

void ml_overlay_update(ml_overlay *overlay) {
    const ml_cell_grid *cells = overlay->cells;
    if (!cells->changed.count) return;
    ml_cell_table_own(&overlay->clusters, cells->changed.items, cells->changed.count);
    if (stores_legs(overlay))
        ml_cell_table_own(&overlay->legs, cells->changed.items, cells->changed.count);
    /* Aligned by hand: glibc cannot reuse the hole that an aligned block leaves for the next one.
     */
    ML_SCOPED char *memory = ml_realloc(NULL, 1, sizeof(rebuild) + _Alignof(rebuild));
    rebuild *work = (rebuild *)(memory + -(uintptr_t)memory % _Alignof(rebuild));
    work->overlay = overlay;
    for (size_t i = 0; i < cells->changed.count; i++) {
        int32_t number = cells->changed.items[i];
        work->cell = ml_cell_at(cells, number);
        work->cluster = overlay->clusters.of[number];
        find_entrances(overlay, number);
        find_places(&work->entrances, work->cluster);
        build_closed(work, (ml_hpa_edges){&work->cluster->closed, overlay->legs.of[number]});
        build_variants(work);
        fill_header(overlay, number, work->cluster->flags);
    }
}

static int count_passable(const ml_cell *cell, const ml_agent *agent) {
    int passable = 0;
    for (size_t i = 0; i < cell->owners.count; i++)
        passable += ml_agent_passes(agent, cell->owners.items[i]);
    return passable;
}

ml_hpa_edges ml_overlay_owned_edges(const ml_overlay *overlay, int32_t number,
                                    const ml_agent *agent) {
    const ml_hpa_cluster *cluster = ml_cluster_at(overlay, number);
    ml_hpa_edges edges = ml_overlay_closed_edges(overlay, number);
    int served = 0;
    for (int i = 0; i < cluster->variant_count; i++) {
        if (!ml_agent_passes(agent, cluster->variants[i].owner)) continue;
        if (cluster->variants[i].costs) edges = variant_edges(overlay, cluster->variants[i].costs);
        served++;
    }
    int passable = cluster->flags.complete
                       ? served
                       : count_passable(ml_cell_at(overlay->cells, number), agent);
    return passable > 1 || passable > served ? (ml_hpa_edges){0} : edges;
}

ml_hpa_leg ml_overlay_derive_leg(const ml_overlay *overlay, int32_t number, ml_hpa_edges edges,
                                 int a, int b) {
    const ml_cell_grid *cells = overlay->cells;
    const ml_cell *cell = ml_cell_at(cells, number);
    const ml_hpa_cluster *cluster = ml_cluster_at(overlay, number);
    ml_cell_mask shut = cell->shut;
    for (int i = 0; i < cluster->variant_count; i++) {
        if (cluster->variants[i].costs != edges.costs) continue;
        size_t at =
            ml_teams_place(cell->owners.items, cell->owners.count, cluster->variants[i].owner);
        for (int r = 0; r < ML_LANES; r++) shut.rows[r] &= ~cell->owned.items[at].rows[r];
    }
    uint16_t from = cluster->spots.at[ML_MIN(a, b)], root = cluster->spots.at[ML_MAX(a, b)];
    ml_striped costs, distances;
    ml_parent_tree tree;
    cells->kernels->sweeps->load_costs(&costs, cell->weights, shut.rows);
    ml_cells_sweep_from(cells, &costs, root, &distances);
    if (ml_striped_at(&distances, from) == ML_FAR) return (ml_hpa_leg){{ML_LEG_TOO_LONG}};
    cells->kernels->sweeps->parent_tree(&tree, &distances, &costs, cells->graph->shape);
    ml_hpa_leg legs[BATCH];
    steps_to_root(&tree, (uint16_t[BATCH]){from, root, root, root}, root, legs);
    return legs[0];
}
