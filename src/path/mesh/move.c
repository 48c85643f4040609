/* Free movement: raycasts, sliding and wandering. */
#include "path/mesh/tube.h"

enum { MAX_SLIDES = 8, WANDER_TRIES = 16 };

/* Moves from `move->at`, where the corridor is, and leaves the corridor at the new place. */
static bool advance(ml_mesh_searcher *self, ml_mesh_point to, ml_mesh_move *move) {
    ml_tube line = {move->at, to, self->mesh->epsilon, 0};
    ml_tube_flood(self, line);
    return ml_tube_stop(self, line, move);
}

static bool raycast(ml_mesh_searcher *searcher, ml_mesh_agent agent, ml_mesh_point from,
                    ml_mesh_point to, ml_mesh_move *move) {
    *move = (ml_mesh_move){.at = from, .blocked = !ml_point_in_range(to)};
    ml_mesh_searcher_reset(searcher);
    if (!searcher->router->plain) ml_mesh_set_access(searcher, agent, from, to, 0);
    if (!ml_tube_stand(searcher, from, searcher->mesh->epsilon)) return false;
    if (!move->blocked) advance(searcher, to, move);
    return true;
}

bool ml_mesh_raycast(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point to,
                     ml_mesh_move *move) {
    return raycast(searcher, searcher->agent, from, to, move);
}

bool ml_mesh_slide(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point to,
                   ml_mesh_move *move) {
    if (!ml_mesh_raycast(searcher, from, to, move)) return false;
    ml_mesh_point intent = ml_point_minus(to, from);
    for (int slides = 0; move->blocked && slides < MAX_SLIDES && ml_point_in_range(to); slides++) {
        ml_mesh_point along = {move->normal.y, -move->normal.x};
        double left = ml_point_dot(ml_point_minus(to, move->at), along);
        if (left * ml_point_dot(along, intent) <= 0) break; /* cornered: it would turn back */
        to = (ml_mesh_point){move->at.x + along.x * left, move->at.y + along.y * left};
        if (advance(searcher, to, move)) break;
    }
    return true;
}

ml_mesh_point ml_mesh_wander(ml_mesh_searcher *searcher, ml_mesh_point from, ml_mesh_point home,
                             double radius, uint64_t seed) {
    ml_rng rng = {seed};
    ml_mesh_agent agent = {searcher->agent.team, searcher->agent.from_clearance, 0};
    searcher->last = NULL;
    for (int tries = 0; tries < WANDER_TRIES; tries++) {
        ml_mesh_point to = home;
        to.x += radius * (2 * ml_rng_unit(&rng) - 1);
        to.y += radius * (2 * ml_rng_unit(&rng) - 1);
        ml_mesh_move move;
        if (ml_point_distance(home, to) > radius) continue;
        if (!raycast(searcher, agent, from, to, &move)) break;
        if (move.blocked) to = ml_point_between(from, move.at, 0.75); /* not up against the wall */
        if (ml_point_distance(home, to) <= radius &&
            ml_point_distance(from, to) > 1000 * searcher->mesh->epsilon)
            return to;
    }
    return from;
}
