/* The inner loop: entities against chunks of others, where they were and where they are. Floats
 * decide nearly every pair, and leave those within rounding of an edge to the exact test. Chunks
 * are listed ahead in one flat array, so that the loop has no branch to mispredict. */
#ifndef ML_AOI_SCAN_H
#define ML_AOI_SCAN_H
#include "aoi/layer.h"

/** An entity that is looking. */
typedef struct {
    float now[2], before[2], radius;
    float core; /* whatever is nearer than this in x now was also in reach in x before */
    uint32_t index;
} ml_aoi_probe;

/** At most ML_AOI_MAX_LANES neighbouring records, for one probe. */
typedef struct {
    uint32_t begin;
    uint16_t count, probe;
} ml_aoi_chunk;

typedef enum { ML_AOI_ALL_LANES, ML_AOI_OUTSIDE_CORE, ML_AOI_INSIDE_CORE } ml_aoi_lanes;

typedef struct {
    const ml_aoi_strips *strips;
    const float *radii; /* the column that adds to a probe's radius */
    uint32_t
        radii_mask; /* for its indexes: 0 if all are equal, so that it stays out of the cache */
    const ml_aoi_probe *probes;
    const ml_aoi_chunk *chunks;
    uint32_t chunk_count;
    ml_aoi_lanes lanes;
    float doubt; /* a distance this near to the reach is in doubt */
    bool round;
    bool with_stays; /* pairs that were and are in reach are hits too */
} ml_aoi_scan;

/* A hit is | chunk | lane: 4 bits | is in | was in |. One with neither flag is in doubt. */
enum { ML_AOI_WAS_IN = 1, ML_AOI_IS_IN = 2, ML_AOI_LANE_SHIFT = 2, ML_AOI_CHUNK_SHIFT = 6 };

/** Writes the hits in order, given room for every lane of every chunk. Returns their end. */
typedef uint32_t *ml_aoi_scanner(const ml_aoi_scan *scan, uint32_t *hits);

ml_aoi_scanner *ml_aoi_choose_scanner(ml_aoi_simd widest);
#endif
