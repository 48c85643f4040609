/* A generated world in the style of the genre, for demos and benchmarks: hexes in 13 states, walled
 * off by ranges and rivers and joined by up to 40 gates, with the buildings of 50 alliances. Its
 * arithmetic is all in integers, so the world depends on the options alone. */
#ifndef ML_KINGDOM_H
#define ML_KINGDOM_H
#include "marchland/map.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ML_KINGDOM_MIN_SIZE = 64, ML_KINGDOM_MAX_QUERIES = 100000 };

typedef struct {
    uint64_t seed;
    int32_t size;       /* of each side; the reference kingdom's is 1500 */
    int32_t free_gates; /* the percentage that anyone may pass; the reference kingdom's is 50 */
    int32_t query_count;
    bool open;    /* no walls or gates */
    bool uniform; /* every passable tile is a plain */
} ml_kingdom_options;

typedef struct {
    ml_tile tile;
    int32_t team; /* who alone may enter: 1 to 50, or 0 for nobody */
} ml_kingdom_blocker;

typedef struct {
    ml_tile from, to;
    int32_t team;
    int32_t optimal; /* the cheapest route's cost, or -1 if there is none */
} ml_kingdom_query;

typedef struct {
    ml_map *map;                  /* with the states, the gates, and a spawn point in each state */
    ml_kingdom_blocker *blockers; /* gates that are not open among them */
    ml_kingdom_query *queries;    /* 3 short, 3 medium and 3 long to each unreachable one */
    int32_t blocker_count, query_count;
} ml_kingdom;

ml_kingdom *ml_kingdom_new(const ml_kingdom_options *options, ml_error *error);
/** Frees the map too, unless the caller took it and left NULL. */
void ml_kingdom_free(ml_kingdom *kingdom);

/** Writes the map as Tiled JSON, which loads back with the same fingerprint. */
bool ml_kingdom_save(const ml_kingdom *kingdom, const char *path, ml_error *error);

#ifdef __cplusplus
}
#endif
#endif
