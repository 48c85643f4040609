/* A set of entities, cut into strips that are each sorted along their length and kept in columns
 * for SIMD. Coordinates are floats, from the space's corner; NaN is "none", and matches nothing. */
#ifndef ML_AOI_LAYER_H
#define ML_AOI_LAYER_H
#include <string.h>

#include "aoi/space.h"

/** A column may be read this far past its end. */
enum { ML_AOI_MAX_LANES = 16 };
/** So few records are not worth sorting. */
enum { ML_AOI_FEW = 8 };
/** The slot of a blank record, which has no place and so matches nothing. */
enum { ML_AOI_BLANK = INT32_MAX };

typedef enum { ML_AOI_SIZE, ML_AOI_SQUARE_VIEW, ML_AOI_ROUND_VIEW, ML_AOI_RADII } ml_aoi_radius;

/** Pairs of coordinates are {x, y}. A record may lack either place, but not both. */
typedef struct {
    float now[2], before[2], radii[ML_AOI_RADII];
    uint32_t slot : 31, moved : 1;
    uint64_t id;
} ml_aoi_record;

/** Strips that run along one axis. Bucket b of strip s begins at starts[s * buckets + b]. */
typedef struct {
    float *now[2], *before[2], *radii[ML_AOI_RADII];
    uint32_t *slots;
    uint64_t *ids;
    bool *moved;
    size_t capacity;
    ML_VEC(uint32_t) starts;
    float origin[2], per_unit[2]; /* {along, across}: buckets, then strips */
    int64_t last[2];
    uint32_t buckets;
} ml_aoi_strips;

typedef struct {
    ML_VEC(ml_aoi_record) records; /* as added */
    ml_aoi_strips along[2];        /* as sorted */
    int axes;                      /* how many of those there are */
    bool still;                    /* no record has moved, so its two places share their columns */
    bool spaced;                   /* sorting adds blanks, so that records can be inserted */
    float low[2], high[2];
    float longest_step;
    float least[ML_AOI_RADII], most[ML_AOI_RADII]; /* `most` is negative if there is none */
    bool whole;                                    /* floats hold every value exactly */
    bool uniform;                                  /* every record has the same radii */
    float radii[ML_AOI_RADII];                     /* those radii */
    bool partial;                                  /* some record lacks a place */
    bool halved;              /* some entity's two places are in separate records */
    ml_aoi_slots keys, order; /* for sorting */
} ml_aoi_layer;

/** Indexes into the columns, with the end left out. */
typedef struct {
    uint32_t begin, end;
} ml_aoi_run;

void ml_aoi_layer_free(ml_aoi_layer *layer);
/** Sorts the records into strips along at most `axes` axes, to suit views of about that radius. */
void ml_aoi_layer_sort(ml_aoi_layer *layer, int axes, float view);

/* For a still layer. */
/** Starts to load what erasing a record there, and looking that far around it, will read. */
void ml_aoi_layer_prefetch(const ml_aoi_layer *layer, const float at[2], float reach);
/** Blanks the record that is at `at`. */
void ml_aoi_layer_erase(ml_aoi_layer *layer, uint32_t slot, const float at[2]);
/** False if no blank is near its place, or it has a type of radius that the layer lacks. */
bool ml_aoi_layer_insert(ml_aoi_layer *layer, const ml_aoi_record *record);

/** By their bits, so that NaN equals NaN. */
static inline bool ml_aoi_same_radii(const float a[ML_AOI_RADII], const float b[ML_AOI_RADII]) {
    return !memcmp((const char *)a, (const char *)b, ML_AOI_RADII * sizeof *a);
}

/** The bucket (0) or strip (1) that holds a coordinate, or the nearest. */
static inline uint32_t ml_aoi_strips_step(const ml_aoi_strips *strips, int across, float at) {
    int64_t step = (int64_t)((at - strips->origin[across]) * strips->per_unit[across]);
    step = ML_MAX(step, 0);
    return (uint32_t)ML_MIN(step, strips->last[across]);
}

/** The buckets from `first` to `last` of one strip. */
static inline ml_aoi_run ml_aoi_strips_run(const ml_aoi_strips *strips, uint32_t strip,
                                           uint32_t first, uint32_t last) {
    const uint32_t *starts = strips->starts.items + strip * strips->buckets;
    return (ml_aoi_run){starts[first], starts[last + 1]};
}
#endif
