#include "path/mesh/router.h"

#include <string.h>

#include "base/error.h"
#include "map/mesh/quadtree.h"

static void summarise(ml_mesh_router *router) {
    double least = INFINITY, most = 0;
    bool blocked = false;
    for (int i = 0; i < router->mesh->terrain_count; i++) {
        if (!router->face_counts[i]) continue;
        blocked |= router->costs[i] == 0;
        if (router->costs[i] > 0) least = ML_MIN(least, router->costs[i]);
        most = ML_MAX(most, router->costs[i]);
    }
    router->cheapest = least;
    router->plain = !blocked && least == most && !router->closed.count &&
                    !router->blockers_by_triangle.count && !router->mesh->link_count;
}

static ml_mesh_tables *tables_for(const ml_mesh *mesh, const ml_mesh_router_options *options) {
    bool wants_index = options->algo == ML_ALGO_AUTO || options->algo == ML_ALGO_EXACT;
    ml_mesh_tables *tables = options->share ? options->share->tables : NULL;
    if (!tables || tables->mesh != mesh || tables->wants_index != wants_index)
        return ml_mesh_tables_new(mesh, wants_index);
    atomic_fetch_add(&tables->users, 1);
    return tables;
}

ml_mesh_router *ml_mesh_router_new_with(const ml_mesh *mesh, const ml_mesh_router_options *options,
                                        ml_error *error) {
    if (options->algo == ML_ALGO_BIDIRECTIONAL || options->algo == ML_ALGO_JPS)
        return ML_FAIL_NULL(error, "%s cannot serve a navmesh; use auto, exact, fast or astar",
                            ml_algo_name(options->algo));
    for (int i = ML_TERRAIN_VOID + 1; options->costs && i < mesh->terrain_count; i++)
        if (!(options->costs[i] >= 0 && options->costs[i] <= ML_MAP_MAX_COST))
            return ML_FAIL_NULL(error, "the cost of \"%s\" must be from 0 to %.0f",
                                mesh->terrains[i].name, ML_MAP_MAX_COST);
    ml_mesh_router *router = ML_NEW(ml_mesh_router);
    router->mesh = mesh;
    router->tables = tables_for(mesh, options);
    router->areas = mesh->areas;
    memcpy(router->face_counts, router->tables->face_counts, sizeof router->face_counts);
    for (int i = ML_TERRAIN_VOID + 1; i < mesh->terrain_count; i++)
        router->costs[i] = options->costs ? options->costs[i] : mesh->terrains[i].cost;
    summarise(router);
    if (options->algo != ML_ALGO_EXACT || router->tables->indexed) return router;
    ml_fail(error,
            "exact cannot serve this navmesh: its %zu corners are too many to index; use auto",
            router->tables->corner_count);
    ml_mesh_router_free(router);
    return NULL;
}

ml_mesh_router *ml_mesh_router_new(const ml_mesh *mesh, ml_algo algo, ml_error *error) {
    return ml_mesh_router_new_with(mesh, &(ml_mesh_router_options){.algo = algo}, error);
}

static void free_list(ml_mesh_blockers *list) {
    free(list->items);
    free(list);
}

void ml_mesh_router_free(ml_mesh_router *router) {
    if (!router) return;
    const ml_idmap *lists = &router->blockers_by_triangle;
    for (size_t i = 0; i < lists->capacity; i++)
        if (lists->slots[i].key) free_list(ml_idmap_pointer(lists, lists->slots[i].key));
    for (size_t i = 0; i < router->blockers.capacity; i++)
        if (router->blockers.slots[i].key)
            free(ml_idmap_pointer(&router->blockers, router->blockers.slots[i].key));
    ml_idmap_free(&router->blockers_by_triangle);
    ml_idmap_free(&router->blockers);
    ml_idmap_free(&router->closed);
    ml_idmap_free(&router->allies);
    if (router->areas != router->mesh->areas) free(router->areas);
    free(router->changes.items);
    ml_mesh_tables_release(router->tables);
    free(router);
}

