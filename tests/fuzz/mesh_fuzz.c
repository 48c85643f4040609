/* Any file gives a message, or a mesh on which every search agrees that a route exists. */
#include "map/mesh/geometry.h"
#include "marchland/mesh_path.h"

static void cross(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point to, bool open) {
    static const ml_algo algos[] = {ML_ALGO_AUTO, ML_ALGO_FAST, ML_ALGO_ASTAR};
    for (size_t i = 0; i < ML_COUNT(algos); i++) {
        ml_mesh_query query = {.from = from, .to = to, .algo = algos[i], .nearest = true};
        ml_mesh_path path;
        ml_path_status status = ml_mesh_find(searcher, &query, &path);
        if (status == ML_PATH_START_BLOCKED && !open) return;
        if (status != ML_PATH_OK || !isfinite(path.cost)) abort();
    }
    ml_mesh_move move;
    if ((!ml_mesh_slide(searcher, from, to, &move) && open) || !ml_point_in_range(move.at)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ml_error error = {0};
    ml_mesh *mesh = ml_mesh_parse(data, size, NULL, &error);
    if (!mesh && !*error.message) abort();
    if (!mesh) return 0;
    ml_mesh_router *router = ml_mesh_router_new(mesh, ML_ALGO_AUTO, NULL);
    ml_mesh_searcher *searcher = ml_mesh_searcher_new(router);
    for (int32_t i = 0; i < ML_MIN(mesh->triangle_count, 8); i++) {
        ml_mesh_point from = ml_triangle_centre(mesh, mesh->triangle_count - 1 - i);
        cross(searcher, from, ml_edge_start(mesh, 3 * i),
              i < 6 && ml_mesh_router_passable(router, from, 0));
        if (i < 5) continue; /* the last two are among blockers */
        ml_mesh_point corner = ml_edge_start(mesh, 3 * (i - 4));
        ml_mesh_router_block(router, (uint64_t)i,
                             (ml_mesh_blocker){corner, (mesh->max.x - mesh->min.x) / 9, 0});
        ml_mesh_router_commit(router);
    }
    ml_mesh_searcher_free(searcher);
    ml_mesh_router_free(router);
    ml_mesh_free(mesh);
    return 0;
}
