/* The state of a search. It runs in stages, each of which can stop at its budget and resume. */
#ifndef ML_PATH_MESH_SEARCHER_H
#define ML_PATH_MESH_SEARCHER_H
#include "path/heap.h"
#include "path/mesh/pieces.h"

typedef struct {
    ml_mesh_point at;
    ml_mesh_point inside; /* `at`, moved just inside the triangle, so that it is on no edge */
    int32_t triangle;
} ml_mesh_end;

/** The arrays of an ml_mesh_route. */
typedef struct {
    ML_VEC(ml_mesh_point) points;
    ML_VEC(double) costs;
    ML_VEC(int32_t) links;
    double rate; /* of the last stretch */
} ml_mesh_track;

/** A point of a route that the interval search found. */
typedef struct {
    ml_mesh_point at;
    double rate;          /* of the stretch that leads to it */
    int32_t link;         /* which that stretch is, or ML_MESH_NONE */
    int32_t triangles[2]; /* by which it is reached, and left */
    int32_t border;       /* the portal between two costs on which it lies, or ML_MESH_NONE */
} ml_mesh_waypoint;

/** The state of an interval search. */
typedef struct {
    ML_VEC(struct ml_interval_node) nodes;
    ML_VEC(struct ml_interval) intervals;
    int32_t spare;    /* the first unused slot of those; they are chained by `root` */
    int32_t goal;     /* the piece that holds it, or the nearest so far; ML_MESH_NONE in a reach */
    double gap;       /* between that piece and the goal */
    bool everywhere;  /* it turns at every node, and not only at corners */
    double rate;      /* that estimates assume */
    double spacing;   /* the least between the points at which a border is crossed */
    double max_cost;  /* of a reach */
    ml_idmap entered; /* face + 1, in a reach */
    ML_VEC(ml_mesh_reached) reached;
    ML_VEC(ml_mesh_waypoint) waypoints;
    struct {
        int sweep;
        size_t next;
        bool improved;
    } refining;
} ml_interval_search;

/** A triangle or a cluster in A*. Its marks count only if they equal the searcher's stamp. */
typedef struct {
    uint64_t reached, settled, allowed;
    uint64_t flooded; /* by a tube; this one must equal `tube_stamp` */
    ml_mesh_point at;
    double cost, estimate; /* so far, and with the straight line to the goal */
    int32_t via; /* the edge by which the triangle before is left, or the cluster before */
} ml_mesh_node;

/** Does some work, and returns the stage to run next: itself if the budget ran out. */
typedef struct ml_mesh_stage {
    struct ml_mesh_stage (*run)(ml_mesh_searcher *searcher); /* NULL once it is decided */
} ml_mesh_stage;

struct ml_mesh_searcher {
    const ml_mesh_router *router;
    const ml_mesh_tables *tables;
    const ml_mesh *mesh;
    ml_mesh_agent agent;
    uint64_t version; /* the router's, when the search began */
    uint64_t stamp, tube_stamp;
    ml_mesh_stage stage;
    ml_mesh_end from, to;
    ml_algo algo;
    bool nearest, partial;
    bool unverified; /* the stages in hand see the mesh's shape, and nothing that is in force */
    int64_t budget, work;
    ml_mesh_track route;       /* empty if the search is decided, and there is none */
    ml_mesh_track walked;      /* by ml_mesh_check */
    const ml_mesh_track *last; /* whichever of those was last given out, or NULL */
    int32_t
        sight; /* the triangle that the straight line has come to; in a flood, the goal's piece */
    ml_mesh_node *triangles, *clusters;
    size_t triangle_room, cluster_room, hub_room;
    ml_heap open;
    ML_VEC(int32_t) corridor; /* edges to pull a string through, or triangles to flood */
    ml_expansion expansions[2];
    float *to_hub; /* the distance from the start; infinite between searches */
    ml_pieces pieces;
    ml_interval_search interval;
    ML_VEC(struct ml_stretch) stretches; /* of a step that is being priced */
};

/* searcher.c */
/** Forgets the last search. */
void ml_mesh_searcher_reset(ml_mesh_searcher *searcher);
/** Appends a point to the route, less any repeat, or any point that was no turn after all. It is
 *  for ground of one cost, and leaves the costs to ml_mesh_price_evenly. */
void ml_mesh_add_point(ml_mesh_searcher *searcher, ml_mesh_point point);
void ml_mesh_price_evenly(ml_mesh_track *track, double rate);
/** The same as both, for a stretch of any cost. */
void ml_mesh_track_add(ml_mesh_track *track, const ml_mesh *mesh, ml_mesh_point point, double rate,
                       int32_t link);

static inline double ml_mesh_track_cost(const ml_mesh_track *track) {
    return track->points.count ? track->costs.items[track->points.count - 1] : 0;
}

static inline void ml_mesh_track_clear(ml_mesh_track *track) {
    track->points.count = track->costs.count = track->links.count = 0;
}

/** Takes from the budget what cutting has cost. */
static inline void ml_mesh_charge_pieces(ml_mesh_searcher *searcher) {
    searcher->budget -= searcher->pieces.work;
    searcher->pieces.work = 0;
}

/* ends.c */
/** Sets the searcher's ends, `partial`, and what is open to the agent. If the start is on a link,
 * the route has begun. A goal with no triangle is one to go as near to as can be. */
ml_path_status ml_mesh_place_ends(ml_mesh_searcher *searcher, const ml_mesh_query *query,
                                  ml_mesh_agent agent);
/** Sets only what is open to the agent, with the clearances that these ends call for. */
void ml_mesh_set_access(ml_mesh_searcher *searcher, ml_mesh_agent agent, ml_mesh_point from,
                        ml_mesh_point to, double snap);
/** Whether a blocker that bars the agent holds a point of a triangle. */
bool ml_mesh_in_blocker(const ml_mesh_searcher *searcher, int32_t triangle, ml_mesh_point point);

ml_mesh_stage ml_mesh_begin_exact(ml_mesh_searcher *searcher);
ml_mesh_stage ml_mesh_begin_corridor(ml_mesh_searcher *searcher);
/** Finds out whether the goal can be reached, and then goes on to the next. */
ml_mesh_stage ml_mesh_begin_flood(ml_mesh_searcher *searcher);
/** To the piece `interval.goal`; or with none, to every face within `interval.max_cost`. */
ml_mesh_stage ml_mesh_begin_intervals(ml_mesh_searcher *searcher);
/** Improves `interval.waypoints`, and appends them to the route. */
ml_mesh_stage ml_mesh_begin_refining(ml_mesh_searcher *searcher);
#endif
