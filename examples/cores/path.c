/* Routes over a hex map with one pass, which a team then fortifies. */
#include <marchland/map.h>
#include <marchland/path.h>
#include <stdio.h>

static int fail(const ml_error *error) {
    fprintf(stderr, "%s\n", error->message);
    return 1;
}

int main(void) {
    const char *rows[] = {
        ". . f f .",
        " # # . # #",
        ". . . . .",
    };
    ml_error error;
    ml_layout hexes = {ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS};
    ml_map *map = ml_map_from_rows(hexes, rows, 3, NULL, 0, &error);
    if (!map || !ml_map_finish(map, &error)) return fail(&error);
    ml_router *router = ml_router_new(map->grid, &(ml_router_options){0}, &error);
    if (!router) return fail(&error);

    ml_router_block(router, (ml_tile){2, 1}, 7);
    ml_router_commit(router);

    ml_searcher *searcher = ml_searcher_new(router);
    for (int team = 7; team <= 8; team++) {
        ml_path_query query = {.from = {0, 0}, .to = {4, 2}, .team = team};
        ml_path route;
        ml_path_status status = ml_path_find(searcher, &query, &route);
        if (status == ML_PATH_OK)
            printf("team %d: %d tiles, cost %g\n", team, route.count, route.cost);
        else
            printf("team %d: %s\n", team, ml_path_status_name(status));
    }

    ml_searcher_free(searcher);
    ml_router_free(router);
    ml_map_free(map);
    return 0;
}
