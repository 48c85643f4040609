/* The abstract graph of HPA* (hierarchical path-finding A*). Each cell is a cluster with up to 8
 * entrances on each side, and an edge between each pair. Lane `8 side + k` is a side's k-th
 * entrance, and is lane `8 (side ^ 1) + k` of the neighbour. */
#ifndef ML_PATH_OVERLAY_H
#define ML_PATH_OVERLAY_H
#include "path/landmarks.h"

enum { ML_MAX_VARIANTS = 6 };

enum { ML_WORD_STEPS = 21, ML_LEG_WORDS = 3, ML_LEGS = ML_LANES * (ML_LANES - 1) / 2 };

/** The steps of an edge, from its lower lane to its higher: 3 bits each, lowest first. It has no
 *  length, since it ends on arrival. */
typedef struct {
    uint64_t words[ML_LEG_WORDS];
} ml_hpa_leg;

/** In a leg's first word: the steps did not fit. */
#define ML_LEG_TOO_LONG (UINT64_C(1) << 63)

static inline int ml_leg_number(int a, int b) {
    int high = ML_MAX(a, b);
    return high * (high - 1) / 2 + ML_MIN(a, b);
}

/** The edges between a cell's entrances, for some set of open blockers. */
typedef struct {
    ml_edge_costs *costs;
    ml_hpa_leg *legs; /* NULL unless they are stored */
} ml_hpa_edges;

/** The edges with one owner's blockers open. */
typedef struct {
    ml_team owner;
    ml_edge_costs *costs; /* followed by the legs; NULL if it saves too little to matter */
} ml_hpa_variant;

typedef struct {
    bool crowded;  /* a side has more separate openings than entrances */
    bool complete; /* every owner has a variant */
    bool fine;     /* its costs are in fine weights */
    bool narrow;   /* as in ml_edge_form, for every variant */
    uint8_t room;  /* of every entrance, or 0 if they differ */
} ml_cluster_flags;

typedef struct {
    ml_cluster_flags flags;
    int variant_count;
    ml_hpa_variant variants[ML_MAX_VARIANTS];
    ml_lanes spots;       /* of the entrances; ML_FAR in unused lanes */
    ml_alt_table alt;     /* of the entrances */
    ml_edge_costs closed; /* the costs across with every blocker closed */
} ml_hpa_cluster;

/** A copy of what a search must know before it can load a cluster, kept apart so that it stays
 * cached. */
typedef struct {
    ml_hpa_cluster *cluster;
    ml_hpa_leg *legs;
    uint64_t owner_bits;
    ml_cluster_flags flags;
} ml_cluster_header;

typedef enum {
    ML_LEGS_NONE,    /* the map is too large, so a route sweeps each of its cells again */
    ML_LEGS_STORED,  /* by cell and ml_leg_number */
    ML_LEGS_DERIVED, /* the same legs, worked out when needed, which keeps an instance small */
} ml_leg_policy;

/** The cluster of each slot's cell and its stored legs, with no blockers. */
typedef struct {
    ml_section clusters, legs;
    ml_section flags; /* a copy of the clusters', so that a new router need not read them */
} ml_shared_overlay;

typedef struct {
    const ml_cell_grid *cells;
    const ml_landmarks *landmarks; /* or NULL */
    ml_leg_policy leg_policy;
    ml_cell_table clusters;
    ml_cell_table legs;         /* with every blocker closed */
    ml_cluster_header *headers; /* by cell */
} ml_overlay;

/** If `shared` is empty, every cell must have changed by the first update. */
ml_overlay *ml_overlay_new(const ml_cell_grid *cells, const ml_landmarks *landmarks,
                           ml_leg_policy leg_policy, const ml_shared_overlay *shared);
/** Makes the shared tables, from cells that have all changed. */
ml_shared_overlay ml_overlay_build(const ml_cell_grid *cells, const ml_landmarks *landmarks,
                                   ml_leg_policy leg_policy);
void ml_overlay_free(ml_overlay *overlay);
/** Takes in the cells that have changed. */
void ml_overlay_update(ml_overlay *overlay);
/** ml_overlay_edges, for a cell that may have blockers which let the agent through. */
ml_hpa_edges ml_overlay_owned_edges(const ml_overlay *overlay, int32_t number,
                                    const ml_agent *agent);
/** Picks out the distance of each entrance. */
void ml_hpa_gather(const ml_hpa_cluster *cluster, const ml_striped *distances, ml_lanes *row);
/** The leg that would have been stored with a cell's edges, between two lanes that they join. */
ml_hpa_leg ml_overlay_derive_leg(const ml_overlay *overlay, int32_t number, ml_hpa_edges edges,
                                 int a, int b);

static inline uint16_t ml_edge_cost(const ml_edge_costs *costs, bool narrow, int from, int to) {
    uint8_t low = costs->low[from][ml_edge_place(to)];
    return narrow && low < UINT8_MAX ? low
                                     : (uint16_t)(low | costs->high[from][ml_edge_place(to)] << 8);
}

static inline const ml_hpa_cluster *ml_cluster_at(const ml_overlay *overlay, int32_t number) {
    return overlay->headers[number].cluster;
}

static inline ml_hpa_edges ml_overlay_closed_edges(const ml_overlay *overlay, int32_t number) {
    const ml_cluster_header *header = &overlay->headers[number];
    return (ml_hpa_edges){&header->cluster->closed, header->legs};
}

/** The edges of a cell for an agent. They have no costs if it must sweep the cell itself. */
static inline ml_hpa_edges ml_overlay_edges(const ml_overlay *overlay, int32_t number,
                                            const ml_agent *agent) {
    return overlay->headers[number].owner_bits & agent->pass_bits
               ? ml_overlay_owned_edges(overlay, number, agent)
               : ml_overlay_closed_edges(overlay, number);
}
#endif
