#include "path/overlay.h"

#include "path/pages.h"
#include "path/patches.h"

/** An owner's version is kept if it shortens some way by more than this many of the cheapest tiles.
 */
enum { WORTHWHILE_TILES = 4 };

ml_overlay *ml_overlay_new(const ml_cells *cells, const ml_landmarks *landmarks, bool keep_trails) {
    ml_overlay *overlay = ML_NEW(ml_overlay);
    size_t count = (size_t)cells->count;
    *overlay =
        (ml_overlay){cells, landmarks, ml_pages_alloc(count, sizeof(ml_junction)),
                     keep_trails ? ml_pages_alloc(count * ML_TRAILS, sizeof(ml_trail)) : NULL};
    return overlay;
}

static ml_ways closed_ways(const ml_overlay *overlay, int32_t number) {
    return (ml_ways){overlay->junctions[number].closed,
                     overlay->trails ? &overlay->trails[(size_t)number * ML_TRAILS] : NULL};
}

static ml_ways version_ways(const ml_overlay *overlay, ml_row *costs) {
    return (ml_ways){costs, overlay->trails ? (ml_trail *)&costs[ML_LANES] : NULL};
}

static void drop_versions(ml_junction *junction) {
    while (junction->version_count) free(junction->versions[--junction->version_count].costs);
}

void ml_overlay_free(ml_overlay *overlay) {
    if (!overlay) return;
    for (int32_t i = 0; i < overlay->cells->count; i++) drop_versions(&overlay->junctions[i]);
    free(overlay->junctions);
    free(overlay->trails);
    free(overlay);
}

/* Entrances depend on the side's own tiles alone, so the two cells that share it agree. */
typedef struct {
    uint32_t prices[ML_LANES];
    uint32_t gaps[ML_LANES]; /* steps to the nearest entrance of the same run; 0 outside any run */
    int count;
    int chosen[ML_SIDE_LANES];
} side_plan;

static void add_entrance(side_plan *plan, ml_run run, int along) {
    plan->chosen[plan->count++] = along;
    for (int i = run.first; i <= run.last; i++)
        plan->gaps[i] = ML_MIN(plan->gaps[i], (uint32_t)abs(i - along));
}

/* The cheapest tile of a run, and of those the nearest to its middle. */
static int heart_of(const side_plan *plan, ml_run run) {
    int best = run.first, ends = run.first + run.last;
    for (int i = run.first; i <= run.last; i++)
        if (plan->prices[i] < plan->prices[best] ||
            (plan->prices[i] == plan->prices[best] && abs(2 * i - ends) < abs(2 * best - ends)))
            best = i;
    return best;
}

/* Adds the entrance that is most missed. Routes seek out cheap tiles, so those count for more. */
static bool fill_gap(side_plan *plan, const ml_run *runs, int run_count) {
    uint32_t most = 0;
    int best = 0, best_run = 0;
    for (int run = 0; run < run_count; run++)
        for (int i = runs[run].first; i <= runs[run].last; i++) {
            uint32_t need = (plan->gaps[i] << 20) / (plan->prices[i] * plan->prices[i]);
            if (need <= most) continue;
            most = need;
            best = i;
            best_run = run;
        }
    if (most) add_entrance(plan, runs[best_run], best);
    return most;
}

static void place_entrances(ml_junction *junction, const ml_cell *cell, const ml_field *holders,
                            int side) {
    ml_run runs[ML_LANES];
    int run_count = ml_side_runs(holders, side, runs);
    junction->crowded |= run_count > ML_SIDE_LANES;
    run_count = ML_MIN(run_count, ML_SIDE_LANES);
    side_plan plan = {0};
    for (int i = 0; i < ML_LANES; i++) {
        plan.prices[i] = cell->prices[ml_side_spot(side, i)];
        plan.gaps[i] = ML_LANES;
    }
    for (int run = 0; run < run_count; run++)
        add_entrance(&plan, runs[run], heart_of(&plan, runs[run]));
    while (plan.count < ML_SIDE_LANES && fill_gap(&plan, runs, run_count)) continue;
    for (int k = 0; k < ML_SIDE_LANES; k++)
        junction->spots.at[side * ML_SIDE_LANES + k] =
            k < plan.count ? (uint16_t)ml_side_spot(side, plan.chosen[k]) : ML_FAR;
}

