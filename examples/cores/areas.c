/* A crowd along the top of the world splits it into quarters, which merge when the crowd leaves. */
#include <marchland/areas.h>
#include <stdio.h>

enum { CROWD = 120, MOST_AREAS = 16 };

static void report(ml_areas *tree, const char *label) {
    size_t event_count;
    ml_areas_update(tree, &event_count);
    ml_area areas[MOST_AREAS];
    size_t count = ml_areas_list(tree, areas, MOST_AREAS);
    for (size_t i = 0; i < count && i < MOST_AREAS; i++)
        printf("%s: area %u holds %u\n", label, areas[i].id, areas[i].entities);
}

int main(void) {
    ml_areas_config config = ml_areas_defaults(128, 128);
    config.split_above = 100;
    config.merge_below = 60;
    ml_error error;
    ml_areas *tree = ml_areas_new(&config, &error);
    if (!tree) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    for (int id = 1; id <= CROWD; id++) ml_areas_insert(tree, id, id, 10);
    report(tree, "crowded");

    for (int id = 11; id <= CROWD; id++) ml_areas_remove(tree, id);
    report(tree, "quiet");

    ml_areas_free(tree);
    return 0;
}
