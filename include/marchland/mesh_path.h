/* Routes and free movement over a navigation mesh.
 *
 * A router holds one movement class: its costs, the terrain, blockers and gates in force, and an
 * index of the mesh, which routers may share. A searcher holds one thread's scratch memory. Any
 * number of searchers may use a router at once, between commits. An answer, and the work counted
 * for it, depend only on the mesh, the options, what is in force and the query: never on the order
 * of earlier changes. A route costs its length on the ground plane, times its terrain's cost.
 *
 *   ML_ALGO_EXACT  the shortest route, from an index of the distances between corners
 *   ML_ALGO_FAST   A* over the triangles of the clusters on the route, then string pulling
 *   ML_ALGO_ASTAR  the same over all triangles
 *   ML_ALGO_AUTO   exact, or fast on a mesh too large for the index
 *
 * All of them go straight when the goal is in sight. If the route that one finds is closed or
 * crosses dearer ground, or the mesh has links, an interval search takes over. Its route is the
 * shortest where open ground all costs the same, and otherwise close to the cheapest. */
#ifndef ML_MESH_PATH_H
#define ML_MESH_PATH_H
#include "marchland/map.h"
#include "marchland/path.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ml_mesh_router ml_mesh_router;
typedef struct ml_mesh_searcher ml_mesh_searcher;

/** All zeros is a good choice. */
typedef struct {
    ml_algo algo;        /* what to prepare for; fast and A* queries always work */
    const double *costs; /* one for each of the mesh's terrains, 0 blocking; NULL for the mesh's */
    /* A router of the same mesh. Its index is shared if it serves `algo`, and the new router then
     * takes a few microseconds and 4 KB. Nothing else is taken from it, and it may be freed first.
     */
    const ml_mesh_router *share;
} ml_mesh_router_options;

/** The mesh must outlive the router, unchanged. NULL if the algorithm cannot serve this mesh. */
ml_mesh_router *ml_mesh_router_new_with(const ml_mesh *mesh, const ml_mesh_router_options *options,
                                        ml_error *error);
/** The same, with only `algo` set. */
ml_mesh_router *ml_mesh_router_new(const ml_mesh *mesh, ml_algo algo, ml_error *error);
void ml_mesh_router_free(ml_mesh_router *router);

/** A disc that only `team` and its allies may enter, on every floor. It is held as the polygon of
 *  twelve sides around it, whose corners reach 3.6% farther. */
typedef struct {
    ml_mesh_point centre;
    double radius;
    ml_team team; /* 0 lets nobody through */
} ml_mesh_blocker;

/* Changes are noted at once and take effect together, at ml_mesh_router_commit. One is ignored if
 * it names a face or terrain that the mesh lacks, the void, an id of 0 or a radius of 0. */
/** Adds the blocker, in place of any other with this id. */
void ml_mesh_router_block(ml_mesh_router *router, uint64_t id, ml_mesh_blocker blocker);
void ml_mesh_router_unblock(ml_mesh_router *router, uint64_t id);
/** Closes a face to all but `team` and its allies, as a gate does, or opens it again. */
void ml_mesh_router_close(ml_mesh_router *router, int32_t face, bool closed, ml_team team);
/** The same for each face of a gate or dock. */
void ml_mesh_router_set_passage(ml_mesh_router *router, const ml_map_object *passage, bool closed,
                                ml_team team);
/** Lets `mover` through the blockers and gates of `owner`, or stops that. */
void ml_mesh_router_allow(ml_mesh_router *router, ml_team mover, ml_team owner, bool allowed);
/** `terrain` is an index into the mesh's `terrains`. */
void ml_mesh_router_set_terrain(ml_mesh_router *router, int32_t face, uint8_t terrain);
void ml_mesh_router_commit(ml_mesh_router *router);

/** The terrain in force, as an index into the mesh's `terrains`; the void if there is no face. */
uint8_t ml_mesh_router_terrain(const ml_mesh_router *router, int32_t face);
/** What a unit of distance on the face costs, gates and blockers aside; 0 where terrain blocks. */
double ml_mesh_router_cost(const ml_mesh_router *router, int32_t face);
/** Whether terrain, gates and blockers all let the team stand at the point. */
bool ml_mesh_router_passable(const ml_mesh_router *router, ml_mesh_point point, ml_team team);

ml_mesh_searcher *ml_mesh_searcher_new(const ml_mesh_router *router);
void ml_mesh_searcher_free(ml_mesh_searcher *searcher);
/** Points a searcher at another router, of any mesh, and forgets its last search and its agent. The
 *  router that it had may have been freed. */
void ml_mesh_searcher_use(ml_mesh_searcher *searcher, const ml_mesh_router *router);

/** Whoever a route or a move is for. All zeros passes no blocker and no closed gate. */
typedef struct {
    ml_team team;
    /* How an army leaves or enters a city. If an end is closed, these are ignored: the blockers
     * that hold it and are centred nearer to it than this, and if it is on a closed gate, the
     * gates' faces that come nearer than this. */
    double from_clearance, to_clearance;
} ml_mesh_agent;

