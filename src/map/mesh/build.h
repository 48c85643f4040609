/* The steps from a file's faces to a mesh. */
#ifndef ML_MAP_MESH_BUILD_H
#define ML_MAP_MESH_BUILD_H
#include "base/buffer.h"
#include "base/idmap.h"
#include "map/mesh/geometry.h"

typedef struct {
    double low, high;
} ml_height_range;

typedef struct {
    ml_mesh_vertex ends[2];
    double radius; /* on the ground, within which an end finds the mesh */
    double climb;  /* and the same above or below a face's range of heights */
    int32_t material;
    bool two_way, disabled;
} ml_raw_link;

/** Faces as a file gives them (a polygon soup). All zeros is empty. */
typedef struct {
    ML_VEC(ml_mesh_vertex) vertices;
    ML_VEC(int32_t) indices, sides;
    bool joined;    /* the file says which faces meet, so nothing is welded */
    ml_idmap walls; /* the edges that it says cannot be crossed, by ml_edge_key both ways */
    ML_VEC(int32_t) materials; /* of the first faces, or of all; the rest have none */
    ML_VEC(ml_mesh_material) material_names;
    ml_idmap material_numbers; /* by the hash of a name: its index, plus 1 */
    ML_VEC(int32_t) disabled;  /* the faces that the file says are not to be walked */
    ML_VEC(ml_raw_link) links;
    ML_VEC(ml_height_range) heights; /* of each face, if there may be links */
    ml_mesh_options options;         /* the caller's; a reader may replace a 0 */
} ml_raw_mesh;

typedef ML_VEC(ml_mesh_edge) ml_edge_list;

static inline uint64_t ml_edge_key(int32_t from_vertex, int32_t to_vertex) {
    return (uint64_t)(from_vertex + 1) << 32 | (uint32_t)to_vertex;
}
static inline uint64_t ml_edge_key_of(const ml_mesh_edge *edges, int32_t edge) {
    return ml_edge_key(edges[edge].vertex, edges[ml_edge_next(edge)].vertex);
}
static inline void ml_edges_add_triangle(ml_edge_list *edges, int32_t a, int32_t b, int32_t c) {
    ML_PUSH(*edges, (ml_mesh_edge){a, ML_MESH_NONE});
    ML_PUSH(*edges, (ml_mesh_edge){b, ML_MESH_NONE});
    ML_PUSH(*edges, (ml_mesh_edge){c, ML_MESH_NONE});
}

void ml_raw_mesh_free(ml_raw_mesh *raw);
/** Checks the faces and builds a mesh. It welds `raw` in place. */
ml_mesh *ml_raw_mesh_build(ml_raw_mesh *raw, ml_error *error);

/** The number of a material, added if new. ML_MESH_NONE for a name that no terrain could have. */
int32_t ml_raw_mesh_material(ml_raw_mesh *raw, ml_slice name);
/** The same for one of Unity's or Detour's numbered areas. */
int32_t ml_raw_mesh_area(ml_raw_mesh *raw, int area);
/** Gives the mesh its faces, all of plain ground, and their materials. */
void ml_mesh_set_faces(ml_mesh *mesh, const ml_raw_mesh *raw);
/** Works out `face_points` from the triangles and the links. */
void ml_mesh_index_faces(ml_mesh *mesh);
/** Adds those whose ends are both on the mesh, and counts the rest. */
void ml_mesh_add_raw_links(ml_mesh *mesh, const ml_raw_mesh *raw);

/** For options whose zeros have been replaced. */
bool ml_mesh_check_options(const ml_mesh_options *options, ml_error *error);
/** Merges vertices that are within the options' distances, and renumbers the faces. */
void ml_raw_mesh_weld(ml_raw_mesh *raw, const ml_mesh_options *options);

/** Whether the vertices turn left, and enclose enough that rounding cannot say otherwise. */
bool ml_mesh_has_area(const ml_mesh *mesh, int32_t a, int32_t b, int32_t c);
/** Appends a face's triangles, if it has any area. False if its outline crosses itself. */
bool ml_face_triangulate(const ml_mesh *mesh, const int32_t *face, int32_t sides,
                         ml_edge_list *edges);

/** Splits each triangle that has another's vertex on an open edge. The mesh's twins and quadtree
 *  must be current, and are stale afterwards if `source.t_junctions` is not 0. */
bool ml_mesh_split_junctions(ml_mesh *mesh, const ml_idmap *walls, const ml_mesh_options *options,
                             ml_error *error);

/** How many groups the faces make, joined by the edges whose vertices they share. */
int32_t ml_raw_mesh_count_pieces(const ml_raw_mesh *raw);
/** Sets the islands and the area. */
void ml_mesh_find_islands(ml_mesh *mesh);
#endif
