/* A world of terrain and blockers kept beside a router, and Dijkstra's algorithm on it. It shares
 * nothing with the router but the geometry of layout.h. */
#ifndef ML_TESTS_ROUTE_ORACLE_H
#define ML_TESTS_ROUTE_ORACLE_H
#include "base/hash.h"
#include "marchland/path.h"

enum { ORACLE_TEAMS = 12 }; /* team 0 is the real team 0 */

typedef struct {
    ml_grid *grid;       /* as it is now */
    ml_grid *generation; /* what routers get: the first tiles, perhaps in the corner of a void */
    int8_t *owners;      /* by tile: a team's number, or -1 */
    bool allowed[ORACLE_TEAMS][ORACLE_TEAMS];
    double *costs; /* by tile and direction of arrival, after oracle_flood */
} oracle;

ml_team oracle_team(int number);
/** Takes the grid. `padded_side` is the generation's, or 0 for the grid's own size. */
oracle oracle_new(ml_grid *grid, int32_t padded_side);
void oracle_free(oracle *world);
/** A router told of the world as it now is. */
ml_router *oracle_router(const oracle *world, const ml_router_options *options);

bool oracle_enters(const oracle *world, const ml_path_query *query, ml_tile tile);
void oracle_flood(oracle *world, const ml_path_query *query);
/** After a flood, the least cost of reaching a tile, turns included; infinite if there is no way.
 */
double oracle_cost(const oracle *world, ml_tile tile);
/** The cost of a route's tiles, or NaN if a step is illegal. Counts its turns. */
double oracle_walk(const oracle *world, const ml_path_query *query, const ml_path *path,
                   int *turns);
#endif