static bool has_face(const ml_mesh_router *router, int32_t face) {
    return face >= 0 && face < router->mesh->face_count;
}

void ml_mesh_router_block(ml_mesh_router *router, uint64_t id, ml_mesh_blocker blocker) {
    if (id && blocker.radius > 0 && blocker.radius <= ML_MESH_MAX_COORDINATE &&
        ml_point_in_range(blocker.centre))
        ML_PUSH(router->changes, (ml_mesh_change){ML_MESH_BLOCK, true, id, .blocker = blocker});
}

void ml_mesh_router_unblock(ml_mesh_router *router, uint64_t id) {
    if (id) ML_PUSH(router->changes, (ml_mesh_change){.what = ML_MESH_BLOCK, .key = id});
}

void ml_mesh_router_close(ml_mesh_router *router, int32_t face, bool closed, ml_team team) {
    if (has_face(router, face))
        ML_PUSH(router->changes,
                (ml_mesh_change){ML_MESH_CLOSE, closed, (uint64_t)face, .value = team});
}

void ml_mesh_router_set_passage(ml_mesh_router *router, const ml_map_object *passage, bool closed,
                                ml_team team) {
    for (const ml_span *span = passage->spans; span < passage->spans + passage->span_count; span++)
        for (int32_t i = 0; i < span->length; i++)
            ml_mesh_router_close(router, span->x + i, closed, team);
}

void ml_mesh_router_allow(ml_mesh_router *router, ml_team mover, ml_team owner, bool allowed) {
    if (owner && owner != mover)
        ML_PUSH(router->changes,
                (ml_mesh_change){ML_MESH_ALLOW, allowed, .key = ml_mesh_ally_key(mover, owner)});
}

void ml_mesh_router_set_terrain(ml_mesh_router *router, int32_t face, uint8_t terrain) {
    if (has_face(router, face) && terrain != ML_TERRAIN_VOID &&
        terrain < router->mesh->terrain_count)
        ML_PUSH(router->changes,
                (ml_mesh_change){ML_MESH_SET_TERRAIN, true, (uint64_t)face, .value = terrain});
}

static int compare_blockers(const ml_mesh_blocker *a, const ml_mesh_blocker *b) {
    if (a->centre.x != b->centre.x) return a->centre.x < b->centre.x ? -1 : 1;
    if (a->centre.y != b->centre.y) return a->centre.y < b->centre.y ? -1 : 1;
    if (a->radius != b->radius) return a->radius < b->radius ? -1 : 1;
    return (a->team > b->team) - (a->team < b->team);
}

static void list_blocker(ml_idmap *lists, uint64_t key, const ml_mesh_blocker *blocker, bool add) {
    ml_mesh_blockers *list = ml_idmap_pointer(lists, key);
    if (!list) ml_idmap_set(lists, key, (uintptr_t)(list = ML_NEW(ml_mesh_blockers)));
    ML_RESERVE(*list, list->count + 1);
    ml_mesh_blocker *at = list->items, *end = at + list->count;
    while (at < end && compare_blockers(at, blocker) < 0) at++;
    if (add) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = *blocker;
        list->count++;
    } else if (--list->count) {
        memmove(at, at + 1, (size_t)(end - at - 1) * sizeof *at);
    } else {
        free_list(list);
        ml_idmap_remove(lists, key);
    }
}

typedef struct {
    ml_probe probe;
    ml_mesh_router *router;
    const ml_mesh_blocker *blocker;
    bool add;
    ml_idmap seen;
} lister;

static void list_if_near(ml_probe *probe, int32_t triangle) {
    lister *self = (lister *)probe;
    uint64_t key = (uint64_t)triangle + 1;
    if (ml_triangle_distance(self->router->mesh, triangle, probe->from) <= probe->radius &&
        !(*ml_idmap_put(&self->seen, key))++)
        list_blocker(&self->router->blockers_by_triangle, key, self->blocker, self->add);
}

