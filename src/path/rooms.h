/* The terrain divided into rooms: wide country that meets only at narrow passes, such as walled
 * states and their gates. Rooms depend on the generation alone. */
#ifndef ML_PATH_ROOMS_H
#define ML_PATH_ROOMS_H
#include "path/graph.h"

enum {
    ML_MAX_ROOMS = 130, /* room 0, which is walls and small islands, included */
    ML_MAX_DOORS = 13,  /* to a room */
    ML_MAX_DOOR_TILES = 4,
};

/** One side of a pass. Door `i ^ 1` is the other side of door `i`. */
typedef struct {
    uint8_t room, slot; /* it is `doors[slot]` of its room */
    bool compact;       /* its tiles are all side by side, so going out and back in gains nothing */
    int tile_count;
    int32_t tiles[ML_MAX_DOOR_TILES]; /* indexes */
} ml_door;

typedef struct {
    int door_count;
    uint16_t doors[ML_MAX_DOORS];
} ml_room;

typedef struct {
    uint8_t *of; /* by index */
    int count;
    ml_room items[ML_MAX_ROOMS];
    ML_VEC(ml_door) doors; /* every step from one room to another is between two facing doors */
} ml_rooms;

/** The caller frees `of` and `doors`. */
void ml_rooms_init(ml_rooms *rooms, const ml_graph *graph);

static inline bool ml_door_has(const ml_door *door, int32_t index) {
    for (int i = 0; i < door->tile_count; i++)
        if (door->tiles[i] == index) return true;
    return false;
}
#endif
