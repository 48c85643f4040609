#include "engine/avoidance/reservations.h"

enum { ADD_WORK = 6, CELLS_A_WORK = 16 };
#define EPSILON 1e-7

ml_reservations ml_reservations_new(ml_layout layout, ml_position centre, double reach,
                                    double cell) {
    centre = ml_plane_position(layout, centre);
    return (ml_reservations){.layout = layout,
                             .corner = {centre.x - reach, centre.y - reach},
                             .cell = cell,
                             .across = (int32_t)ceil(2 * reach / cell)};
}

void ml_reservations_free(ml_reservations *table) {
    free(table->cells);
    free(table->neighbours.items);
    free(table->reservations.items);
    free(table->found.items);
}

static ml_position middle_of(ml_sweep sweep) {
    return (ml_position){(sweep.from.x + sweep.to.x) / 2, (sweep.from.y + sweep.to.y) / 2};
}

int ml_stride_sweeps(ml_layout layout, ml_stride stride, bool tiled, ml_sweep out[3]) {
    ml_sweep whole = {stride.from, stride.to, {stride.begins, stride.ends}};
    out[0] = whole;
    if (!tiled || ml_position_equal(stride.from, stride.to)) return 1;
    int count = 0;
    out[count++] = (ml_sweep){whole.from, whole.from, whole.time};
    if (layout.shape == ML_SHAPE_SQUARE8 && ml_stride_length(stride) > 1) /* diagonals cross */
        out[count++] = (ml_sweep){middle_of(whole), middle_of(whole), whole.time};
    out[count++] = (ml_sweep){whole.to, whole.to, whole.time};
    return count;
}

/* -1 or `across` for what lies outside. */
static int32_t cell_along(const ml_reservations *table, double offset) {
    double cell = offset / table->cell;
    return cell < 0 ? -1 : cell < table->across ? (int32_t)cell : table->across;
}

/* Stays at one place, one after another, become one reservation. */
static bool prolong(ml_reservations *table, ml_reservation added) {
    if (!table->reservations.count) return false;
    ml_reservation *last = &table->reservations.items[table->reservations.count - 1];
    if (last->neighbour != added.neighbour || last->tentative != added.tentative ||
        last->sweep.time.ends != added.sweep.time.begins ||
        !ml_position_equal(last->sweep.from, added.sweep.from) ||
        !ml_position_equal(last->sweep.to, added.sweep.from) ||
        !ml_position_equal(added.sweep.to, added.sweep.from))
        return false;
    last->sweep.time.ends = added.sweep.time.ends;
    return true;
}

static void insert(ml_reservations *table, ml_reservation added) {
    ml_position middle = middle_of(added.sweep);
    int32_t x = cell_along(table, middle.x - table->corner.x),
            y = cell_along(table, middle.y - table->corner.y);
    if (x < 0 || y < 0 || x == table->across || y == table->across || prolong(table, added)) return;
    if (!table->cells) {
        size_t count = (size_t)table->across * (size_t)table->across;
        table->cells =
            memset(ml_realloc(NULL, count, sizeof *table->cells), -1, count * sizeof *table->cells);
        table->work += (int64_t)count / CELLS_A_WORK;
    }
    added.next = table->cells[y * table->across + x];
    table->cells[y * table->across + x] = (int32_t)table->reservations.count;
    ML_PUSH(table->reservations, added);
}

/* What is tentative matters only while it comes towards the centre. The routes of a crowd with one
 * goal all merge, until each unit has come near enough to pick its way. */
static bool is_oncoming(const ml_reservations *table, ml_stride stride) {
    double half = table->across * table->cell / 2;
    return (stride.to.x - stride.from.x) * (table->corner.x + half - stride.from.x) +
               (stride.to.y - stride.from.y) * (table->corner.y + half - stride.from.y) >
           0;
}

void ml_reservations_add(ml_reservations *table, ml_neighbour neighbour,
                         const ml_strides *strides) {
    neighbour.gap = INFINITY;
    ML_PUSH(table->neighbours, neighbour);
    table->work += ADD_WORK * (int64_t)strides->count;
    for (const ml_stride *stride = strides->items; stride < strides->items + strides->count;
         stride++) {
        bool tentative = stride->begins >= neighbour.reserved_until;
        if (tentative && !is_oncoming(table, *stride)) break;
        if (stride->ends <= neighbour.solid_from) continue;
        ml_sweep sweeps[3];
        int count = ml_stride_sweeps(table->layout, *stride, neighbour.tiled, sweeps);
        if (neighbour.tiled && stride == strides->items) sweeps[0].time.begins--; /* see `covers` */
        for (int i = 0; i < count; i++)
            insert(table, (ml_reservation){sweeps[i], (int32_t)table->neighbours.count - 1,
                                           .tentative = tentative});
    }
}

void ml_reservations_near(ml_reservations *table, ml_position at, double reach,
                          ml_reservation_list *out) {
    if (!table->cells) return;
    double wide = reach + table->cell / 2, x = at.x - table->corner.x, y = at.y - table->corner.y;
    int32_t left = ML_MAX(cell_along(table, x - wide), 0),
            right = ML_MIN(cell_along(table, x + wide), table->across - 1),
            bottom = ML_MIN(cell_along(table, y + wide), table->across - 1);
    for (int32_t row = ML_MAX(cell_along(table, y - wide), 0); row <= bottom; row++)
        for (int32_t column = left; column <= right; column++, table->work++)
            for (int32_t i = table->cells[row * table->across + column]; i >= 0;
                 i = table->reservations.items[i].next, table->work++) {
                ml_sweep sweep = table->reservations.items[i].sweep;
                ml_position middle = middle_of(sweep);
                double dx = middle.x - at.x, dy = middle.y - at.y,
                       within = ml_position_equal(sweep.from, sweep.to) ? reach : wide;
                if (dx * dx + dy * dy <= within * within) ML_PUSH(*out, i);
            }
}

