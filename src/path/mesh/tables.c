#include "path/mesh/tables.h"

enum { CLUSTER_TRIANGLES = 24 };

static void grow_cluster(ml_mesh_tables *tables, int32_t seed) {
    int32_t members[CLUSTER_TRIANGLES] = {seed}, count = 1;
    int32_t cluster = tables->cluster_of[seed] = (int32_t)tables->clusters.count;
    for (int32_t i = 0; i < count; i++)
        for (int32_t side = 0; side < 3 && count < CLUSTER_TRIANGLES; side++) {
            int32_t beyond = ml_edge_beyond(tables->mesh, 3 * members[i] + side);
            if (beyond == ML_MESH_NONE || tables->cluster_of[beyond] != ML_MESH_NONE) continue;
            tables->cluster_of[beyond] = cluster;
            members[count++] = beyond;
        }
    ML_PUSH(tables->clusters, (ml_mesh_cluster){0});
}

static void build_clusters(ml_mesh_tables *tables) {
    int32_t triangles = tables->mesh->triangle_count;
    int32_t *cluster_of = tables->cluster_of = ml_alloc((size_t)triangles, sizeof *cluster_of);
    for (int32_t i = 0; i < triangles; i++) cluster_of[i] = ML_MESH_NONE;
    for (int32_t i = 0; i < triangles; i++)
        if (cluster_of[i] == ML_MESH_NONE) grow_cluster(tables, i);
    for (int32_t edge = 0; edge < 3 * triangles; edge++) {
        int32_t beyond = ml_edge_beyond(tables->mesh, edge);
        if (beyond != ML_MESH_NONE && cluster_of[beyond] != cluster_of[edge / 3])
            ML_PUSH(tables->clusters.items[cluster_of[edge / 3]], edge);
    }
}

static void chain_departures(ml_mesh_tables *tables) {
    const ml_mesh *mesh = tables->mesh;
    tables->next_departure = ml_alloc(2 * (size_t)mesh->link_count, sizeof(int32_t));
    for (int32_t end = 0; end < 2 * mesh->link_count; end++) {
        const ml_mesh_link *link = &mesh->links[end / 2];
        if (end % 2 && !link->two_way) continue;
        uint64_t *first =
            ml_idmap_put(&tables->first_departure, (uint64_t)link->triangles[end % 2] + 1);
        tables->next_departure[end] = (int32_t)*first - 1;
        *first = (uint64_t)end + 1;
    }
}

ml_mesh_tables *ml_mesh_tables_new(const ml_mesh *mesh, bool wants_index) {
    ml_mesh_tables *tables = ML_NEW(ml_mesh_tables);
    atomic_init(&tables->users, 1);
    tables->mesh = mesh;
    tables->wants_index = wants_index;
    build_clusters(tables);
    chain_departures(tables);
    for (int32_t face = 0; face < mesh->face_count; face++)
        tables->face_counts[mesh->areas[face]]++;
    if (!wants_index) return tables;
    ml_corners_find(&tables->corners, mesh);
    tables->corner_count = tables->corners.list.count;
    tables->indexed = ml_hub_labels_build(&tables->labels, &tables->corners);
    if (!tables->indexed) ml_corners_free(&tables->corners);
    return tables;
}

void ml_mesh_tables_release(ml_mesh_tables *tables) {
    if (atomic_fetch_sub(&tables->users, 1) > 1) return;
    for (size_t i = 0; i < tables->clusters.count; i++) free(tables->clusters.items[i].items);
    free(tables->clusters.items);
    free(tables->cluster_of);
    ml_corners_free(&tables->corners);
    ml_hub_labels_free(&tables->labels);
    ml_idmap_free(&tables->first_departure);
    free(tables->next_departure);
    free(tables);
}
