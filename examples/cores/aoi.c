/* A scout rides past a watchtower, which sees 10 units each way. */
#include <marchland/aoi.h>
#include <stdio.h>

enum { TOWER = 1, SCOUT = 2 };

int main(void) {
    const char *names[] = {
        [ML_AOI_LEAVE] = "leave", [ML_AOI_ENTER] = "enter", [ML_AOI_MOVE] = "move"};
    ml_error error;
    ml_aoi *space = ml_aoi_new(&(ml_aoi_config){.width = 100, .height = 100}, &error);
    if (!space) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    ml_aoi_body tower = {.x = 50, .y = 50, .radius = 10, .role = ML_AOI_WATCHER};
    ml_aoi_body scout = {.x = 30, .y = 50, .role = ML_AOI_MARKER};
    ml_aoi_enter(space, TOWER, &tower);
    ml_aoi_enter(space, SCOUT, &scout);

    for (int x = 30; x <= 75; x += 15) {
        ml_aoi_move(space, SCOUT, x, 50);
        ml_aoi_events events = ml_aoi_update(space);
        for (int type = 0; type < ML_AOI_EVENT_TYPES; type++) {
            for (size_t i = 0; i < events.counts[type]; i++) {
                ml_aoi_pair pair = events.pairs[type][i];
                printf("at %d: %s %d %d\n", x, names[type], (int)pair.watcher, (int)pair.marker);
            }
        }
    }

    ml_aoi_free(space);
    return 0;
}
