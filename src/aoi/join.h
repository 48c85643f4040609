/* Finds the events between two sorted layers. */
#ifndef ML_AOI_JOIN_H
#define ML_AOI_JOIN_H
#include "aoi/scan.h"

typedef struct {
    ml_aoi *space;
    ml_aoi_scanner *scan;
    float rounding; /* more than the error of any distance in floats */
    ML_VEC(ml_aoi_chunk) chunks;
    ML_VEC(uint32_t) hits;
} ml_aoi_joiner;

typedef struct {
    const ml_aoi_layer *from, *to;     /* each record of `from` looks around it in `to` */
    ml_aoi_radius own_radius, reached; /* one of the two is ML_AOI_SIZE, and marks the markers */
    bool movers_only;                  /* nothing in `to` changed, nor did the rest of `from` */
    bool both_ways; /* all have the same radii, so each pair is looked at from one side only */
} ml_aoi_join;

void ml_aoi_join_layers(ml_aoi_joiner *joiner, ml_aoi_join join);
#endif
