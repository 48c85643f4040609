/* Where changed terrain lets a route beat the generation's landmarks, and by how much.
 *
 * An opening is ground that no landmark measures: tiles that were blocked, and any small islands
 * that they touch. Its ends are the stretches of room around it, such as a bridge's two banks. One
 * with a single end is only a dent in a wall, and counts as a saving, as a cheaper tile does. A
 * road is a connected patch of cheaper tiles within one cell, and its ends are its far corners. */
#ifndef ML_PATH_SHORTCUTS_H
#define ML_PATH_SHORTCUTS_H
#include "path/landmarks.h"

/** A goal in an opening takes its bounds from a room, if a search of this many tiles finds one. */
enum { ML_MAX_OPENING_SEARCH = 512 };

/** Some tiles of one room, which landmarks treat as one wide tile. */
typedef struct {
    ml_alt_distances most; /* no tile's distance is above this, */
    uint16_t width;        /* or further below it than this, even without the tile's own cost */
    uint8_t room, radius;
    ml_coord centre;
} ml_shortcut_end;

typedef struct {
    uint64_t key; /* its first tile, with openings before roads */
    bool road;
    bool crowded;     /* it has more ends than are listed */
    double mean_cost; /* of its changed tiles */
    int64_t saving;   /* of a road's tiles */
    ML_VEC(ml_shortcut_end) ends;
} ml_shortcut;

typedef struct {
    const ml_cell_grid *cells;
    const ml_landmarks *landmarks;
    bool finds_roads;
    ML_VEC(ml_shortcut) items; /* by key; each has two or more ends */
    ml_idmap openings;         /* index -> the key of the opening that has the tile */
    ml_idmap dents;            /* key -> its cell << 32 | its saving */
    /* By cell, in the landmarks' unit: the most that a route can gain by cheaper tiles and dents.
     */
    int64_t *savings, all_savings;

    ml_coords toggled;       /* since the last update: changes where the generation blocks, */
    ml_idmap repriced_cells; /* and 1 + each cell whose roads may differ */
} ml_shortcuts;

void ml_shortcuts_init(ml_shortcuts *all, const ml_cell_grid *cells, const ml_landmarks *landmarks,
                       bool finds_roads);
void ml_shortcuts_free(ml_shortcuts *all);
/** Notes that the graph's terrain at a point has just changed from `old`. */
void ml_shortcuts_note(ml_shortcuts *all, ml_coord point, uint8_t old);
/** Returns whether `items` may have changed. */
bool ml_shortcuts_update(ml_shortcuts *all);
/** The savings within some steps of a point, and perhaps a little further. */
int64_t ml_shortcuts_savings_near(const ml_shortcuts *all, ml_coord point, int32_t steps);
#endif
