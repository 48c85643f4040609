#include "path/cell_table.h"

#include <stdbool.h>

void ml_cell_table_init(ml_cell_table *table, const int32_t *slots, int32_t count,
                        size_t record_size, ml_section shared) {
    *table = (ml_cell_table){.of = ml_alloc((size_t)count, sizeof *table->of),
                             .record_size = record_size,
                             .shared = shared};
    for (int32_t i = 0; shared.size && i < count; i++)
        if (slots[i] != ML_NO_SLOT) table->of[i] = (char *)shared.data + slots[i] * record_size;
}

void ml_cell_table_free(ml_cell_table *table) {
    for (size_t i = 0; i < table->blocks.count; i++) free(table->blocks.items[i]);
    free(table->blocks.items);
    free(table->of);
}

static bool owns(const ml_cell_table *table, int32_t number) {
    uintptr_t record = (uintptr_t)table->of[number];
    return record && record - (uintptr_t)table->shared.data >= table->shared.size;
}

void ml_cell_table_own(ml_cell_table *table, const int32_t *numbers, size_t count) {
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) wanted += !owns(table, numbers[i]);
    if (!wanted) return;
    char *next = ml_huge_alloc(wanted, table->record_size);
    ML_PUSH(table->blocks, next);
    for (size_t i = 0; i < count; i++) {
        if (owns(table, numbers[i])) continue;
        table->of[numbers[i]] = next;
        next += table->record_size;
    }
}

ml_section ml_cell_table_release(ml_cell_table *table, size_t count) {
    if (!table->blocks.count) return (ml_section){0};
    return (ml_section){table->blocks.items[--table->blocks.count], count * table->record_size};
}
