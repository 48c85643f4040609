#include "path/seals.h"

enum { MAX_POCKET = 2048 };

typedef struct {
    const ml_zones *zones;
    const ml_board *board;
    const ml_blockers *blockers;
    const ml_door *door, *facing;
    ml_seal *seal;
    ml_points tiles;
    ml_idmap seen; /* their indexes */
} pocket;

void ml_seals_init(ml_seals *seals, const ml_zones *zones, const ml_board *board) {
    *seals = (ml_seals){.zones = zones};
    for (size_t i = 0; i < zones->doors.count; i++) {
        ml_point centre = ml_board_point_at(board, zones->doors.items[i].tiles[0]);
        ML_PUSH(seals->doors, (ml_seal){.centre = centre, .stale = true});
    }
}

void ml_seals_free(ml_seals *seals) {
    free(seals->doors.items);
    free(seals->sealed.items);
}

void ml_seals_note_change(ml_seals *seals, const ml_board *board, ml_point point) {
    for (size_t i = 0; i < seals->doors.count; i++) {
        ml_seal *seal = &seals->doors.items[i];
        if (!seal->stale) seal->stale = ml_board_steps(board, point, seal->centre) <= seal->radius;
    }
}

static bool add_key(ml_seal *seal, ml_team owner) {
    for (int i = 0; i < seal->key_count; i++)
        if (seal->keys[i] == owner) return true;
    if (seal->key_count == ML_MAX_KEYS) return false;
    seal->keys[seal->key_count++] = owner;
    return true;
}

/* Adds a tile to the pocket or its rim. False if it shows that there is a way on. */
static bool enclose(pocket *work, ml_point point) {
    int32_t index = ml_board_index(work->board, point);
    if (!work->board->terrain[index] || ml_door_has(work->facing, index)) return true;
    ml_seal *seal = work->seal;
    seal->radius = (int16_t)ML_MAX(seal->radius, ml_board_steps(work->board, point, seal->centre));
    if (ml_blockers_at(work->blockers, index))
        return add_key(seal, ml_blockers_owner(work->blockers, index));
    uint64_t *seen = ml_idmap_put(&work->seen, (uint64_t)index);
    if (!*seen) ML_PUSH(work->tiles, point);
    *seen = true;
    return work->zones->of[index] == work->door->zone && work->tiles.count <= MAX_POCKET;
}

static bool is_sealed(pocket *work) {
    const ml_board *board = work->board;
    for (int i = 0; i < work->door->tile_count; i++)
        if (!enclose(work, ml_board_point_at(board, work->door->tiles[i]))) return false;
    for (size_t i = 0; i < work->tiles.count; i++)
        for (int step = 0; step < board->step_count; step++)
            if (!enclose(work, ml_point_add(work->tiles.items[i], board->steps[step])))
                return false;
    return true;
}

void ml_seals_update(ml_seals *seals, const ml_board *board, const ml_blockers *blockers) {
    seals->sealed.count = 0;
    for (size_t i = 0; i < seals->doors.count; i++) {
        ml_seal *seal = &seals->doors.items[i];
        if (seal->stale) {
            const ml_door *doors = seals->zones->doors.items;
            pocket work = {seals->zones, board, blockers, &doors[i], &doors[i ^ 1], seal, {0}, {0}};
            *seal = (ml_seal){.centre = seal->centre};
            seal->sealed = is_sealed(&work);
            free(work.tiles.items);
            ml_idmap_free(&work.seen);
        }
        if (seal->sealed) ML_PUSH(seals->sealed, (uint16_t)i);
    }
}

bool ml_seal_bars(const ml_seal *seal, const ml_mover *mover, ml_point from, ml_point to) {
    const ml_clearing ends[] = {{from, 1}, {to, 1}, mover->clearings[0], mover->clearings[1]};
    for (size_t i = 0; i < ML_COUNT(ends); i++)
        if (ml_board_steps(mover->board, ends[i].centre, seal->centre) <=
            seal->radius + ends[i].steps)
            return false;
    for (int i = 0; i < seal->key_count; i++)
        if (ml_mover_welcome(mover, seal->keys[i])) return false;
    return true;
}
