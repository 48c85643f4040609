/* On a navmesh, a blocker is a disc. A space holds each as two numbers, by its entity's id. */
#ifndef ML_ENGINE_ROUTING_DISCS_H
#define ML_ENGINE_ROUTING_DISCS_H
#include <string.h>

#include "marchland/mesh_path.h"
#include "world/plan.h"

enum { ML_DISC_RADIUS_BITS = 8 };
/** Beyond the corners of the largest. */
#define ML_DISC_MOST_REACH 17.0

/** Both are 0 for no disc. */
typedef struct {
    uint64_t place; /* two floats, as in a plan, with every bit flipped */
    uint64_t shape; /* its state, as of a tile in `blocked`, and then its kind's radius */
} ml_disc;

static inline uint64_t ml_disc_place(ml_position at) {
    const float floats[] = {(float)at.x, (float)at.y};
    uint64_t bits;
    memcpy(&bits, floats, sizeof bits);
    return ~bits;
}

static inline ml_position ml_disc_centre(uint64_t place) {
    uint64_t bits = ~place;
    float floats[2];
    memcpy(floats, &bits, sizeof floats);
    return (ml_position){floats[0], floats[1]};
}

/** A kind with no radius is as wide as a tile. */
static inline double ml_disc_radius(int32_t kind_radius) { return kind_radius ? kind_radius : 0.5; }

static inline uint64_t ml_disc_state(ml_disc disc) { return disc.shape >> ML_DISC_RADIUS_BITS; }

static inline ml_mesh_blocker ml_disc_blocker(ml_disc disc) {
    ml_position centre = ml_disc_centre(disc.place);
    return (ml_mesh_blocker){{centre.x, centre.y},
                             ml_disc_radius((int32_t)(disc.shape % (1 << ML_DISC_RADIUS_BITS))),
                             ml_disc_state(disc) - 1};
}
#endif
