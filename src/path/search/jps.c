/* Jump point search, scanning 55 tiles at a time. Only the ends of straight jumps become nodes: a
 * node is reached from its parent by some diagonal steps and then some straight ones. */
#include "path/search/searcher.h"

#define INLINE static inline __attribute__((always_inline))
enum { ROWS, COLUMNS, STRIDE = ML_BLOCK_BITS - 1, MAX_FOLLOWED = 16 };

typedef struct {
    ml_searcher *searcher;
    const ml_bitmap *lines;
    bool passes_blockers;
} scanner;

static uint64_t passable_blockers(const scanner *scan, int axis, int32_t line, int32_t first) {
    const ml_bitmap *bitmap = &scan->lines[axis];
    uint64_t passable = 0;
    uint64_t rest = ml_bitmap_block(&bitmap->blocked[(size_t)line * bitmap->pitch], first);
    for (; rest; rest &= rest - 1) {
        int32_t position = first + __builtin_ctzll(rest);
        ml_point point = axis == ROWS ? (ml_point){position, line} : (ml_point){line, position};
        if (ml_mover_enters(&scan->searcher->mover, point)) passable |= rest & -rest;
    }
    return passable;
}

INLINE uint64_t open_block(const scanner *scan, int axis, int32_t line, int32_t first) {
    const ml_bitmap *bitmap = &scan->lines[axis];
    uint64_t open = ml_bitmap_block(&bitmap->free[(size_t)line * bitmap->pitch], first);
    return scan->passes_blockers ? open | passable_blockers(scan, axis, line, first) : open;
}

INLINE bool is_open(const scanner *scan, int32_t q, int32_t r) {
    if (scan->passes_blockers) return ml_mover_enters(&scan->searcher->mover, (ml_point){q, r});
    return open_block(scan, ROWS, r, q) & 1;
}

/* How far it is along a line to the first tile where a wall beside it ends, or, negated, to the
 * first wall in the way. */
INLINE int32_t scan_line(const scanner *scan, int axis, int32_t line, int32_t position, int way) {
    const uint64_t ahead = ((UINT64_C(1) << STRIDE) - 1) << (way > 0);
    for (int32_t gone = 0;; gone += STRIDE) {
        int32_t first = way > 0 ? position + gone : position - gone - STRIDE;
        uint64_t walls = ~open_block(scan, axis, line, first);
        uint64_t a = open_block(scan, axis, line - 1, first),
                 b = open_block(scan, axis, line + 1, first);
        uint64_t corners =
            way > 0 ? (a & ~(a << 1)) | (b & ~(b << 1)) : (a & ~(a >> 1)) | (b & ~(b >> 1));
        uint64_t stops = (walls | corners) & ahead;
        if (!stops) continue;
        int bit = way > 0 ? __builtin_ctzll(stops) : 63 - __builtin_clzll(stops);
        int32_t distance = gone + (way > 0 ? bit : STRIDE - bit);
        return walls >> bit & 1 ? -distance : distance;
    }
}

static void note_jump(ml_searcher *searcher, ml_point point) {
    ml_guide_prefetch(&searcher->guide, point);
    ML_PUSH(searcher->legs, point);
}

INLINE void jump_straight(const scanner *scan, ml_point from, int axis, int way) {
    ml_point goal = scan->searcher->to;
    int32_t line = axis == ROWS ? from.r : from.q, position = axis == ROWS ? from.q : from.r;
    int32_t distance = way > 0 ? scan_line(scan, axis, line, position, 1)
                               : scan_line(scan, axis, line, position, -1);
    int32_t to_goal = ((axis == ROWS ? goal.q : goal.r) - position) * way;
    if (line == (axis == ROWS ? goal.r : goal.q) && to_goal > 0 && to_goal <= abs(distance))
        distance = to_goal;
    if (distance < 0) return;
    position += distance * way;
    note_jump(scan->searcher,
              axis == ROWS ? (ml_point){position, line} : (ml_point){line, position});
}

static void jump_diagonally(const scanner *scan, ml_point at, ml_point by) {
    int32_t steps = 0;
    while (is_open(scan, at.q + by.q, at.r) && is_open(scan, at.q, at.r + by.r) &&
           is_open(scan, at.q + by.q, at.r + by.r)) {
        at = ml_point_add(at, by);
        steps++;
        if (ml_point_equal(at, scan->searcher->to)) {
            note_jump(scan->searcher, at);
            break;
        }
        jump_straight(scan, at, ROWS, by.q);
        jump_straight(scan, at, COLUMNS, by.r);
    }
    scan->searcher->work += steps / 8;
}