static void list_everywhere(ml_mesh_router *router, const ml_mesh_blocker *blocker, bool add) {
    lister self = {
        {blocker->centre, blocker->centre, blocker->radius * ML_BLOCKER_REACH, list_if_near},
        router,
        blocker,
        .add = add};
    ml_quadtree_probe(router->mesh->quadtree, &self.probe);
    ml_idmap_free(&self.seen);
}

/* Each of these three returns whether it changed anything. */

static bool apply_blocker(ml_mesh_router *router, const ml_mesh_change *change) {
    ml_mesh_blocker *before = ml_idmap_pointer(&router->blockers, change->key);
    if (before ? change->on && !compare_blockers(before, &change->blocker) : !change->on)
        return false;
    if (before) list_everywhere(router, before, false);
    free(before);
    ml_idmap_remove(&router->blockers, change->key);
    if (!change->on) return true;
    *ml_idmap_put(&router->blockers, change->key) =
        (uintptr_t)ml_copy(&change->blocker, sizeof change->blocker);
    list_everywhere(router, &change->blocker, true);
    return true;
}

static bool apply_entry(ml_idmap *map, uint64_t key, const ml_mesh_change *change) {
    if (!change->on) return ml_idmap_remove(map, key);
    const uint64_t *before = ml_idmap_find(map, key);
    if (before && *before == change->value) return false;
    *ml_idmap_put(map, key) = change->value;
    return true;
}

static bool apply_terrain(ml_mesh_router *router, const ml_mesh_change *change) {
    if (router->areas[change->key] == change->value) return false;
    if (router->areas == router->mesh->areas)
        router->areas = ml_copy(router->areas, (size_t)router->mesh->face_count);
    router->face_counts[router->areas[change->key]]--;
    router->face_counts[change->value]++;
    router->areas[change->key] = (uint8_t)change->value;
    return true;
}

void ml_mesh_router_commit(ml_mesh_router *router) {
    if (!router->changes.count) return;
    bool changed = false, allies_changed = false;
    for (size_t i = 0; i < router->changes.count; i++) {
        const ml_mesh_change *change = &router->changes.items[i];
        switch (change->what) {
        case ML_MESH_BLOCK: changed |= apply_blocker(router, change); break;
        case ML_MESH_CLOSE: changed |= apply_entry(&router->closed, change->key + 1, change); break;
        case ML_MESH_ALLOW:
            allies_changed |= apply_entry(&router->allies, change->key, change);
            break;
        case ML_MESH_SET_TERRAIN: changed |= apply_terrain(router, change); break;
        }
    }
    router->changes.count = 0;
    router->version +=
        changed || (allies_changed && (router->blockers.count || router->closed.count));
    summarise(router);
}

uint8_t ml_mesh_router_terrain(const ml_mesh_router *router, int32_t face) {
    return has_face(router, face) ? router->areas[face] : ML_TERRAIN_VOID;
}

double ml_mesh_router_cost(const ml_mesh_router *router, int32_t face) {
    return router->costs[ml_mesh_router_terrain(router, face)];
}

bool ml_mesh_router_passable(const ml_mesh_router *router, ml_mesh_point point, ml_team team) {
    int32_t triangle = ml_mesh_locate(router->mesh, point);
    if (triangle == ML_MESH_NONE) return false;
    int32_t face = router->mesh->faces[triangle];
    ml_mesh_blockers near = ml_mesh_blockers_near(router, triangle);
    for (size_t i = 0; i < near.count; i++)
        if (!ml_mesh_passes(router, team, near.items[i].team) &&
            ml_blocker_depth(&near.items[i], point) >= 0)
            return false;
    return ml_mesh_router_cost(router, face) > 0 && !ml_mesh_gate_bars(router, face, team);
}
