/* A stretch of a route that is as short as the straight line has two kinds of step, a diagonal and
 * a straight one, and costs the same with those in any order. */
#include "path/search/sidestep.h"

/* A stretch is given up after this many tries for each of its steps. */
enum { TRIES_PER_STEP = 3, TRIES_PER_WORK = 32 };

static bool passes_between(const ml_agent *agent, ml_coord from, ml_coord to) {
    return ml_agent_enters(agent, to) && ml_agent_enters(agent, (ml_coord){from.q, to.r}) &&
           ml_agent_enters(agent, (ml_coord){to.q, from.r});
}

static inline bool may_step(const ml_agent *agent, const ml_bitmap *rows, ml_coord from,
                            ml_coord to) {
    int32_t place = ml_bitmap_place(rows, to.r, to.q);
    bool clear = ml_bitmap_bit(rows->free, place) &
                 ml_bitmap_bit(rows->free, place + from.q - to.q) &
                 ml_bitmap_bit(rows->free, ml_bitmap_place(rows, from.r, to.q));
    return clear || passes_between(agent, from, to);
}

/* Moves one end of a stretch along the route, `by` 1 or -1, for as long as it stays so short. */
static ml_coord *stretch_end(const ml_graph *graph, const ml_coord *other, ml_coord *end,
                             const ml_coord *limit, int by) {
    for (ml_fixed cost = ml_graph_line_cost(graph, *other, *end); end != limit; end += by) {
        cost += graph->cheapest[end->q != end[by].q && end->r != end[by].r];
        if (cost != ml_graph_line_cost(graph, *other, end[by])) break;
    }
    return end;
}

/* A depth-first search from `first` down to `last`, with diagonal steps first. Once it has gone
 * back over a diagonal step, no earlier one onto that line can do better. */
static bool reorder(const ml_agent *agent, const ml_bitmap *rows, ml_coord *first, ml_coord *last,
                    int64_t *tries) {
    int32_t q = last->q - first->q, r = last->r - first->r;
    ml_coord diagonal = {q > 0 ? 1 : -1, r > 0 ? 1 : -1};
    ml_coord straight = abs(q) > abs(r) ? (ml_coord){diagonal.q, 0} : (ml_coord){0, diagonal.r};
    int32_t lines = ML_MIN(abs(q), abs(r)), line = 0, length = (int32_t)(first - last);
    /* By the diagonal steps taken: the straight ones that must come before the next. */
    ML_SCOPED int32_t *least = ml_alloc((size_t)lines + 1, sizeof *least);
    ml_coord *at = first;
    for (int64_t limit = *tries + TRIES_PER_STEP * length; at != last; ++*tries) {
        if (*tries > limit) return false;
        int32_t along = (int32_t)(first - at) - line;
        ml_coord slanted = ml_coord_add(*at, diagonal), ahead = ml_coord_add(*at, straight);
        if (line < lines && along >= least[line] && may_step(agent, rows, *at, slanted)) {
            *--at = slanted;
            line++;
        } else if (along < length - lines && may_step(agent, rows, *at, ahead)) {
            *--at = ahead;
        } else {
            if (!line) return false;
            least[--line] = along + 1;
            while (ml_coord_equal(ml_coord_add(at[1], straight), *at)) at++;
            at++;
        }
    }
    return true;
}

bool ml_sidestep(const ml_agent *agent, const ml_bitmap *rows, ml_coords *route, int64_t *work) {
    ml_coord *goal = route->items, *start = goal + route->count - 1;
    int64_t tries = 0;
    bool open = true;
    for (ml_coord *at = start; open && at != goal; tries++) {
        if (may_step(agent, rows, at[0], at[-1])) {
            at--;
            continue;
        }
        ml_coord *last = stretch_end(agent->graph, at, at - 1, goal, -1);
        open = reorder(agent, rows, stretch_end(agent->graph, last, at, start, 1), last, &tries);
        at = last;
    }
    *work += tries / TRIES_PER_WORK;
    return open;
}
