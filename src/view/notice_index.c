#include "view/notice_index.h"

#include "view/viewer_state.h"

/* About a screen, so that a camera is over few cells and a cell is under few cameras. */
enum { CELL_SIZE = 64, MAX_CAMERA_CELLS = 100 };

void ml_notice_index_reset(ml_notice_index *index, const ml_scene *scene) {
    index->scene = scene;
    index->epoch = scene->notice_epoch;
    index->lattice = ml_lattice_over(scene->main.bounds, CELL_SIZE);
    index->nodes.count = index->marks.count = index->search = index->wide = 0;
    ml_idmap_clear(&index->by_id);
    size_t cells = (size_t)index->lattice.columns * (size_t)index->lattice.rows;
    ML_RESERVE(index->by_cell, cells);
    memset(index->by_cell.items, 0, cells * sizeof(uint32_t));
}

bool ml_notice_index_current(const ml_notice_index *index) {
    return index->scene && index->epoch == index->scene->notice_epoch;
}

/* Returns the chain's new first node. */
static uint32_t prepend(ml_notice_index *index, uint32_t chain, uint32_t number) {
    ML_PUSH(index->nodes, (ml_notice_node){number, chain});
    return (uint32_t)index->nodes.count;
}

static void add_by_id(ml_notice_index *index, ml_id id, uint32_t number) {
    if (!id) return;
    uint64_t *chain = ml_idmap_put(&index->by_id, id);
    *chain = prepend(index, (uint32_t)*chain, number);
}

void ml_notice_index_add(ml_notice_index *index, ml_viewer *viewer, uint32_t number) {
    while (index->marks.count <= number) ML_PUSH(index->marks, 0);
    ml_viewer_read_relations(viewer);
    add_by_id(index, viewer->player, number);
    add_by_id(index, viewer->team, number);
    for (size_t i = 0; i < viewer->follows.capacity; i++)
        add_by_id(index, viewer->follows.slots[i].key, number);
    add_by_id(index, viewer->camera.asked.instance, number);
    /* A new policy may grant the camera more, at the viewer's next update. */
    bool regrants = viewer->camera.asked.on && viewer->policy_epoch != index->scene->policy_epoch;
    if (!(viewer->camera.entities || regrants) || viewer->camera.asked.instance) return;
    ml_cell_range cells = ml_lattice_cover(
        &index->lattice, ml_box_grow(viewer->camera.quad.box, viewer->camera.margin));
    if (regrants || (cells.x1 - cells.x0 + 1) * (cells.y1 - cells.y0 + 1) > MAX_CAMERA_CELLS) {
        index->wide = prepend(index, index->wide, number);
        return;
    }
    for (int32_t y = cells.y0; y <= cells.y1; y++)
        for (int32_t x = cells.x0; x <= cells.x1; x++) {
            uint32_t *chain = &index->by_cell.items[y * index->lattice.columns + x];
            *chain = prepend(index, *chain, number);
        }
}

static void take_chain(ml_notice_index *index, uint32_t chain) {
    for (; chain; chain = index->nodes.items[chain - 1].next) {
        uint32_t number = index->nodes.items[chain - 1].viewer;
        if (index->marks.items[number] != index->search) ML_PUSH(index->found, number);
        index->marks.items[number] = index->search;
    }
}

static void take_by_id(ml_notice_index *index, ml_id id) {
    const uint64_t *chain = id ? ml_idmap_find(&index->by_id, id) : NULL;
    if (chain) take_chain(index, (uint32_t)*chain);
}

void ml_notice_index_find(ml_notice_index *index, ml_id id) {
    const ml_scene *scene = index->scene;
    uint32_t slot = ml_scene_slot(scene, id);
    const ml_object *object = &scene->objects.items[slot];
    index->found.count = 0;
    index->search++;
    take_by_id(index, id);
    take_by_id(index, object->owner);
    if (ml_object_is_instance(object))
        for (size_t i = 0; i < object->instance->sides.capacity; i++)
            take_by_id(index, object->instance->sides.slots[i].key);
    if (object->instance) take_by_id(index, object->instance->instance);
    if (!object->on_map || object->instance) return;
    take_chain(index, index->wide);
    take_chain(index, index->by_cell.items[ml_lattice_cell(&index->lattice, object->at)]);
}

void ml_notice_index_free(ml_notice_index *index) {
    free(index->nodes.items);
    free(index->by_cell.items);
    free(index->marks.items);
    free(index->found.items);
    ml_idmap_free(&index->by_id);
}
