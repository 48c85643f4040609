#include "map/mesh/build.h"

#include "map/mesh/quadtree.h"

static const double DEFAULT_STEP = 0.5, LEAST_TOLERANCE = 1e-9;

void ml_raw_mesh_free(ml_raw_mesh *raw) {
    free(raw->vertices.items);
    free(raw->indices.items);
    free(raw->sides.items);
    free(raw->materials.items);
    free(raw->disabled.items);
    free(raw->heights.items);
    free(raw->links.items);
    free(raw->material_names.items);
    ml_idmap_free(&raw->walls);
    ml_idmap_free(&raw->material_numbers);
}

void ml_mesh_free(ml_mesh *mesh) {
    if (!mesh) return;
    free(mesh->vertices);
    free(mesh->edges);
    free(mesh->islands);
    free(mesh->faces);
    free(mesh->face_points);
    free(mesh->areas);
    free(mesh->materials);
    free(mesh->material_names);
    free(mesh->links);
    ml_quadtree_free(mesh->quadtree);
    free(mesh);
}

static bool check_faces(const ml_raw_mesh *raw, ml_error *error) {
    if (!raw->sides.count) return ml_fail(error, "the mesh has no walkable faces");
    if (raw->indices.count - 2 * raw->sides.count > ML_MESH_MAX_TRIANGLES)
        return ml_fail(error, "the mesh has more than %d triangles", ML_MESH_MAX_TRIANGLES);
    for (size_t i = 0; i < raw->vertices.count; i++) {
        ml_mesh_vertex vertex = raw->vertices.items[i];
        if (!(fabs(vertex.at.x) <= ML_MESH_MAX_COORDINATE &&
              fabs(vertex.at.y) <= ML_MESH_MAX_COORDINATE &&
              fabs(vertex.height) <= ML_MESH_MAX_COORDINATE))
            return ml_fail(error, "vertex %zu has a coordinate that is not a number within ±%d", i,
                           ML_MESH_MAX_COORDINATE);
    }
    for (size_t i = 0; i < raw->indices.count; i++)
        if ((size_t)raw->indices.items[i] >= raw->vertices.count)
            return ml_fail(error, "a face uses vertex %d, but there are %zu vertices",
                           raw->indices.items[i], raw->vertices.count);
    return true;
}

/* The bounds are of the faces: files also hold vertices that no walkable face uses. */
static void measure(ml_mesh *mesh, const ml_raw_mesh *raw) {
    mesh->min = mesh->max = raw->vertices.items[raw->indices.items[0]].at;
    for (size_t i = 0; i < raw->indices.count; i++) {
        ml_mesh_point at = raw->vertices.items[raw->indices.items[i]].at;
        mesh->min = (ml_mesh_point){ML_MIN(mesh->min.x, at.x), ML_MIN(mesh->min.y, at.y)};
        mesh->max = (ml_mesh_point){ML_MAX(mesh->max.x, at.x), ML_MAX(mesh->max.y, at.y)};
    }
    double farthest = fmax(fmax(-mesh->min.x, mesh->max.x), fmax(-mesh->min.y, mesh->max.y));
    mesh->epsilon = fmax(farthest * 1e-11, 1e-15); /* some 50,000 times a double's rounding */
}

bool ml_mesh_check_options(const ml_mesh_options *options, ml_error *error) {
    if (options->weld >= LEAST_TOLERANCE && options->step >= LEAST_TOLERANCE) return true;
    return ml_fail(error, "weld and step must be at least %g", LEAST_TOLERANCE);
}

/* Exporters round to 32 bits, so the weld grows with a large mesh, and shrinks with a tiny one. */
static bool resolve_options(const ml_mesh *mesh, ml_mesh_options *options, ml_error *error) {
    double size = fmax(mesh->max.x - mesh->min.x, mesh->max.y - mesh->min.y);
    if (options->weld == 0)
        options->weld = fmax(fmin(0.001, size * 1e-4), fmax(size * 1e-6, LEAST_TOLERANCE));
    if (options->step == 0) options->step = DEFAULT_STEP;
    return ml_mesh_check_options(options, error);
}

static bool triangulate(ml_mesh *mesh, const ml_raw_mesh *raw, ml_error *error) {
    ml_edge_list edges = {0};
    ML_VEC(int32_t) faces = {0};
    const int32_t *face = raw->indices.items;
    bool ok = true;
    for (size_t i = 0; ok && i < raw->sides.count; face += raw->sides.items[i++]) {
        ml_mesh_point at = mesh->vertices[*face].at;
        if (!ml_face_triangulate(mesh, face, raw->sides.items[i], &edges))
            ok = ml_fail(error, "the outline of the face at (%g, %g) crosses itself", at.x, at.y);
        while (faces.count < edges.count / 3) ML_PUSH(faces, (int32_t)i);
    }
    mesh->faces = faces.items;
    mesh->edges = edges.items;
    mesh->triangle_count = (int32_t)(edges.count / 3);
    if (ok && !edges.count)
        return ml_fail(error, "no face has any area when seen from above (is y the file's up?)");
    return ok;
}

