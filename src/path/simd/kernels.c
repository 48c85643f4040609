#include <string.h>

#if defined(ML_FOR_AVX512)
#include "path/simd/lanes_avx512.h"
#define KERNELS ml_kernels_avx512
#define SWEEPS ml_sweeps_avx2 /* wider registers would not shorten the wait for each row */
#elif defined(ML_FOR_AVX2)
#include "path/simd/lanes_avx2.h"
#define KERNELS ml_kernels_avx2
#define SWEEPS ml_sweeps_avx2
#else
#include "path/simd/lanes_portable.h"
#define KERNELS ml_kernels_portable
#define SWEEPS ml_sweeps_portable
#endif

LANE_OP lanes scaled(lanes a, uint32_t scale) {
    lanes product = fraction(a, (uint16_t)scale);
    for (uint32_t whole = scale >> 16; whole; whole >>= 1, a = add(a, a))
        if (whole & 1) product = add(product, a);
    return product;
}

static void multiply(ml_striped *costs, uint32_t factor) {
    for (int r = 0; r < ML_LANES; r++)
        store(&costs->rows[r], scaled(load(&costs->rows[r]), factor << 16));
}

LANE_OP lanes bound_within(const ml_alt_table *alt, const ml_alt_goal *target) {
    lanes own_costs = load(&alt->own_costs), bound = splat(0);
    for (int i = 0; i < ML_LANDMARKS; i++) {
        lanes distance = load(&alt->distances[i]);
        bound = max(bound, max(subtract(splat(target->ahead[i]), distance),
                               subtract(subtract(distance, own_costs), splat(target->behind[i]))));
    }
    return bound;
}

LANE_OP lanes bound_by_exits(const ml_alt_table *alt, const ml_room_exits *exits) {
    lanes own_costs = load(&alt->own_costs), bound = splat(ML_FAR);
    for (uint32_t rest = exits->exits; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        bound =
            min(bound, add(subtract(load(&alt->distances[i]), own_costs), splat(exits->onward[i])));
    }
    return bound;
}

LANE_OP lanes bound_in(const ml_alt_table *alt, const ml_alt_goal *target, ml_alt_scales scales,
                       int room) {
    lanes bound = scaled(bound_by_exits(alt, &target->rooms[room]), scales.by_exits);
    return room == target->goal_room ? min(bound, scaled(bound_within(alt, target), scales.within))
                                     : bound;
}

static uint32_t estimate_in(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                            ml_alt_scales scales, int room) {
    store(bounds, bound_in(alt, target, scales, room));
    return ml_alt_landmarks_in(target, room);
}

static uint32_t estimate(ml_lanes *bounds, const ml_alt_table *alt, const ml_alt_goal *target,
                         ml_alt_scales scales) {
    lanes rooms = load(&alt->rooms), all = splat(ML_FAR);
    uint32_t used = 0;
    for (uint32_t rest = ~equal(rooms, splat(0)); rest;) {
        uint16_t room = alt->rooms.at[__builtin_ctz(rest)];
        all = where_equal(rooms, splat(room), bound_in(alt, target, scales, room), all);
        used |= ml_alt_landmarks_in(target, room);
        rest &= ~equal(rooms, splat(room));
    }
    store(bounds, all);
    return used;
}

static uint32_t lower(ml_lanes *best, const ml_lanes *offers, uint16_t margin, uint32_t allowed) {
    lanes old = load(best), lowered = min(old, add(load(offers), splat(margin)));
    store(best, choose(allowed, lowered, old));
    return ~equal(lowered, old) & allowed;
}

static uint32_t take_offers(ml_lane_labels *labels, ml_lane_labels *const neighbours[ML_SIDES],
                            uint16_t margin) {
    const uint16_t *costs[ML_SIDES], *sent[ML_SIDES];
    for (int side = 0; side < ML_SIDES; side++) {
        costs[side] = &neighbours[side]->costs.at[(side ^ 1) * ML_SIDE_LANES];
        sent[side] = &neighbours[side]->sent.at[(side ^ 1) * ML_SIDE_LANES];
    }
    lanes old = load(&labels->costs), best = min(old, max(load_eights(costs), load_eights(sent)));
    for (int side = 0; side < ML_SIDES; side++)
        memset(&neighbours[side]->sent.at[(side ^ 1) * ML_SIDE_LANES], 0xff,
               ML_SIDE_LANES * sizeof **sent);
    store(&labels->costs, best);
    store(&labels->parents,
          where_equal(best, old, load(&labels->parents), splat(ML_FROM_NEIGHBOUR)));
    return ~equal(min(add(best, splat(margin)), old), old);
}

LANE_OP void settle(ml_side_priorities *priorities, ml_lane_labels *labels, lanes best,
                    lanes parents, uint16_t margin) {
    lanes old = load(&labels->costs), unimproved = same(min(add(best, splat(margin)), old), old);
    smallest_of_eights(priorities->of, max(add(best, load(&labels->bounds)), unimproved));
    store(&labels->costs, best);
    store(&labels->parents, parents);
    store(&labels->sent, min(load(&labels->sent), unimproved));
}

static void adopt(ml_side_priorities *priorities, ml_lane_labels *labels, const ml_lanes *offers,
                  uint16_t parent, uint16_t margin) {
    lanes old = load(&labels->costs), best = min(old, load(offers));
    settle(priorities, labels, best, where_equal(best, old, load(&labels->parents), splat(parent)),
           margin);
}

LANE_OP void cross_as(ml_side_priorities *priorities, ml_lane_labels *labels,
                      const ml_edge_costs *edges, ml_edge_form form, uint32_t entered,
                      uint16_t margin) {
    lanes best = load(&labels->costs), parents = load(&labels->parents);
    for (; entered; entered &= entered - 1) {
        size_t lane = (size_t)__builtin_ctz(entered);
        lanes across =
            form.narrow ? widen(edges->low[lane]) : join_bytes(edges->low[lane], edges->high[lane]);
        if (form.scale > 1) across = scaled(across, (uint32_t)form.scale << 16);
        lanes lowered = min(best, add(across, splat(labels->costs.at[lane])));
        parents = where_equal(lowered, best, parents, splat((uint16_t)lane));
        best = lowered;
    }
    settle(priorities, labels, best, parents, margin);
}

static void cross(ml_side_priorities *priorities, ml_lane_labels *labels,
                  const ml_edge_costs *edges, ml_edge_form form, uint32_t entered,
                  uint16_t margin) {
    if (form.narrow && form.scale == 1)
        cross_as(priorities, labels, edges, (ml_edge_form){1, true}, entered, margin);
    else
        cross_as(priorities, labels, edges, form, entered, margin);
}

static uint32_t least(const ml_lanes *a, const ml_lanes *b, uint32_t some) {
    lanes sums = choose(some, add(load(a), load(b)), splat(ML_FAR));
    uint16_t sum = smallest(sums);
    return (uint32_t)sum * ML_LANES + (uint32_t)__builtin_ctz(equal(sums, splat(sum)));
}

const ml_kernels KERNELS = {&SWEEPS,     multiply, estimate, estimate_in, lower,
                            take_offers, adopt,    cross,    least};
