/* Following a goal that moves. The old route is kept up to where it first comes near the new goal,
 * and only the rest is searched. */
#include "path/search/searcher.h"

enum { NEAR_STEPS = 12, MAX_DOUBLINGS = 10, TILES_PER_WORK = 16 };

/* Mending only the end would leave the route to follow the goal's whole trail. So half of all goal
 * tiles look twice as far back, a quarter four times as far, and so on. */
static int32_t mending_radius(const ml_searcher *searcher, ml_point old_goal) {
    uint64_t bits = ml_hash_pair((uint64_t)searcher->to.q, (uint64_t)searcher->to.r);
    int doublings = __builtin_ctzll(bits | UINT64_C(1) << MAX_DOUBLINGS);
    return (NEAR_STEPS << doublings) + 2 * ml_board_steps(searcher->board, old_goal, searcher->to);
}

static bool may_step(const ml_mover *mover, ml_point from, ml_point to) {
    if (ml_board_steps(mover->board, from, to) != 1 || !ml_mover_enters(mover, to)) return false;
    return mover->board->shape != ML_SHAPE_SQUARE8 ||
           (ml_mover_enters(mover, (ml_point){from.q, to.r}) &&
            ml_mover_enters(mover, (ml_point){to.q, from.r}));
}

void ml_chase_begin(ml_searcher *searcher, const ml_tile *previous, int32_t count) {
    const ml_board *board = searcher->board;
    if (!ml_grid_contains(board->grid, previous[count - 1])) return;
    int32_t radius = mending_radius(searcher, ml_board_point(board, previous[count - 1])), next = 0;
    ml_point at = searcher->from;
    ml_tile start = ml_board_tile(board, at);
    while (next < count && (previous[next].x != start.x || previous[next].y != start.y)) next++;
    while (ml_board_steps(board, at, searcher->to) > radius) {
        bool goes_on = ++next < count && ml_grid_contains(board->grid, previous[next]);
        ml_point onward = goes_on ? ml_board_point(board, previous[next]) : at;
        if (!may_step(&searcher->mover, at, onward)) {
            searcher->kept.count = 0;
            return;
        }
        ML_PUSH(searcher->kept, at);
        at = onward;
    }
    searcher->work += (int64_t)searcher->kept.count / TILES_PER_WORK;
    searcher->from = at;
}

/* If the new end doubles back over the kept part, the two are joined where they first meet. */
void ml_chase_finish(ml_searcher *searcher) {
    ml_points *route = &searcher->route, *kept = &searcher->kept;
    ml_idmap_clear(&searcher->joints);
    for (size_t i = 0; i < route->count; i++)
        *ml_idmap_put(&searcher->joints,
                      (uint64_t)ml_board_index(searcher->board, route->items[i])) = i;
    for (size_t i = 0; i < kept->count; i++) {
        uint64_t index = (uint64_t)ml_board_index(searcher->board, kept->items[i]);
        const uint64_t *joint = ml_idmap_find(&searcher->joints, index);
        if (!joint) continue;
        route->count = *joint + 1;
        kept->count = i;
    }
    while (kept->count) ML_PUSH(*route, kept->items[--kept->count]);
    searcher->price = -1;
}
