/* Searches in a live world. Between two syncs, any number of finders may search at once. */
#ifndef ML_ENGINE_ROUTING_FINDER_H
#define ML_ENGINE_ROUTING_FINDER_H
#include "engine/routing/routing.h"

/** A route's corners, and the points where its pace changes. Rules hold one as a string. */
typedef struct __attribute__((packed)) {
    float x, y;
    double cost; /* from the start */
} ml_route_point;

typedef ML_VEC(ml_route_point) ml_route;

static inline void ml_route_add(ml_route *route, double x, double y, double cost) {
    ML_PUSH(*route, (ml_route_point){(float)x, (float)y, cost});
}

/** A thread's searchers for one map. They serve every instance of it. */
typedef struct {
    ml_searcher *classes[ML_MAX_CLASSES + 1];
    ml_mesh_searcher *mesh;
} ml_map_searchers;

/** One thread's searches, as Detour's dtNavMeshQuery is. All zeros is ready. */
typedef struct {
    /* The request, from ml_finder_read_request. */
    const ml_routing *routing;
    const ml_space *space;
    const ml_router *router; /* the class's; NULL on a navmesh */
    int class;
    ml_position from, to;
    bool free;           /* on plain squares: straight lines between exact points */
    ml_path_query query; /* on a grid, its ends are `from` and `to`, rounded */

    /* The result. */
    ml_route route;
    int64_t work;
    bool partial;

    ML_VEC(ml_map_searchers) searchers; /* by map */
    ML_VEC(ml_tile) tiles;
} ml_finder;

/* request.c */
/** Gives a request's member `key`, or with `inner`, that member's own. A request is a Lua table, or
 *  while it is in the search queue, an encoded one. */
typedef ml_item ml_request_source(void *context, const char *key, const char *inner);
/** Reads { from, to, side, class, free }, and the options in marshal/route_options.h. `space` is
 *  that of its `instance`. */
bool ml_finder_read_request(ml_finder *finder, const ml_routing *routing, const ml_space *space,
                            ml_request_source *get, void *context, ml_error *error);

/* finder.c */
/** Begins or resumes the request's search. Budgets are as in ml_path_find. */
ml_path_status ml_finder_search(ml_finder *finder, int64_t budget, bool resume);
/* Each of these two forgets the last search. A navmesh's has the request's agent. */
ml_searcher *ml_finder_searcher(ml_finder *finder);
ml_mesh_searcher *ml_finder_mesh_searcher(ml_finder *finder);

/** Whether the request's mover could go straight between two points. */
bool ml_finder_sees(ml_finder *finder, ml_position from, ml_position to);
/* These two make the finder's route of a walk over neighbouring tiles, or of a navmesh's. */
void ml_finder_trace(ml_finder *finder, const ml_tile *tiles, int32_t count);
void ml_finder_trace_mesh(ml_finder *finder, ml_mesh_route route);
/** Fills `tiles` with every tile of a route. */
void ml_finder_expand(ml_finder *finder, ml_layout layout, ml_slice route);
/** Call it when the maps or the classes change. It is then ready again. */
void ml_finder_free(ml_finder *finder);

/* line_of_sight.c, for plain squares */
/** String pulling: makes the route straight lines, from the exact start to the exact end. */
void ml_finder_straighten(ml_finder *finder);
bool ml_line_is_clear(const ml_finder *finder, ml_position from, ml_position to);
/** Gets each square that a line touches, and the shares of the line at which it enters and leaves.
 *  Returning false ends the visit, which then returns false. */
typedef bool ml_line_visitor(void *context, ml_tile tile, double entered, double left);
bool ml_line_visit(ml_position from, ml_position to, ml_line_visitor *visit, void *context);
#endif
