#include "path/jumps.h"

#define INLINE static inline __attribute__((always_inline))
enum { STRIDE = ML_BLOCK_BITS - 1 }; /* the tiles that a scan reads at a time */

INLINE ml_coord point_on(int axis, int32_t line, int32_t position) {
    return axis == ML_ROWS ? (ml_coord){position, line} : (ml_coord){line, position};
}

/* Whether the agent passes the blocker on an open tile. The cell often shows that it cannot. */
static bool passes(const ml_scanner *scan, ml_coord point) {
    const ml_agent *agent = scan->agent;
    const ml_cell_grid *cells = scan->cells;
    if (cells->headers[ml_cells_home(cells, point)].owner_bits & agent->pass_bits)
        return ml_agent_enters(agent, point);
    return ml_agent_clears(agent, point);
}

INLINE bool is_open(const ml_scanner *scan, int32_t q, int32_t r) {
    const ml_bitmap *rows = &scan->lines[ML_ROWS];
    int32_t place = ml_bitmap_place(rows, r, q);
    return ml_bitmap_bit(rows->free, place) ||
           (scan->agent && ml_bitmap_bit(rows->blocked, place) && passes(scan, (ml_coord){q, r}));
}

/* Where a scan must stop, in a block of its own line between those of the lines beside it. */
INLINE uint64_t stops_in(const uint64_t open[3], int dir) {
    uint64_t a = open[0], b = open[2], ahead = ((UINT64_C(1) << STRIDE) - 1) << (dir > 0);
    uint64_t corners =
        dir > 0 ? (a & ~(a << 1)) | (b & ~(b << 1)) : (a & ~(a >> 1)) | (b & ~(b >> 1));
    return (~open[1] | corners) & ahead;
}

INLINE int first_bit(uint64_t bits, int dir) {
    return dir > 0 ? __builtin_ctzll(bits) : 63 - __builtin_clzll(bits);
}

/* Opens the blockers that the agent passes. Their owners are slow to find, so it asks about none
 * beyond the first stop. */
