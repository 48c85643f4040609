/* Finds out whether the goal can be reached, by a flood of pieces that makes for it greedily. That
 * is far cheaper than the search for a route, which could only fail by trying everything. */
#include "path/mesh/searcher.h"

static void add(ml_mesh_searcher *self, int32_t piece) {
    ml_interval_search *search = &self->interval;
    if (self->pieces.list.items[piece].flooded) return;
    self->pieces.list.items[piece].flooded = true;
    double gap =
        ml_point_distance(ml_piece_nearest(&self->pieces, piece, self->to.at), self->to.at);
    ml_heap_push_real(&self->open, gap, piece);
    if (gap >= search->gap) return;
    search->gap = gap;
    search->goal = piece;
}

static ml_mesh_stage settle_for_nearest(ml_mesh_searcher *self) {
    if (!self->nearest) {
        ml_mesh_track_clear(&self->route);
        return (ml_mesh_stage){NULL};
    }
    int32_t piece = self->interval.goal;
    ml_mesh_point nearest = ml_piece_nearest(&self->pieces, piece, self->to.at);
    self->partial = true;
    self->to.triangle = self->pieces.list.items[piece].triangle;
    self->to.at = ml_piece_off_rim(&self->pieces, piece, nearest);
    return (ml_mesh_stage){ml_mesh_begin_intervals};
}

static ml_mesh_stage flood(ml_mesh_searcher *self) {
    ml_pieces *pieces = &self->pieces;
    int32_t goal = self->sight;
    while (goal == ML_MESH_NONE || !pieces->list.items[goal].flooded) {
        if (!self->open.count) return settle_for_nearest(self);
        if (self->budget <= 0) return (ml_mesh_stage){flood};
        ml_slots portals = ml_pieces_portals(pieces, ml_heap_pop_item(&self->open));
        for (int32_t i = portals.first; i < portals.first + portals.count; i++)
            add(self, pieces->portals.items[i].to);
        ml_mesh_charge_pieces(self);
    }
    self->interval.goal = goal;
    return (ml_mesh_stage){ml_mesh_begin_intervals};
}

ml_mesh_stage ml_mesh_begin_flood(ml_mesh_searcher *searcher) {
    ml_pieces *pieces = &searcher->pieces;
    int32_t start = ml_pieces_find(pieces, searcher->from.triangle, searcher->from.at, INFINITY);
    searcher->sight =
        searcher->to.triangle == ML_MESH_NONE
            ? ML_MESH_NONE
            : ml_pieces_find(pieces, searcher->to.triangle, searcher->to.at, INFINITY);
    searcher->open.count = 0;
    searcher->interval.gap = searcher->interval.max_cost = INFINITY;
    ml_mesh_charge_pieces(searcher);
    if (start != ML_MESH_NONE) {
        add(searcher, start);
        return (ml_mesh_stage){flood};
    }
    ml_mesh_track_clear(&searcher->route); /* it stands in a gap too thin to be a piece */
    return (ml_mesh_stage){NULL};
}
