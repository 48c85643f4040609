#include "path/search/visits.h"

#include "path/pages.h"

enum { BLOCK_RECORDS = 16 };

void ml_visits_clear(ml_visits *visits) {
    while (visits->entered.count) visits->of[visits->entered.items[--visits->entered.count]] = NULL;
    visits->open.count = 0;
}

void ml_visits_reset(ml_visits *visits, const ml_cells *cells, size_t record_size) {
    if (!visits->of) visits->of = ml_alloc((size_t)cells->count, sizeof *visits->of);
    visits->record_size = record_size;
    ml_visits_clear(visits);
}

void ml_visits_free(ml_visits *visits) {
    for (size_t i = 0; i < visits->blocks.count; i++) free(visits->blocks.items[i]);
    free(visits->blocks.items);
    free(visits->entered.items);
    free(visits->open.items);
    free(visits->of);
}

void *ml_visits_add(ml_visits *visits, int32_t number) {
    size_t place = visits->entered.count;
    if (place / BLOCK_RECORDS == visits->blocks.count)
        ML_PUSH(visits->blocks, ml_pages_alloc(BLOCK_RECORDS, visits->record_size));
    ML_PUSH(visits->entered, number);
    return visits->of[number] = visits->blocks.items[place / BLOCK_RECORDS] +
                                place % BLOCK_RECORDS * visits->record_size;
}
