#include "marchland/path_tools.h"

static bool runs_straight(ml_layout layout, ml_tile before, ml_tile at, ml_tile after) {
    ml_axial a = ml_layout_to_axial(layout, before), b = ml_layout_to_axial(layout, at);
    ml_axial c = ml_layout_to_axial(layout, after);
    return b.q - a.q == c.q - b.q && b.r - a.r == c.r - b.r;
}

int32_t ml_path_waypoints(ml_layout layout, const ml_tile *tiles, int32_t count, ml_tile *out) {
    int32_t kept = 0;
    ml_tile before = {0, 0};
    for (int32_t i = 0; i < count; i++) {
        ml_tile at = tiles[i];
        if (!i || i == count - 1 || !runs_straight(layout, before, at, tiles[i + 1]))
            out[kept++] = at;
        before = at;
    }
    return kept;
}

int64_t ml_path_expand(ml_layout layout, const ml_tile *waypoints, int32_t count, ml_tile *out,
                       int64_t capacity) {
    int64_t total = count > 0;
    for (int32_t i = 1; i < count; i++)
        total += ml_layout_distance(layout, waypoints[i - 1], waypoints[i]);
    if (!total || total > capacity) return total;
    *out++ = waypoints[0];
    for (int32_t i = 1; i < count; i++) {
        int32_t steps = ml_layout_distance(layout, waypoints[i - 1], waypoints[i]);
        for (int32_t step = 1; step <= steps; step++)
            *out++ = ml_layout_line_tile(layout, waypoints[i - 1], waypoints[i], step);
    }
    return total;
}