static void jump(const scanner *scan, ml_point from, ml_point by) {
    if (by.q && by.r)
        jump_diagonally(scan, from, by);
    else if (by.q)
        jump_straight(scan, from, ROWS, by.q);
    else
        jump_straight(scan, from, COLUMNS, by.r);
}

static int32_t sign(int32_t value) { return (value > 0) - (value < 0); }

/* The last step of the way from one node to the next. */
static ml_point last_step(ml_point from, ml_point to) {
    int32_t q = to.q - from.q, r = to.r - from.r;
    return (ml_point){abs(q) >= abs(r) ? sign(q) : 0, abs(r) >= abs(q) ? sign(r) : 0};
}

/* Straight on, and round the corner on each side where a wall has just ended. */
static void jump_onward(const scanner *scan, ml_point at, ml_point heading) {
    jump(scan, at, heading);
    for (int32_t hand = -1; hand <= 1; hand += 2) {
        ml_point side = {heading.r * hand, heading.q * hand}, beside = ml_point_add(at, side);
        if (is_open(scan, beside.q - heading.q, beside.r - heading.r) ||
            !is_open(scan, beside.q, beside.r))
            continue;
        jump(scan, at, side);
        jump(scan, at, ml_point_add(heading, side));
    }
}

static void find_jumps(ml_searcher *searcher, ml_point point, uint32_t parent) {
    const ml_mover *mover = &searcher->mover;
    bool may_pass = mover->welcome_bits || mover->clearings[0].steps || mover->clearings[1].steps;
    scanner scan = {searcher, searcher->router->bitmaps->lines,
                    may_pass && mover->blockers->owners.count};
    searcher->legs.count = 0;
    if (parent != ML_NO_NODE)
        jump_onward(&scan, point,
                    last_step(ml_frontier_point(&searcher->frontiers[0], parent), point));
    else
        for (int i = 0; i < 8; i++) jump(&scan, point, searcher->board->steps[i]);
}

/* A node with one way on is followed at once, with no estimate, which disposes of corridors.
 * Returns the node that it leads to, or ML_NO_NODE if the open list is to choose. */
static uint32_t expand(ml_searcher *searcher, uint32_t node, ml_point point, bool may_follow) {
    ml_frontier *frontier = &searcher->frontiers[0];
    ml_node here = frontier->nodes.items[node];
    find_jumps(searcher, point, here.parent);
    searcher->work++;
    for (size_t i = 0; i < searcher->legs.count; i++) {
        ml_point to = searcher->legs.items[i];
        ml_ticks cost = here.cost + ml_board_beeline(searcher->board, point, to);
        uint32_t next = ml_frontier_improve(frontier, to, 0, node, cost);
        if (next == ML_NO_NODE) continue;
        if (may_follow && searcher->legs.count == 1 && !ml_point_equal(to, searcher->to)) {
            frontier->nodes.items[next].closed = true;
            return next;
        }
        ml_frontier_open(frontier, next, cost, ml_guide_bound(&searcher->guide, to));
    }
    return ML_NO_NODE;
}

static void trace(ml_searcher *searcher, uint32_t node) {
    ml_points *legs = &searcher->legs, *route = &searcher->route;
    legs->count = 0;
    ml_frontier_trace(&searcher->frontiers[0], node, legs);
    ML_PUSH(*route, legs->items[0]);
    for (size_t i = 1; i < legs->count; i++)
        for (ml_point at = legs->items[i - 1]; !ml_point_equal(at, legs->items[i]);) {
            at = ml_point_add(at, last_step(at, legs->items[i]));
            ML_PUSH(*route, at);
        }
}

static void begin(ml_searcher *searcher) {
    ml_searcher_aim(searcher, ML_BOUNDS_STRICT);
    ml_frontier_start(&searcher->frontiers[0], searcher->board, 1, searcher->from);
}

static ml_step step(ml_searcher *searcher) {
    ml_frontier *frontier = &searcher->frontiers[0];
    if (!ml_frontier_has_open(frontier)) return ML_STEP_FAILED;
    uint32_t node = ml_frontier_close_best(frontier);
    ml_point point = ml_frontier_point(frontier, node);
    if (ml_point_equal(point, searcher->to)) {
        trace(searcher, node);
        return ML_STEP_FOUND;
    }
    for (int followed = 0; node != ML_NO_NODE; followed++)
        node = expand(searcher, node, ml_frontier_point(frontier, node), followed < MAX_FOLLOWED);
    return ML_STEP_ON;
}

const ml_method ml_method_jps = {begin, step};