static ml_position velocity_of(ml_sweep sweep) {
    double span = sweep.time.ends - sweep.time.begins;
    if (ml_position_equal(sweep.from, sweep.to) || span <= 0) return (ml_position){0, 0};
    return (ml_position){(sweep.to.x - sweep.from.x) / span, (sweep.to.y - sweep.from.y) / span};
}

static ml_position position_at(ml_sweep sweep, ml_position velocity, double time) {
    double passed = time - sweep.time.begins;
    return (ml_position){sweep.from.x + velocity.x * passed, sweep.from.y + velocity.y * passed};
}

/* Narrows `when` to the times at which two sweeps are nearer than `distance`. */
static bool narrow_to_contact(ml_sweep a, ml_sweep b, double distance, ml_interval *when) {
    ml_position a_velocity = velocity_of(a), b_velocity = velocity_of(b),
                a_at = position_at(a, a_velocity, when->begins),
                b_at = position_at(b, b_velocity, when->begins);
    double x = a_at.x - b_at.x, y = a_at.y - b_at.y, dx = a_velocity.x - b_velocity.x,
           dy = a_velocity.y - b_velocity.y;
    double square = dx * dx + dy * dy, linear = x * dx + y * dy,
           constant = x * x + y * y - distance * distance;
    if (square == 0) return constant < 0;
    double discriminant = linear * linear - square * constant;
    if (discriminant <= 0) return false;
    double root = sqrt(discriminant), start = when->begins;
    when->begins = fmax(start, start + (-linear - root) / square);
    when->ends = fmin(when->ends, start + (-linear + root) / square);
    return when->begins < when->ends;
}

bool ml_reservation_conflict(const ml_reservations *table, int32_t index, const ml_caution *caution,
                             ml_sweep sweep, ml_interval *when) {
    const ml_reservation *other = &table->reservations.items[index];
    when->begins = ML_MAX(sweep.time.begins, other->sweep.time.begins);
    when->ends = ML_MIN(sweep.time.ends, other->sweep.time.ends);
    if (when->begins >= when->ends || (other->tentative && !caution->tentative)) return false;
    const ml_neighbour *neighbour = &table->neighbours.items[other->neighbour];
    if (neighbour->held) when->ends = fmin(when->ends, caution->held_until);
    double distance = fmin(caution->distance, neighbour->gap) * (1 - EPSILON);
    return when->begins < when->ends && narrow_to_contact(sweep, other->sweep, distance, when);
}

/* A step between tiles that is only due to begin can still be called off. */
static bool covers(const ml_reservations *table, const ml_reservation *other, double time) {
    ml_interval when = other->sweep.time;
    bool tiled = table->neighbours.items[other->neighbour].tiled;
    return (tiled ? when.begins < time : when.begins <= time) && when.ends > time;
}

double ml_reservations_meet(ml_reservations *table, ml_stride stride, bool tiled, double time,
                            double reach) {
    ml_sweep sweeps[3];
    double least = INFINITY;
    for (int i = ml_stride_sweeps(table->layout, stride, tiled, sweeps); i-- > 0;) {
        ml_position at = position_at(sweeps[i], velocity_of(sweeps[i]), time);
        table->found.count = 0;
        ml_reservations_near(table, at, reach, &table->found);
        for (size_t j = 0; j < table->found.count; j++) {
            const ml_reservation *other = &table->reservations.items[table->found.items[j]];
            ml_sweep sweep = other->sweep;
            if (!covers(table, other, time)) continue;
            double *gap = &table->neighbours.items[other->neighbour].gap;
            *gap =
                fmin(*gap, ml_straight_distance(at, position_at(sweep, velocity_of(sweep), time)));
            least = fmin(least, *gap);
        }
    }
    return least;
}

static bool check_sweep(ml_reservations *table, ml_sweep sweep, const ml_caution *caution,
                        double *first) {
    bool any = false;
    double reach = caution->distance + ml_straight_distance(sweep.from, sweep.to) / 2;
    table->found.count = 0;
    ml_reservations_near(table, middle_of(sweep), reach, &table->found);
    for (size_t i = 0; i < table->found.count; i++) {
        ml_interval when;
        if (!ml_reservation_conflict(table, table->found.items[i], caution, sweep, &when)) continue;
        if (!first) return true;
        double *earliest = &first[table->reservations.items[table->found.items[i]].neighbour];
        *earliest = fmin(*earliest, when.begins);
        any = true;
    }
    return any;
}

bool ml_reservations_check(ml_reservations *table, const ml_strides *strides, bool tiled,
                           double since, const ml_caution *caution, double *first) {
    bool any = false;
    for (size_t i = 0; first && i < table->neighbours.count; i++) first[i] = INFINITY;
    for (size_t i = 0; i < strides->count && (first || !any); i++) {
        ml_sweep sweeps[3];
        for (int j = ml_stride_sweeps(table->layout, strides->items[i], tiled, sweeps); j-- > 0;) {
            ml_sweep sweep = sweeps[j];
            if (sweep.time.ends <= since) continue;
            if (sweep.time.begins < since) {
                sweep.from = position_at(sweep, velocity_of(sweep), since);
                sweep.time.begins = since;
            }
            any |= check_sweep(table, sweep, caution, first);
        }
    }
    return any;
}
