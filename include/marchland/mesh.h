/* A navigation mesh: the walkable ground, as triangles. Positions are (x, y) on the ground plane;
 * in a file whose y is up, they are its (x, z). Its unit of terrain is the face: a polygon as the
 * designer drew it, or an off-mesh link. Any number of threads may read a mesh while nothing
 * changes it. */
#ifndef ML_MESH_H
#define ML_MESH_H
#include <stddef.h>
#include <stdint.h>

#include "marchland/grid.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ML_MESH_MAX_BYTES = 64 << 20,
    ML_MESH_MAX_VERTICES = 2000000,
    ML_MESH_MAX_TRIANGLES = 1000000,
    ML_MESH_MAX_FACE_SIDES = 256,
    ML_MESH_MAX_COORDINATE = 100000000, /* in either direction */
    ML_MESH_MAX_LINKS = 65536,
    ML_MESH_NONE = -1,  /* no triangle, edge, face or island */
    ML_MESH_GROUND = 1, /* the terrain of every face at first: "ground", at a cost of 1 */
};

typedef struct {
    double x, y;
} ml_mesh_point;

typedef struct {
    ml_mesh_point at;
    double height; /* tells floors apart; distances ignore it */
} ml_mesh_vertex;

/** Triangle t owns edges 3t to 3t + 2. They run from +x towards +y, with the triangle on the left,
 *  and each ends where the next begins. */
typedef struct {
    int32_t vertex; /* where it begins */
    int32_t twin;   /* the same edge in the triangle beyond, or ML_MESH_NONE for a wall */
} ml_mesh_edge;

/** An off-mesh link: a jump, a ladder or a ferry, taken in a straight line whatever lies below. */
typedef struct {
    ml_mesh_point ends[2];
    int32_t triangles[2]; /* that hold the ends */
    bool two_way;         /* or else it leads only from the first end to the second */
} ml_mesh_link;

/** What a file calls some faces: an OBJ's material, or "area_3" for Unity's or Detour's area 3. It
 *  means nothing until ml_map_define_terrain makes a terrain of it. */
typedef struct {
    char name[64];
} ml_mesh_material;

typedef struct ml_quadtree ml_quadtree;

typedef struct {
    ml_mesh_vertex *vertices;
    ml_mesh_edge *edges;
    int32_t *islands; /* of each triangle; numbered from 0, the largest first */
    int32_t vertex_count, triangle_count, island_count;
    ml_mesh_point min, max;
    double area;
    double epsilon; /* a point this near a triangle is on it */
    ml_quadtree *quadtree;
    struct {
        const char *format; /* "unity", "obj", "polyanya", "detour" or "arrays" */
        int32_t vertices, faces;
        int32_t welded;                /* vertices merged into another */
        int32_t t_junctions;           /* vertices found on another face's edge, and joined to it */
        int32_t pieces, welded_pieces; /* of faces that share edges, before welding and after */
        int32_t loose_links;           /* left out, since an end is not on the mesh */
    } source;

    /* Faces are numbered as in the file, and the links are the last `link_count` of them. */
    int32_t *faces;             /* of each triangle */
    ml_mesh_point *face_points; /* see ml_mesh_face_point; NaN where there is none */
    uint8_t *areas;             /* of each face: an index into `terrains` */
    int32_t *materials;         /* of each face: an index into `material_names`, or ML_MESH_NONE */
    ml_mesh_material *material_names;
    ml_mesh_link *links;
    int32_t face_count, material_count, link_count;
    ml_terrain terrains[ML_MAX_TERRAINS]; /* a cost is of one unit of distance */
    int terrain_count;
} ml_mesh;

/** A 0 asks for the default, and so does a NULL in place of the whole. */
typedef struct {
    double weld; /* vertices this near on the ground are one; about 0.001, by the mesh's size */
    double step; /* unless their heights differ by more than this; 0.5 */
} ml_mesh_options;

/** Faces may wind either way, and need not be convex or share their vertices. */
typedef struct {
    const ml_mesh_vertex *vertices;
    const int32_t *indices; /* the vertices of each face in turn, from 0 */
    const int32_t *sides;   /* how many each face has; NULL if all are triangles */
    int32_t vertex_count, face_count;
} ml_mesh_faces;

ml_mesh *ml_mesh_new(const ml_mesh_faces *faces, const ml_mesh_options *options, ml_error *error);
/** Whether the bytes look like Unity-style JSON, OBJ, a Polyanya mesh or a Detour tile set, sound
 *  or not. */
bool ml_mesh_recognise(const void *bytes, size_t size);
/** Reads any of those formats. */
ml_mesh *ml_mesh_parse(const void *bytes, size_t size, const ml_mesh_options *options,
                       ml_error *error);
void ml_mesh_free(ml_mesh *mesh);
/** Adds a link, as a face of plain ground. Each end moves to the nearest point of the mesh within
 *  `radius` on the ground. Its height chooses among floors, unless it is NaN. Call it before the
 *  mesh is in a map or has a router. */
bool ml_mesh_add_link(ml_mesh *mesh, const ml_mesh_vertex ends[2], double radius, bool two_way,
                      ml_error *error);

/** The triangle under a point, or ML_MESH_NONE. Where floors overlap, it is on the largest island
 *  there, and the lowest floor of that. */
int32_t ml_mesh_locate(const ml_mesh *mesh, ml_mesh_point point);
/** Writes the point of `island` (ML_MESH_NONE for any) that is nearest to `point`, and returns its
 *  triangle; or ML_MESH_NONE if there is none within `radius`, which may be INFINITY. */
int32_t ml_mesh_nearest(const ml_mesh *mesh, ml_mesh_point point, double radius, int32_t island,
                        ml_mesh_point *nearest);
static inline int32_t ml_mesh_link_face(const ml_mesh *mesh, int32_t link) {
    return mesh->face_count - mesh->link_count + link;
}
/** An index into `material_names`, or ML_MESH_NONE. */
int32_t ml_mesh_find_material(const ml_mesh *mesh, const char *name);
/** The face under a point, or else the nearest within `snap`, or else ML_MESH_NONE. */
int32_t ml_mesh_face_at(const ml_mesh *mesh, ml_mesh_point point, double snap);
/** Writes the middle of a face, which is on it even if it is concave, or a link's first end. False
 * for a face with no area. */
bool ml_mesh_face_point(const ml_mesh *mesh, int32_t face, ml_mesh_point *point);
/** The height of a triangle's plane above a point. */
double ml_mesh_height(const ml_mesh *mesh, int32_t triangle, ml_mesh_point point);

#ifdef __cplusplus
}
#endif
#endif
