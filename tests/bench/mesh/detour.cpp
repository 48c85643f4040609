#include <DetourCommon.h>
#include <DetourNavMeshBuilder.h>
#include <DetourNavMeshQuery.h>

#include <algorithm>
#include <cmath>
#include <vector>

extern "C" {
#include "detour.h"
}

enum { MAX_INDEX = 0x7fff, MAX_NODES = 0xffff, MAX_ROUTE = 4096 };

struct detour {
    dtNavMesh mesh;
    dtNavMeshQuery query;
    dtQueryFilter filter;
    dtPolyRef corridor[MAX_ROUTE];
    float turns[3 * MAX_ROUTE];
};

// Detour winds the other way, so its edge i is our edge 2 - i, reversed.
static std::vector<unsigned short> polygons_of(const ml_mesh *mesh) {
    std::vector<unsigned short> polygons;
    for (int first = 0; first < 3 * mesh->triangle_count; first += 3) {
        for (int i : {0, 2, 1}) polygons.push_back(mesh->edges[first + i].vertex);
        for (int i : {2, 1, 0}) {
            int twin = mesh->edges[first + i].twin;
            polygons.push_back(twin == ML_MESH_NONE ? 0xffff : twin / 3);
        }
    }
    return polygons;
}

static bool build_tile(const ml_mesh *mesh, unsigned char **data, int *size) {
    double cell = std::max(mesh->max.x - mesh->min.x, mesh->max.y - mesh->min.y) / 65000;
    std::vector<unsigned short> vertices, polygons = polygons_of(mesh);
    for (int i = 0; i < mesh->vertex_count; i++) {
        ml_mesh_point at = mesh->vertices[i].at;
        for (double offset : {at.x - mesh->min.x, 0.0, at.y - mesh->min.y})
            vertices.push_back(std::lround(offset / cell));
    }
    std::vector<unsigned short> flags(mesh->triangle_count, 1);
    std::vector<unsigned char> areas(mesh->triangle_count);
    dtNavMeshCreateParams tile = {};
    tile.verts = vertices.data();
    tile.vertCount = mesh->vertex_count;
    tile.polys = polygons.data();
    tile.polyFlags = flags.data();
    tile.polyAreas = areas.data();
    tile.polyCount = mesh->triangle_count;
    tile.nvp = 3;
    dtVset(tile.bmin, mesh->min.x, 0, mesh->min.y);
    dtVset(tile.bmax, mesh->max.x, 1, mesh->max.y);
    tile.cs = tile.ch = cell;
    tile.buildBvTree = true;
    return dtCreateNavMeshData(&tile, data, size);
}

detour *detour_new(const ml_mesh *mesh) {
    unsigned char *data;
    int size;
    if (mesh->triangle_count > MAX_INDEX || mesh->vertex_count > MAX_INDEX ||
        !build_tile(mesh, &data, &size))
        return nullptr;
    detour *peer = new detour;
    peer->mesh.init(data, size, DT_TILE_FREE_DATA);
    peer->query.init(&peer->mesh, MAX_NODES);
    return peer;
}

void detour_free(detour *peer) { delete peer; }

static dtPolyRef locate(detour *peer, ml_mesh_point point, float *at) {
    const float centre[] = {float(point.x), 0, float(point.y)}, reach[] = {0.05f, 1, 0.05f};
    dtPolyRef polygon = 0;
    peer->query.findNearestPoly(centre, reach, &peer->filter, &polygon, at);
    return polygon;
}

double detour_route(detour *peer, ml_mesh_point from, ml_mesh_point to) {
    float start[3], goal[3];
    dtPolyRef first = locate(peer, from, start), last = locate(peer, to, goal);
    int polygons = 0, turns = 0;
    peer->query.findPath(first, last, start, goal, &peer->filter, peer->corridor, &polygons,
                         MAX_ROUTE);
    if (!polygons || peer->corridor[polygons - 1] != last) return -1;
    peer->query.findStraightPath(start, goal, peer->corridor, polygons, peer->turns, nullptr,
                                 nullptr, &turns, MAX_ROUTE);
    double length = 0;
    for (int i = 1; i < turns; i++) length += dtVdist(&peer->turns[3 * i - 3], &peer->turns[3 * i]);
    return length;
}