/* A two-sided export has every face twice. */
static void drop_repeats(ml_mesh *mesh) {
    ml_idmap seen = {0};
    ml_mesh_edge *edges = mesh->edges;
    int32_t kept = 0;
    for (int32_t first = 0; first < 3 * mesh->triangle_count; first += 3) {
        uint64_t key = 0;
        for (int32_t i = 0; i < 3; i++) key += ml_mix(ml_edge_key_of(edges, first + i));
        if ((*ml_idmap_put(&seen, key | 1))++) continue;
        mesh->faces[kept / 3] = mesh->faces[first / 3];
        for (int32_t i = 0; i < 3; i++) edges[kept++] = edges[first + i];
    }
    mesh->triangle_count = kept / 3;
    ml_idmap_free(&seen);
}

/* Pairs the edges and indexes the triangles. Of three faces on one edge, the first two join. */
static void connect_triangles(ml_mesh *mesh, const ml_idmap *walls) {
    ml_idmap waiting = {0}; /* an edge with no twin yet, plus 1 */
    ml_mesh_edge *edges = mesh->edges;
    for (int32_t edge = 0; edge < 3 * mesh->triangle_count; edge++) {
        uint64_t key = ml_edge_key_of(edges, edge),
                 reverse = ml_edge_key(edges[ml_edge_next(edge)].vertex, edges[edge].vertex);
        edges[edge].twin = ML_MESH_NONE;
        if (ml_idmap_find(walls, key)) continue;
        const uint64_t *twin = ml_idmap_find(&waiting, reverse);
        if (twin) {
            edges[edge].twin = (int32_t)*twin - 1;
            edges[*twin - 1].twin = edge;
            ml_idmap_remove(&waiting, reverse);
        } else if (!ml_idmap_find(&waiting, key)) {
            *ml_idmap_put(&waiting, key) = (uint64_t)edge + 1;
        }
    }
    ml_idmap_free(&waiting);
    ml_quadtree_free(mesh->quadtree);
    mesh->quadtree = ml_quadtree_new(mesh);
}

static bool build(ml_mesh *mesh, ml_raw_mesh *raw, ml_mesh_options options, ml_error *error) {
    mesh->source.vertices = (int32_t)raw->vertices.count;
    mesh->source.faces = (int32_t)raw->sides.count;
    measure(mesh, raw);
    if (!resolve_options(mesh, &options, error)) return false;
    mesh->source.pieces = mesh->source.welded_pieces = ml_raw_mesh_count_pieces(raw);
    if (!raw->joined) ml_raw_mesh_weld(raw, &options);
    if (!raw->joined) mesh->source.welded_pieces = ml_raw_mesh_count_pieces(raw);
    mesh->vertices = ml_copy(raw->vertices.items, raw->vertices.count * sizeof *mesh->vertices);
    mesh->vertex_count = (int32_t)raw->vertices.count;
    mesh->source.welded = mesh->source.vertices - mesh->vertex_count;
    measure(mesh, raw);
    if (!triangulate(mesh, raw, error)) return false;
    drop_repeats(mesh);
    connect_triangles(mesh, &raw->walls);
    if (!ml_mesh_split_junctions(mesh, &raw->walls, &options, error)) return false;
    if (mesh->source.t_junctions) connect_triangles(mesh, &raw->walls);
    ml_mesh_find_islands(mesh);
    ml_mesh_set_faces(mesh, raw);
    ml_mesh_index_faces(mesh);
    ml_mesh_add_raw_links(mesh, raw);
    return true;
}

ml_mesh *ml_raw_mesh_build(ml_raw_mesh *raw, ml_error *error) {
    if (!check_faces(raw, error)) return NULL;
    ml_mesh *mesh = ML_NEW(ml_mesh);
    if (build(mesh, raw, raw->options, error)) return mesh;
    ml_mesh_free(mesh);
    return NULL;
}

static bool copy_faces(ml_raw_mesh *raw, const ml_mesh_faces *faces, ml_error *error) {
    if (faces->vertex_count > ML_MESH_MAX_VERTICES || faces->face_count > ML_MESH_MAX_TRIANGLES)
        return ml_fail(error, "a mesh has at most %d vertices and %d triangles",
                       ML_MESH_MAX_VERTICES, ML_MESH_MAX_TRIANGLES);
    for (int32_t i = 0; i < faces->vertex_count; i++) ML_PUSH(raw->vertices, faces->vertices[i]);
    const int32_t *index = faces->indices;
    for (int32_t face = 0; face < faces->face_count; face++) {
        int32_t sides = faces->sides ? faces->sides[face] : 3;
        if (sides < 3 || sides > ML_MESH_MAX_FACE_SIDES)
            return ml_fail(error, "face %d has %d sides, not 3 to %d", face, sides,
                           ML_MESH_MAX_FACE_SIDES);
        ML_PUSH(raw->sides, sides);
        for (int32_t i = 0; i < sides; i++) ML_PUSH(raw->indices, *index++);
    }
    return true;
}

ml_mesh *ml_mesh_new(const ml_mesh_faces *faces, const ml_mesh_options *options, ml_error *error) {
    ml_raw_mesh raw = {.options = options ? *options : (ml_mesh_options){0}};
    ml_mesh *mesh = copy_faces(&raw, faces, error) ? ml_raw_mesh_build(&raw, error) : NULL;
    ml_raw_mesh_free(&raw);
    if (mesh) mesh->source.format = "arrays";
    return mesh;
}
