#include "path/cell_components.h"

#include "base/union_find.h"

typedef struct {
    const ml_cell *cell;
    ml_matrix owner_ids;
    uint16_t row_runs[ML_CELL_SPOTS];     /* by spot: its run of one owner within a row */
    uint32_t component_of[ML_CELL_SPOTS]; /* by run */
    uint16_t label_of[ML_CELL_SPOTS];     /* by component */
    ML_VEC(uint32_t) contacts;            /* pairs of touching spots with different owners */
} labeller;

/* A diagonal step needs both tiles beside it, so it connects nothing that side steps do not. */
static void join_earlier(labeller *work, int spot, int other) {
    uint16_t owner = work->owner_ids.spots[other];
    if (owner == work->owner_ids.spots[spot])
        ml_union_join(work->component_of, work->row_runs[spot], work->row_runs[other]);
    else if (owner != ML_FAR)
        ML_PUSH(work->contacts, (uint32_t)(spot << 16 | other));
}

static uint32_t find_components(labeller *work, bool hex) {
    const uint16_t *owner_ids = work->owner_ids.spots;
    uint32_t row_runs = 0;
    for (int spot = 0; spot < ML_CELL_SPOTS; spot++) {
        if (owner_ids[spot] == ML_FAR) continue;
        int q = spot & 31, above = spot - ML_LANES;
        bool starts = !q || owner_ids[spot - 1] != owner_ids[spot];
        if (starts) {
            work->component_of[row_runs] = row_runs;
            row_runs++;
        }
        work->row_runs[spot] = (uint16_t)(row_runs - 1);
        if (starts && q) join_earlier(work, spot, spot - 1);
        if (above < 0) continue;
        if (starts || (!hex && owner_ids[above] != owner_ids[above - 1]))
            join_earlier(work, spot, above);
        if (hex && q < ML_CELL_PITCH && owner_ids[above + 1] != owner_ids[above])
            join_earlier(work, spot, above + 1);
    }
    return ml_union_number(work->component_of, row_runs);
}

static uint32_t component_at(const labeller *work, uint32_t spot) {
    return work->component_of[work->row_runs[spot]];
}

/* Free components are labelled first, then the owned ones that touch them, then the rest. */
static uint32_t label_components(labeller *work, uint32_t component_count, ml_matrix *labels) {
    uint16_t count = 0;
    const uint16_t *owner_ids = work->owner_ids.spots;
    memset(work->label_of, 0xff, component_count * sizeof *work->label_of);
    for (uint32_t spot = 0; spot < ML_CELL_SPOTS; spot++)
        if (!owner_ids[spot] && work->label_of[component_at(work, spot)] == ML_FAR)
            work->label_of[component_at(work, spot)] = count++;
    for (size_t i = 0; i < work->contacts.count; i++) {
        uint32_t a = work->contacts.items[i] >> 16, b = work->contacts.items[i] & 0xffff;
        if (owner_ids[a] && owner_ids[b]) continue;
        uint16_t *owned = &work->label_of[component_at(work, owner_ids[a] ? a : b)];
        *owned = ML_MIN(*owned, work->label_of[component_at(work, owner_ids[a] ? b : a)]);
    }
    for (uint32_t component = 0; component < component_count; component++)
        if (work->label_of[component] == ML_FAR) work->label_of[component] = count++;
    for (uint32_t spot = 0; spot < ML_CELL_SPOTS; spot++)
        labels->spots[spot] =
            owner_ids[spot] == ML_FAR ? ML_FAR : work->label_of[component_at(work, spot)];
    return count;
}

int ml_side_runs(const ml_matrix *owner_ids, int side, ml_side_run runs[ML_LANES]) {
    int count = 0;
    uint16_t before = ML_FAR;
    for (int first = 0, last = 0; first < ML_LANES; first = ++last) {
        uint16_t owner = owner_ids->spots[ml_side_spot(side, first)];
        while (last < ML_CELL_PITCH && owner_ids->spots[ml_side_spot(side, last + 1)] == owner)
            last++;
        uint16_t after =
            last < ML_CELL_PITCH ? owner_ids->spots[ml_side_spot(side, last + 1)] : ML_FAR;
        if (owner != ML_FAR && before && after) runs[count++] = (ml_side_run){first, last};
        before = owner;
    }
    return count;
}

static ml_component_link link_between(const labeller *work, const ml_matrix *labels, uint32_t a,
                                      uint32_t b) {
    uint16_t first = work->owner_ids.spots[a], second = work->owner_ids.spots[b];
    const ml_team *owners = work->cell->owners.items;
    ml_team one = first ? owners[first - 1] : 0, other = second ? owners[second - 1] : 0;
    return (ml_component_link){
        {ML_MIN(labels->spots[a], labels->spots[b]), ML_MAX(labels->spots[a], labels->spots[b])},
        {ML_MAX(one, other), ML_MIN(one, other)}};
}

static void list_ports(const labeller *work, const ml_matrix *labels,
                       ml_cell_components *components) {
    for (int side = 0; side < ML_SIDES; side++) {
        ml_side_run runs[ML_LANES];
        int count = ml_side_runs(&work->owner_ids, side, runs);
        for (int i = 0; i < count; i++) {
            uint32_t spot = (uint32_t)ml_side_spot(side, runs[i].first);
            ML_PUSH(components->links, link_between(work, labels, spot, spot));
        }
        components->ports[side + 1] = (uint8_t)components->links.count;
    }
}

/* Repeats come close together, and one that is missed does no harm. */
static bool recently_listed(const ml_cell_components *components, const ml_component_link *link) {
    size_t count = components->links.count, since = ML_MIN(count - components->ports[ML_SIDES], 32);
    for (size_t i = count - since; i < count; i++)
        if (memcmp(&components->links.items[i], link, sizeof *link) == 0) return true;
    return false;
}

static void list_links(const labeller *work, const ml_matrix *labels,
                       ml_cell_components *components) {
    for (size_t i = 0; i < work->contacts.count; i++) {
        uint32_t pair = work->contacts.items[i];
        ml_component_link link = link_between(work, labels, pair >> 16, pair & 0xffff);
        if (link.ends[0] != link.ends[1] && !recently_listed(components, &link))
            ML_PUSH(components->links, link);
    }
}

static bool same_components(const ml_cell_components *a, const ml_cell_components *b) {
    if (a->count != b->count || a->links.count != b->links.count) return false;
    if (memcmp(a->ports, b->ports, sizeof a->ports) != 0) return false;
    return !a->links.items || !b->links.items ||
           memcmp(a->links.items, b->links.items, a->links.count * sizeof(ml_component_link)) == 0;
}

bool ml_cell_components_find(ml_cell_components *components, ml_matrix *labels, const ml_cell *cell,
                             ml_shape shape) {
    labeller work = {.cell = cell};
    ml_cell_owner_ids(cell, &work.owner_ids);
    uint32_t component_count = find_components(&work, shape == ML_SHAPE_HEX);
    ml_cell_components found = {.count = label_components(&work, component_count, labels)};
    list_ports(&work, labels, &found);
    list_links(&work, labels, &found);
    bool differs = !same_components(components, &found);
    if (components->links.capacity) free(components->links.items);
    free(work.contacts.items);
    *components = found;
    return differs;
}
