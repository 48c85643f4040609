#include "path/mesh/searcher.h"

ml_mesh_router *ml_mesh_router_new(const ml_mesh *mesh, ml_algo algo, ml_error *error) {
    if (algo == ML_ALGO_BIDIRECTIONAL || algo == ML_ALGO_JPS) {
        ml_fail(error, "%s cannot serve a navmesh; use auto, exact, fast or astar",
                ml_algo_name(algo));
        return NULL;
    }
    ml_mesh_router *router = ML_NEW(ml_mesh_router);
    router->mesh = mesh;
    ml_mesh_areas_build(&router->areas, mesh);
    if (algo != ML_ALGO_AUTO && algo != ML_ALGO_EXACT) return router;
    ml_corners_find(&router->corners, mesh);
    router->indexed = ml_labels_build(&router->labels, &router->corners);
    if (router->indexed) return router;
    if (algo == ML_ALGO_AUTO) {
        ml_corners_free(&router->corners);
        return router;
    }
    ml_fail(error,
            "exact cannot serve this navmesh: its %zu corners are too many to index; use auto",
            router->corners.list.count);
    ml_mesh_router_free(router);
    return NULL;
}

void ml_mesh_router_free(ml_mesh_router *router) {
    if (!router) return;
    ml_mesh_areas_free(&router->areas);
    ml_corners_free(&router->corners);
    ml_labels_free(&router->labels);
    free(router);
}

ml_mesh_searcher *ml_mesh_searcher_new(const ml_mesh_router *router) {
    ml_mesh_searcher *self = ML_NEW(ml_mesh_searcher);
    self->router = router;
    self->mesh = router->mesh;
    self->triangles = ml_alloc((size_t)router->mesh->triangle_count, sizeof(ml_mesh_node));
    self->areas = ml_alloc(router->areas.list.count, sizeof(ml_mesh_node));
    self->to_hub = ml_alloc(router->corners.list.count, sizeof(float));
    for (size_t hub = 0; hub < router->corners.list.count; hub++) self->to_hub[hub] = INFINITY;
    ml_mesh_searcher_reset(self);
    return self;
}

void ml_mesh_searcher_reset(ml_mesh_searcher *searcher) {
    searcher->stamp++;
    searcher->stage.run = NULL;
    searcher->work = 0;
    searcher->points.count = searcher->trail.count = searcher->open.count = 0;
    searcher->sweeps[0].next = searcher->sweeps[1].next = 0;
}

void ml_mesh_searcher_free(ml_mesh_searcher *searcher) {
    if (!searcher) return;
    free(searcher->points.items);
    free(searcher->triangles);
    free(searcher->areas);
    free(searcher->open.items);
    free(searcher->trail.items);
    ml_sweep_free(&searcher->sweeps[0]);
    ml_sweep_free(&searcher->sweeps[1]);
    free(searcher->to_hub);
    free(searcher);
}
