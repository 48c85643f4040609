/* The counted tree, against a plain table of what it should hold. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "world/counted_tree.h"

/* Enough for three levels. The highest key comes first. */
enum { KEYS = 50, IDS = 4000, PHASES = 6, PHASE_ROUNDS = 30000, CHECKS_A_PHASE = 12 };

static const ml_sort SORT = {1, {{0, true}}};

typedef ML_VEC(ml_id) id_list;

static void append(void *list, ml_id id) { ML_PUSH(*(id_list *)list, id); }

static int by_id(const void *a, const void *b) {
    return (*(const ml_id *)a > *(const ml_id *)b) - (*(const ml_id *)a < *(const ml_id *)b);
}

/* `keys` has each id's, or 0 if it is absent. */
static void check(const ml_counted_tree *tree, const int *keys, uint64_t random) {
    id_list expected = {0}, found = {0};
    for (int key = KEYS; key > 0; key--) {
        for (ml_id id = 1; id < IDS; id++) {
            if (keys[id] != key) continue;
            ml_tree_probe probe = {{id, ml_from_number(key)}, 1, false};
            assert_int_equal(expected.count, ml_tree_position(tree, &probe));
            append(&expected, id);
        }
    }
    assert_int_equal(expected.count,
                     ml_tree_position(tree, &(ml_tree_probe){.tuple = {UINT64_MAX}}));

    size_t first = random % (expected.count + 1),
           end = first + ml_mix(random) % (expected.count - first + 1);
    ml_tree_visit(tree, first, end, append, &found);
    assert_int_equal(end - first, found.count);
    for (size_t i = 0; i < found.count; i++)
        assert_int_equal(expected.items[first + i], found.items[i]);

    if (first < end) qsort(expected.items + first, end - first, sizeof(ml_id), by_id);
    for (size_t limit = 1; limit < IDS; limit *= 5) {
        found.count = 0;
        ml_tree_visit_least(tree, first, end, limit, append, &found);
        assert_int_equal(ML_MIN(limit, end - first), found.count);
        for (size_t i = 0; i < found.count; i++)
            assert_int_equal(expected.items[first + i], found.items[i]);
    }
    free(expected.items);
    free(found.items);
}

static void holds_what_was_added_and_not_removed(void **state) {
    (void)state;
    int keys[IDS] = {0};
    uint64_t tuples[IDS / 2][2], random = 1;
    for (ml_id id = 1; id <= IDS / 2; id++) {
        keys[id] = 1 + (int)(ml_mix(id) % KEYS);
        tuples[id - 1][0] = id;
        tuples[id - 1][1] = ml_from_number(keys[id]);
    }
    ml_counted_tree tree = ml_tree_build(&SORT, tuples[0], IDS / 2);
    for (int round = 0; round < PHASES * PHASE_ROUNDS; round++) {
        if (round % (PHASE_ROUNDS / CHECKS_A_PHASE) == 0) check(&tree, keys, random);
        random = ml_mix(random + ML_GOLDEN);
        ml_id id = 1 + random % (IDS - 1);
        bool draining = round / PHASE_ROUNDS % 2;
        if (keys[id]) ml_tree_remove(&tree, (uint64_t[]){id, ml_from_number(keys[id])});
        keys[id] = draining ? 0 : 1 + (int)((random >> 32) % KEYS);
        if (keys[id]) ml_tree_add(&tree, (uint64_t[]){id, ml_from_number(keys[id])});
    }
    assert_int_equal(0, tree.height);
    ml_tree_free(&tree);
}

/* Texts share long beginnings, and differ in length and by zero bytes. */
static ml_value random_text(ml_rng *rng) {
    static const size_t shared[] = {0, 0, 5, 6, 7, 14, 80};
    char text[90] = {0};
    size_t size = shared[ml_rng_below(rng, ML_COUNT(shared))];
    memset(text, 'p', size);
    for (size_t more = ml_rng_below(rng, 4); more; more--)
        text[size++] = "\0p\xff"[ml_rng_below(rng, 3)];
    ML_SCOPED_BUFFER(encoded);
    ml_encode_string(&encoded, (ml_slice){(const uint8_t *)text, size});
    return ml_value_decode(ml_buffer_slice(&encoded));
}

static ml_value random_value(ml_rng *rng, uint64_t type) {
    if (!ml_rng_below(rng, 10)) return ML_NIL;
    double number = (double)ml_rng_below(rng, 9) / 2 - 2;
    return type == 0   ? random_text(rng)
           : type == 1 ? ml_from_number(number)
           : type == 2 ? ml_from_ref(1 + ml_rng_below(rng, 3))
                       : ML_FALSE + (number > 0);
}

static void a_radix_sort_agrees_with_the_comparison(void **state) {
    (void)state;
    enum { ROUNDS = 100, COUNT = 600, COLUMNS = 3, TYPES = 4 };
    ml_rng rng = {1};
    for (int round = 0; round < ROUNDS; round++) {
        ml_sort sort = {.count = COLUMNS};
        uint64_t tuples[COUNT][1 + COLUMNS], ids = 0;
        for (size_t column = 0; column < COLUMNS; column++) {
            uint64_t type = ml_rng_below(&rng, TYPES + 1); /* the last is a mix */
            sort.keys[column].descending = ml_rng_below(&rng, 2);
            for (size_t i = 0; i < COUNT; i++)
                tuples[i][1 + column] =
                    random_value(&rng, type < TYPES ? type : ml_rng_below(&rng, TYPES));
        }
        for (size_t i = 0; i < COUNT; i++) ids += tuples[i][0] = 1 + i * 7919 % 100003;
        uint64_t *sorted = ml_sort_tuples(sort, (const uint64_t *)tuples, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            const uint64_t *tuple = sorted + i * (1 + COLUMNS);
            if (i) assert_true(ml_tuple_compare(&sort, tuple - 1 - COLUMNS, tuple) < 0);
            ids -= tuple[0];
        }
        assert_int_equal(0, ids);
        for (size_t i = 0; i < COUNT; i++)
            for (size_t column = 1; column <= COLUMNS; column++) ml_value_free(tuples[i][column]);
        free(sorted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(holds_what_was_added_and_not_removed),
                                       cmocka_unit_test(a_radix_sort_agrees_with_the_comparison)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