/** Sets whom the searcher's routes, ranges, moves and checks are for from now on. At first it is
 *  all zeros. A search that is resumed keeps the agent that it began with. */
void ml_mesh_searcher_set_agent(ml_mesh_searcher *searcher, ml_mesh_agent agent);

typedef struct {
    ml_mesh_point from, to;
    ml_algo algo;
    int64_t budget; /* most work to do, in triangles and corners visited; 0 means no limit */
    double snap;    /* an end this near open ground is moved onto it */
    bool nearest;   /* if the goal cannot be reached, go to the nearest point that can */
} ml_mesh_query;

/** The points are the searcher's, until its next use. */
typedef struct {
    const ml_mesh_point *points; /* both ends, every turn and every change of cost */
    int32_t count;
    double cost;
    int64_t work;
    bool partial; /* it ends short of the goal */
} ml_mesh_path;

/** An end that is closed or off the mesh is ML_PATH_START_BLOCKED or ML_PATH_GOAL_BLOCKED within
 * the mesh's bounds, and ML_PATH_OFF_MAP outside them; but a start part of the way along a link
 * goes on to its end. Without links, another island is refused with no search. */
ml_path_status ml_mesh_find(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                            ml_mesh_path *path);
/** After ML_PATH_OVER_BUDGET, and with no other use of the searcher since, goes on for `budget`
 *  more work. The route and its total work are those of a single call. ML_PATH_UNSUPPORTED if a
 *  commit has since changed anything that a route could depend on. */
ml_path_status ml_mesh_resume(ml_mesh_searcher *searcher, int64_t budget, ml_mesh_path *path);
/** Writes, for each triangle of the mesh, whether the last search looked at it. */
void ml_mesh_searched(const ml_mesh_searcher *searcher, bool *triangles);

typedef struct {
    int32_t face;
    ml_mesh_point at; /* just inside it, where it is cheapest to reach */
    double cost;
} ml_mesh_reached;

typedef struct {
    const ml_mesh_reached *faces; /* cheapest first; the searcher's, until its next use */
    int32_t count;
    int64_t work;
} ml_mesh_range;

/** Every face that costs at most `max_cost` to enter. Of the query it reads `from`, `snap` and
 *  `budget`. ML_PATH_OVER_BUDGET comes with the cheapest faces, and is final. */
ml_path_status ml_mesh_reach(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                             double max_cost, ml_mesh_range *range);

typedef struct {
    ml_mesh_point at;     /* where the move ends: always on the mesh, and a hair short of a wall */
    bool blocked;         /* it met a wall */
    ml_mesh_point normal; /* of the last wall met, facing the mover; of length 1 */
} ml_mesh_move;

/** Goes straight towards `to`, as far as the first wall, blocker or closed face. False if `from` is
 *  closed or off the mesh. It takes no links. */
bool ml_mesh_raycast(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point to,
                     ml_mesh_move *move);
/** The same, but what is left of the move goes on along the walls that it meets. */
bool ml_mesh_slide(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point to,
                   ml_mesh_move *move);
/** A point in sight of `from` and within `radius` of `home`, picked by `seed` with no search. It is
 *  `from` itself if none turns up. */
ml_mesh_point ml_mesh_wander(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point home,
                             double radius, uint64_t seed);

typedef struct {
    const ml_mesh_point *points;
    int32_t count;
    double margin;    /* how far it may stray off the mesh, for a client's rounding */
    double tolerance; /* how much dearer than the best it may be: 0.1 is 10%, INFINITY any */
} ml_mesh_proposal;

typedef enum { ML_MESH_LEGAL, ML_MESH_LEAVES_MESH, ML_MESH_TOO_COSTLY } ml_mesh_verdict;

typedef struct {
    int32_t reached; /* how many of the points can be walked to in turn */
    double cost;     /* of the route through those */
    double best;     /* of the router's own route; 0 if it was not needed */
} ml_mesh_review;

/** Judges a path that someone else proposes. One with no points leaves the mesh, and so does one
 *  that enters anything closed. The margin does not reach into blockers. */
ml_mesh_verdict ml_mesh_check(ml_mesh_searcher *searcher, const ml_mesh_proposal *proposal,
                              ml_mesh_review *review);

/** The arrays are the searcher's, until its next use. */
typedef struct {
    const ml_mesh_point *points; /* with one wherever the cost changes */
    const double *costs;         /* from the start to each point */
    const int32_t *links;        /* the link by which each point is reached, or ML_MESH_NONE */
    int32_t count;
} ml_mesh_route;

/** The route that the searcher has just found, or as much of the path that it has just checked as
 *  can be walked. After anything else it has no points. */
ml_mesh_route ml_mesh_last_route(const ml_mesh_searcher *searcher);

#ifdef __cplusplus
}
#endif
#endif
