/* The terrain divided into zones: wide country that meets only at narrow passes, such as walled
 * states and their gates. It is found from the terrain alone, and blockers never change it. */
#ifndef ML_PATH_ZONES_H
#define ML_PATH_ZONES_H
#include "path/board.h"

enum {
    ML_MAX_ZONES = 130, /* zone 0, which is walls and small islands, included */
    ML_MAX_DOORS = 13,  /* to a zone */
    ML_MAX_DOOR_TILES = 4,
};

/** One side of a pass. Door `i ^ 1` is the other side of door `i`. */
typedef struct {
    uint8_t zone, slot; /* it is `doors[slot]` of its zone */
    bool compact;       /* its tiles are all side by side, so going out and back in gains nothing */
    int tile_count;
    int32_t tiles[ML_MAX_DOOR_TILES]; /* indexes */
} ml_door;

typedef struct {
    int door_count;
    uint16_t doors[ML_MAX_DOORS];
} ml_zone;

typedef struct {
    uint8_t *of; /* by index */
    int count;
    ml_zone items[ML_MAX_ZONES];
    ML_VEC(ml_door) doors; /* every step from one zone to another is between two facing doors */
} ml_zones;

void ml_zones_init(ml_zones *zones, const ml_board *board);
void ml_zones_free(ml_zones *zones);

static inline bool ml_door_has(const ml_door *door, int32_t index) {
    for (int i = 0; i < door->tile_count; i++)
        if (door->tiles[i] == index) return true;
    return false;
}
#endif
