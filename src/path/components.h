/* Connected components of the whole map, so that an unreachable goal needs no search.
 *
 * A component is ground that anyone can walk across. Links join components for the agents that
 * their owners let through, and a query applies only its own agent's links. */
#ifndef ML_PATH_COMPONENTS_H
#define ML_PATH_COMPONENTS_H
#include "path/cell_components.h"

typedef struct {
    const ml_cell_grid *cells;
    ml_cell_table labels;      /* of ml_matrix */
    ml_cell_components *local; /* by cell */
    uint32_t *first_local;     /* by cell: its first entry in `component_of` */
    ML_VEC(uint32_t) component_of;
    uint32_t count;

    ml_component_links links; /* between components, in buckets by a hash of their first owner */
    ML_VEC(uint32_t) buckets; /* where each starts, and where the last ends */
    ml_component_links unsorted;
} ml_components;

/** The components of each slot's cell, with no blockers. */
typedef struct {
    ml_section labels, local, links;
} ml_shared_components;

/** If `shared` is empty, every cell must have changed by the first update. */
void ml_components_init(ml_components *all, const ml_cell_grid *cells,
                        const ml_shared_components *shared);
/** Makes the shared tables, from cells that have all changed. */
ml_shared_components ml_components_build(const ml_cell_grid *cells);
void ml_components_free(ml_components *all);
/** Takes in the cells that have changed. */
void ml_components_update(ml_components *all);
/** Starts loading what ml_connectivity_connects will read about a point on the map. */
void ml_components_prefetch(const ml_components *all, ml_coord point);

/** The components as they are joined for one agent. */
typedef struct {
    const ml_components *all;
    const ml_agent *agent;
    bool joined;       /* clear it when the agent or the components change */
    ml_idmap parents;  /* union-find, sparse so that a reset is cheap; a root is absent */
    ml_coords cleared; /* the blockers that it passes only by a clearance */
} ml_connectivity;

void ml_connectivity_free(ml_connectivity *self);
/** Whether a route exists between two tiles that the agent may stand on. */
bool ml_connectivity_connects(ml_connectivity *self, ml_coord from, ml_coord to);
/** Of the tiles reachable from `from`, one that is fewest steps from `to`. Adds to `work`. */
ml_coord ml_connectivity_nearest(ml_connectivity *self, ml_coord from, ml_coord to, int64_t *work);
#endif
