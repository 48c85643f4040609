/* Cuts a face into triangles, by clipping ears. */
#include <string.h>

#include "map/mesh/build.h"

typedef struct {
    const ml_mesh *mesh;
    int32_t vertices[ML_MESH_MAX_FACE_SIDES];
    int32_t count;
} outline;

bool ml_mesh_has_area(const ml_mesh *mesh, int32_t a, int32_t b, int32_t c) {
    ml_mesh_point p = mesh->vertices[a].at, q = mesh->vertices[b].at, r = mesh->vertices[c].at;
    double rim = ml_point_distance(p, q) + ml_point_distance(q, r) + ml_point_distance(r, p);
    return ml_point_side(p, q, r) > rim * mesh->epsilon;
}

static int32_t vertex_at(const outline *face, int32_t index) {
    return face->vertices[(index + face->count) % face->count];
}

static ml_mesh_point point_at(const outline *face, int32_t index) {
    return face->mesh->vertices[vertex_at(face, index)].at;
}

static double twice_area(const outline *face) {
    double sum = 0;
    for (int32_t i = 2; i < face->count; i++)
        sum += ml_point_side(point_at(face, 0), point_at(face, i - 1), point_at(face, i));
    return sum;
}

static void reverse(outline *face) {
    for (int32_t i = 0, j = face->count - 1; i < j; i++, j--) {
        int32_t vertex = face->vertices[i];
        face->vertices[i] = face->vertices[j];
        face->vertices[j] = vertex;
    }
}

/* Whether c and d lie on opposite sides of the line ab, by more than rounding. */
static bool straddles(ml_mesh_point a, ml_mesh_point b, ml_mesh_point c, ml_mesh_point d,
                      double epsilon) {
    double one = ml_point_side(a, b, c), other = ml_point_side(a, b, d);
    return one * other < 0 && ML_MIN(fabs(one), fabs(other)) > epsilon * ml_point_distance(a, b);
}

static bool crosses_itself(const outline *face) {
    double epsilon = face->mesh->epsilon;
    for (int32_t i = 2; i < face->count; i++) {
        ml_mesh_point a = point_at(face, i), b = point_at(face, i + 1);
        ml_mesh_point c = point_at(face, 0);
        for (int32_t j = 1; j < i; j++) {
            ml_mesh_point d = face->mesh->vertices[face->vertices[j]].at;
            if (straddles(a, b, c, d, epsilon) && straddles(c, d, a, b, epsilon)) return true;
            c = d;
        }
    }
    return false;
}

static bool is_ear(const outline *face, int32_t tip) {
    int32_t a = vertex_at(face, tip - 1), b = vertex_at(face, tip), c = vertex_at(face, tip + 1);
    if (!ml_mesh_has_area(face->mesh, a, b, c)) return false;
    const ml_mesh_vertex *all = face->mesh->vertices;
    double slack = face->mesh->epsilon * ml_point_distance(all[a].at, all[c].at);
    for (int32_t i = 0; i < face->count; i++) {
        int32_t other = face->vertices[i];
        if (other != a && other != b && other != c &&
            ml_point_side(all[c].at, all[a].at, all[other].at) >= -slack &&
            ml_point_side(all[a].at, all[b].at, all[other].at) >= 0 &&
            ml_point_side(all[b].at, all[c].at, all[other].at) >= 0)
            return false;
    }
    return true;
}

bool ml_face_triangulate(const ml_mesh *mesh, const int32_t *vertices, int32_t sides,
                         ml_edge_list *edges) {
    outline face;
    face.mesh = mesh;
    face.count = 0;
    for (int32_t i = 0; i < sides; i++) /* welding may have made neighbours one */
        if (vertices[i] != vertices[(i + 1) % sides]) face.vertices[face.count++] = vertices[i];
    if (crosses_itself(&face)) return false;
    if (twice_area(&face) < 0) reverse(&face);
    for (int32_t tip = 0, misses = 0; face.count >= 3 && misses < face.count;) {
        if (is_ear(&face, tip)) {
            ml_edges_add_triangle(edges, vertex_at(&face, tip - 1), vertex_at(&face, tip),
                                  vertex_at(&face, tip + 1));
            memmove(&face.vertices[tip], &face.vertices[tip + 1],
                    (size_t)(--face.count - tip) * sizeof(int32_t));
            misses = 0;
        } else {
            misses++;
        }
        tip = (tip + 1) % face.count;
    }
    return true;
}