INLINE void open_blockers(const ml_scanner *scan, int axis, int32_t line, int32_t first, int dir,
                          uint64_t open[3]) {
    const ml_bitmap *bitmap = &scan->lines[axis];
    uint64_t blocked[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        blocked[i] = ml_bitmap_block(bitmap->blocked, ml_bitmap_place(bitmap, line + i - 1, first));
    for (uint64_t rest = blocked[0] | blocked[1] | blocked[2]; rest;) {
        int bit = first_bit(rest, dir);
        uint64_t here = UINT64_C(1) << bit;
        if (stops_in(open, dir) & (dir > 0 ? here - 1 : -here << 1)) return;
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            if (blocked[i] & here && passes(scan, point_on(axis, line + i - 1, first + bit)))
                open[i] |= here;
        rest ^= here;
    }
}

/* The distance along a line to the first jump point (where a wall beside the line ends), or,
 * negated, to the first wall ahead. */
INLINE int32_t scan_line(const ml_scanner *scan, int axis, int32_t line, int32_t position,
                         int dir) {
    const ml_bitmap *bitmap = &scan->lines[axis];
    for (int32_t gone = 0;; gone += STRIDE) {
        int32_t first = dir > 0 ? position + gone : position - gone - STRIDE;
        int32_t place = ml_bitmap_place(bitmap, line, first);
        uint64_t open[3] = {ml_bitmap_block(bitmap->free, place - bitmap->pitch),
                            ml_bitmap_block(bitmap->free, place),
                            ml_bitmap_block(bitmap->free, place + bitmap->pitch)};
        if (scan->agent) open_blockers(scan, axis, line, first, dir, open);
        uint64_t stops = stops_in(open, dir);
        if (!stops) continue;
        int bit = first_bit(stops, dir);
        int32_t distance = gone + (dir > 0 ? bit : STRIDE - bit);
        return open[1] >> bit & 1 ? distance : -distance;
    }
}

/* Notes a point if it is `found`, with no branch to mispredict. */
INLINE void note_jump(const ml_scanner *scan, ml_coord point, bool found) {
    ML_RESERVE(*scan->ends, scan->ends->count + 1);
    scan->ends->items[scan->ends->count] = point;
    scan->ends->count += found;
}

/* The steps of a straight jump. Not above 0 if it meets only a wall. */
INLINE int32_t measure(const ml_scanner *scan, ml_coord from, int axis, int dir) {
    ml_coord goal = scan->goal;
    int32_t line = axis == ML_ROWS ? from.r : from.q, position = axis == ML_ROWS ? from.q : from.r;
    int32_t distance = dir > 0 ? scan_line(scan, axis, line, position, 1)
                               : scan_line(scan, axis, line, position, -1);
    int32_t to_goal = ((axis == ML_ROWS ? goal.q : goal.r) - position) * dir;
    bool in_line = line == (axis == ML_ROWS ? goal.r : goal.q);
    return in_line && to_goal > 0 && to_goal <= abs(distance) ? to_goal : distance;
}

INLINE bool may_slant(const ml_scanner *scan, ml_coord at, ml_coord by) {
    return is_open(scan, at.q + by.q, at.r) && is_open(scan, at.q, at.r + by.r) &&
           is_open(scan, at.q + by.q, at.r + by.r);
}

/* It scans only the lines that have a lead, or the goal. */
static void jump_diagonally(ml_scanner *scan, ml_coord from, ml_coord by) {
    const ml_bitmap *rows = &scan->lines[ML_ROWS], *columns = &scan->lines[ML_COLUMNS];
    const uint8_t *free = rows->free, *along = rows->leads[by.q > 0],
                  *down = columns->leads[by.r > 0];
    int32_t in_rows = ml_bitmap_place(rows, from.r, from.q), row = by.r * rows->pitch;
    int32_t in_columns = ml_bitmap_place(columns, from.q, from.r), column = by.q * columns->pitch;
    ml_coord at = from, goal = scan->goal;
    for (;;) {
        in_rows += row + by.q;
        in_columns += column + by.r;
        bool clear = ml_bitmap_bit(free, in_rows - row) &
                     ((ml_bitmap_block(free, in_rows - (by.q > 0)) & 3) == 3);
        if (!clear && !(scan->agent && may_slant(scan, at, by))) break;
        at = ml_coord_add(at, by);
        if (!(ml_bitmap_bit(along, in_rows + by.q) | ml_bitmap_bit(down, in_columns + by.r)) &&
            at.q != goal.q && at.r != goal.r)
            continue;
        if (ml_coord_equal(at, goal)) {
            note_jump(scan, at, true);
            break;
        }
        if (ml_bitmap_bit(along, in_rows + by.q) || at.r == goal.r) {
            int32_t steps = measure(scan, at, ML_ROWS, by.q);
            note_jump(scan, (ml_coord){at.q + steps * by.q, at.r}, steps > 0);
        }
        if (ml_bitmap_bit(down, in_columns + by.r) || at.q == goal.q) {
            int32_t steps = measure(scan, at, ML_COLUMNS, by.r);
            note_jump(scan, (ml_coord){at.q, at.r + steps * by.r}, steps > 0);
        }
    }
    scan->work += abs(at.q - from.q) / 8;
}

static void jump_straight(const ml_scanner *scan, ml_coord from, ml_coord by) {
    int32_t steps =
        by.q ? measure(scan, from, ML_ROWS, by.q) : measure(scan, from, ML_COLUMNS, by.r);
    if (steps > 0) ML_PUSH(*scan->ends, (ml_coord){from.q + steps * by.q, from.r + steps * by.r});
}

void ml_jumps_from_start(ml_scanner *scan, ml_coord start) {
    static const ml_coord straight[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    static const ml_coord diagonal[] = {{-1, 1}, {1, -1}, {1, 1}, {-1, -1}};
    scan->ends->count = 0;
    for (int i = 0; i < 4; i++) jump_straight(scan, start, straight[i]);
    for (int i = 0; i < 4; i++) jump_diagonally(scan, start, diagonal[i]);
}

/* Straight on, and round the corner on each side where a wall has just ended. */
void ml_jumps_onward(ml_scanner *scan, ml_coord point, ml_coord heading) {
    ml_coord ahead = ml_coord_add(point, heading);
    bool goes_on = is_open(scan, ahead.q, ahead.r);
    scan->ends->count = 0;
    if (goes_on) jump_straight(scan, point, heading);
    for (int32_t hand = -1; hand <= 1; hand += 2) {
        ml_coord side = {heading.r * hand, heading.q * hand}, beside = ml_coord_add(point, side);
        if (is_open(scan, beside.q - heading.q, beside.r - heading.r) ||
            !is_open(scan, beside.q, beside.r))
            continue;
        jump_straight(scan, point, side);
        if (goes_on) jump_diagonally(scan, point, ml_coord_add(heading, side));
    }
}

/* Writes a line of points after `at`, and returns the last. Most are short, so it writes them by
 * fours, and up to three too many. */
INLINE ml_coord draw(ml_coord *out, ml_coord at, ml_coord by, int32_t steps) {
    ml_coord next = at;
    for (int32_t i = 0; i < steps; i += 4)
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) out[i + j] = next = ml_coord_add(next, by);
    return (ml_coord){at.q + steps * by.q, at.r + steps * by.r};
}

void ml_jumps_trace(const ml_coords *ends, ml_coords *route) {
    ML_PUSH(*route, ends->items[0]);
    for (size_t i = 1; i < ends->count; i++) {
        ml_coord at = ends->items[i - 1], to = ends->items[i];
        int32_t across = abs(to.q - at.q), down = abs(to.r - at.r);
        int32_t straight = abs(across - down), diagonal = ML_MIN(across, down);
        ML_RESERVE(*route, route->count + (size_t)(straight + diagonal + 3));
        ml_coord *out = &route->items[route->count];
        at = draw(out, at, ml_jump_heading(at, to), straight);
        draw(out + straight, at, (ml_coord){to.q > at.q ? 1 : -1, to.r > at.r ? 1 : -1}, diagonal);
        route->count += (size_t)(straight + diagonal);
    }
}