static void find_entrances(const ml_overlay *overlay, int32_t number) {
    ml_junction *junction = &overlay->junctions[number];
    ml_field holders;
    ml_cell_holders(&overlay->cells->items[number], &holders);
    junction->crowded = false;
    for (int side = 0; side < ML_SIDES; side++)
        place_entrances(junction, &overlay->cells->items[number], &holders, side);
    memset(&junction->marks.zones, 0, sizeof junction->marks.zones);
    for (int lane = 0; overlay->landmarks && lane < ML_LANES; lane++) {
        if (junction->spots.at[lane] == ML_FAR) continue;
        ml_point point = ml_cell_point(&overlay->cells->sites[number], junction->spots.at[lane]);
        ml_landmarks_mark(overlay->landmarks, point, &junction->marks, lane);
    }
}

void ml_junction_gather(const ml_junction *junction, const ml_field *distances, ml_row *row) {
    for (int lane = 0; lane < ML_LANES; lane++) {
        uint16_t spot = junction->spots.at[lane];
        row->at[lane] = distances->spots[spot % ML_CELL_SPOTS] | (spot == ML_FAR ? ML_FAR : 0);
    }
}

/* A cell being rebuilt: the distances from each entrance, with blockers shut and with some open. */
typedef struct {
    const ml_overlay *overlay;
    const ml_cell *cell;
    ml_junction *junction;
    ml_field costs, closed[ML_LANES], opened[ML_LANES];
} workshop;

static ml_trail climb(const ml_tree *tree, int spot, int root) {
    /* The board's steps as changes of spot, a byte each: 1, -1, 32, -32, 31, -31, 33, -33. */
    const uint64_t moves = UINT64_C(0xdf21e11fe020ff01);
    ml_trail trail = {{0}};
    for (int word = 0; word < ML_TRAIL_WORDS; word++)
        for (int i = 0; i < ML_WORD_STEPS; i++) {
            if (spot == root) return trail;
            const uint32_t *planes = tree->planes[spot >> 5];
            int q = spot & 31;
            uint64_t step =
                (planes[0] >> q & 1) + (planes[1] >> q & 1) * 2 + (planes[2] >> q & 1) * 4;
            spot += (int8_t)(moves >> step * 8);
            trail.words[word] |= step << 3 * i;
        }
    return (ml_trail){{ML_TRAIL_TOO_LONG}};
}

static void blaze_trails(const workshop *shop, const ml_field *distances, ml_ways ways) {
    const ml_cells *cells = shop->overlay->cells;
    const uint16_t *spots = shop->junction->spots.at;
    for (int high = 1; ways.trails && high < ML_LANES; high++) {
        ml_tree tree;
        cells->kernels->plant(&tree, &distances[high], &shop->costs, cells->board->shape);
        for (int low = 0; low < high; low++)
            ways.trails[ml_trail_number(low, high)] = ways.costs[high].at[low] == ML_FAR
                                                          ? (ml_trail){{ML_TRAIL_TOO_LONG}}
                                                          : climb(&tree, spots[low], spots[high]);
    }
}

static bool stands_at(const workshop *shop, int lane) {
    uint16_t spot = shop->junction->spots.at[lane];
    return spot != ML_FAR && shop->costs.spots[spot] != ML_FAR;
}

static void build_closed(workshop *shop, ml_ways ways) {
    const ml_cells *cells = shop->overlay->cells;
    ml_junction *junction = shop->junction;
    cells->kernels->lay(&shop->costs, shop->cell->prices, shop->cell->shut.rows);
    for (int lane = 0; lane < ML_LANES; lane++) {
        if (stands_at(shop, lane))
            ml_cells_sweep_from(cells, &shop->costs, junction->spots.at[lane], &shop->closed[lane]);
        else
            memset(&shop->closed[lane], 0xff, sizeof shop->closed[lane]);
        ml_junction_gather(junction, &shop->closed[lane], &ways.costs[lane]);
    }
    blaze_trails(shop, shop->closed, ways);
}

/* Lays the costs with a holding open, and returns the rows in which distances may now fall. */
static uint32_t open_holding(workshop *shop, const ml_mask *holding) {
    ml_mask shut = shop->cell->shut;
    uint32_t rows = 0;
    for (int r = 0; r < ML_LANES; r++) {
        shut.rows[r] &= ~holding->rows[r];
        rows |= (uint32_t)(holding->rows[r] != 0) << r;
    }
    shop->overlay->cells->kernels->lay(&shop->costs, shop->cell->prices, shut.rows);
    return rows | rows << 1 | rows >> 1;
}

static ml_row *keep_version(const workshop *shop, const ml_row *costs) {
    size_t size =
        ML_LANES * sizeof *costs + (shop->overlay->trails ? ML_TRAILS * sizeof(ml_trail) : 0);
    ml_ways ways = version_ways(shop->overlay, ml_pages_alloc(1, size));
    memcpy(ways.costs, costs, ML_LANES * sizeof *costs);
    blaze_trails(shop, shop->opened, ways);
    return ways.costs;
}

static ml_row *build_version(workshop *shop, const ml_mask *holding) {
    const ml_cells *cells = shop->overlay->cells;
    const ml_junction *junction = shop->junction;
    uint32_t seeded = open_holding(shop, holding), shortened = 0;
    uint16_t margin = (uint16_t)(WORTHWHILE_TILES * cells->cheapest_price);
    ml_row costs[ML_LANES];
    for (int lane = 0; lane < ML_LANES; lane++) {
        ml_field *distances = &shop->opened[lane];
        *distances = shop->closed[lane];
        if (stands_at(shop, lane)) {
            distances->spots[junction->spots.at[lane]] = 0;
            cells->kernels->sweep(distances, &shop->costs, cells->board->shape, seeded);
        }
        ml_junction_gather(junction, distances, &costs[lane]);
        ml_row closed = junction->closed[lane];
        shortened |= cells->kernels->lower(&closed, &costs[lane], margin, UINT32_MAX);
    }
    return shortened ? keep_version(shop, costs) : NULL;
}

static int count_tiles(const ml_mask *mask) {
    int count = 0;
    for (int r = 0; r < ML_LANES; r++)
        count += mask->rows[r] ? __builtin_popcount(mask->rows[r]) : 0;
    return count;
}

/* Where there are too many owners for a version each, those with a large share get one. */
static void build_versions(workshop *shop) {
    const ml_cell *cell = shop->cell;
    int all = 0;
    for (size_t i = 0; i < cell->owners.count; i++) all += count_tiles(&cell->holdings.items[i]);
    drop_versions(shop->junction);
    shop->junction->complete = cell->owners.count <= ML_MAX_VERSIONS;
    for (size_t i = 0; i < cell->owners.count; i++) {
        const ml_mask *holding = &cell->holdings.items[i];
        bool large = count_tiles(holding) * ML_MAX_VERSIONS >= all;
        if (!cell->owners.items[i] || !(shop->junction->complete || large)) continue;
        shop->junction->versions[shop->junction->version_count++] =
            (ml_version){cell->owners.items[i], build_version(shop, holding)};
    }
}

void ml_overlay_update(ml_overlay *overlay) {
    const ml_cells *cells = overlay->cells;
    if (!cells->changed.count) return;
    workshop *shop = ml_pages_alloc(1, sizeof *shop);
    shop->overlay = overlay;
    for (size_t i = 0; i < cells->changed.count; i++) {
        int32_t number = cells->changed.items[i];
        shop->cell = &cells->items[number];
        shop->junction = &overlay->junctions[number];
        find_entrances(overlay, number);
        build_closed(shop, closed_ways(overlay, number));
        build_versions(shop);
    }
    free(shop);
}

static int count_hosts(const ml_cell *cell, const ml_mover *mover) {
    int hosts = 0;
    for (size_t i = 0; i < cell->owners.count; i++)
        hosts += ml_mover_welcome(mover, cell->owners.items[i]);
    return hosts;
}

ml_ways ml_overlay_ways(const ml_overlay *overlay, int32_t number, const ml_mover *mover) {
    const ml_junction *junction = &overlay->junctions[number];
    ml_ways ways = closed_ways(overlay, number);
    if (!(overlay->cells->sites[number].owner_bits & mover->welcome_bits)) return ways;
    int served = 0;
    for (int i = 0; i < junction->version_count; i++) {
        if (!ml_mover_welcome(mover, junction->versions[i].owner)) continue;
        if (junction->versions[i].costs) ways = version_ways(overlay, junction->versions[i].costs);
        served++;
    }
    int hosts = junction->complete ? served : count_hosts(&overlay->cells->items[number], mover);
    return hosts > 1 || hosts > served ? (ml_ways){0} : ways;
}
