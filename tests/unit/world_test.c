#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"
#include "world/changes.h"
#include "world/compound.h"
#include "world/schema.h"
#include "world/txn.h"
#include "world/txn_wire.h"

enum { GOLD = ML_BUILTIN_FIELDS, NAME };
static const ml_layout HEXES = {ML_SHAPE_HEX, ML_STAGGER_ODD_ROWS};

#define BUILTINS                                                                                   \
    "{\"name\":\"owner\"},{\"name\":\"team\"},{\"name\":\"x\"},{\"name\":\"y\"},{\"name\":\"$"     \
    "plan\"}"
#define MANIFEST(fields) "{\"kinds\":[{\"name\":\"unit\",\"fields\":[" BUILTINS "," fields "]}]}"
#define USUAL_FIELDS                                                                               \
    "{\"name\":\"gold\",\"zero\":0,\"index\":true},{\"name\":\"name\",\"zero\":\"\"}"

static bool set_schema(ml_world *world, const char *json) {
    ml_buffer manifest = {0};
    assert_true(ml_json_decode(ml_slice_of(json), &manifest, NULL));
    bool ok = ml_world_set_schema(world, ml_buffer_slice(&manifest), NULL);
    ml_buffer_free(&manifest);
    return ok;
}

static ml_value text(const char *content) {
    ml_buffer encoded = {0};
    ml_encode_text(&encoded, content);
    ml_value value = ml_value_decode(ml_buffer_slice(&encoded));
    ml_buffer_free(&encoded);
    return value;
}

static void churn(ml_world *world, ml_rng *rng, int changes) {
    static const char *const names[] = {"", "li", "bo"};
    while (changes--) {
        ml_id id = 1 + ml_rng_below(rng, 40);
        ml_record record = ml_world_find(world, id);
        uint64_t roll = ml_rng_below(rng, 8);
        if (!record.kind)
            ml_world_spawn(world, id, 0);
        else if (!roll)
            ml_world_remove(world, record);
        else if (roll < 3)
            ml_world_set(world, record, NAME, text(names[ml_rng_below(rng, 3)]));
        else
            ml_world_set(world, record, roll < 5 ? GOLD : (uint32_t)(ML_FIELD_X + roll % 2),
                         ml_from_number((double)ml_rng_below(rng, 4)));
    }
    world->sequence++;
    ml_log_close(world->log, world);
}

static ml_world *logged_world(ml_buffer *log) {
    ml_world *world = ml_world_new(ML_WORLD_FULL);
    world->log = log;
    assert_true(set_schema(world, MANIFEST(USUAL_FIELDS)));
    return world;
}

static void assert_same_snapshot(const ml_world *a, const ml_world *b) {
    ml_buffer first = {0}, second = {0};
    ml_world_snapshot(a, &first);
    ml_world_snapshot(b, &second);
    assert_true(ml_slice_equal(ml_buffer_slice(&first), ml_buffer_slice(&second)));
    ml_buffer_free(&first);
    ml_buffer_free(&second);
}

/* A restored world sums its hash afresh, so this also holds the running hash. */
static void assert_restores(const ml_world *world) {
    ml_buffer snapshot = {0};
    ml_world_snapshot(world, &snapshot);
    ml_world *restored = ml_world_new(ML_WORLD_FULL);
    assert_true(ml_world_apply(restored, ml_buffer_slice(&snapshot), NULL));
    assert_same_snapshot(world, restored);
    ml_world_free(restored);
    ml_buffer_free(&snapshot);
}

static void ordered_set_agrees_with_a_table(void **state) {
    (void)state;
    enum { KEYS = 50, IDS = 60 };
    static bool present[KEYS][IDS];
    ml_ordered set = {0};
    ml_rng rng = {1};
    for (int step = 0; step < 40000; step++) {
        uint64_t key = ml_rng_below(&rng, KEYS), id = ml_rng_below(&rng, IDS);
        bool draining = step / 10000 % 2;
        if (present[key][id] && draining) ml_ordered_remove(&set, key, id);
        if (!present[key][id] && !draining) ml_ordered_add(&set, key, id);
        present[key][id] = !draining;
        if (step % 97) continue;
        ml_cursor cursor = ml_ordered_seek(&set, key, id);
        const ml_entry *before = ml_ordered_before(&set, key, id);
        uint64_t last = UINT64_MAX;
        for (uint64_t at = 0; at < (uint64_t)KEYS * IDS; at++) {
            if (!present[at / IDS][at % IDS]) continue;
            const ml_entry *next = at < key * IDS + id ? NULL : ml_cursor_next(&cursor);
            if (at < key * IDS + id)
                last = at;
            else
                assert_int_equal(next ? next->key * IDS + next->id : UINT64_MAX, at);
        }
        assert_null(ml_cursor_next(&cursor));
        assert_int_equal(before ? before->key * IDS + before->id : UINT64_MAX, last);
    }
    ml_ordered_free(&set);
}

static void change_sets_rebuild_the_world(void **state) {
    (void)state;
    ml_buffer log = {0};
    ml_world *world = logged_world(&log), *copy = ml_world_new(ML_WORLD_COPY);
    ml_rng rng = {2};
    for (int tick = 0; tick < 50; tick++, log.size = 0) {
        churn(world, &rng, 30);
        assert_true(ml_world_apply(copy, ml_buffer_slice(&log), NULL));
        assert_same_snapshot(world, copy);
        assert_restores(world);
    }
    ml_world_free(world);
    ml_world_free(copy);
    ml_buffer_free(&log);
}

static void damaged_change_sets_are_refused_or_harmless(void **state) {
    (void)state;
    ml_buffer log = {0};
    ml_world *world = logged_world(&log);
    ml_rng rng = {3};
    churn(world, &rng, 100);
    for (int trial = 0; trial < 3000; trial++) {
        uint8_t *bytes = ml_copy(log.data, log.size);
        bool cut = trial % 4 == 0;
        size_t size = cut ? 1 + ml_rng_below(&rng, log.size - 1) : log.size;
        if (!cut) bytes[ml_rng_below(&rng, size)] = (uint8_t)ml_rng_next(&rng);
        ml_world *copy = ml_world_new(ML_WORLD_FULL);
        if (ml_world_apply(copy, (ml_slice){bytes, size}, NULL))
            assert_true(!cut && copy->hash == world->hash);
        ml_world_free(copy);
        free(bytes);
    }
    ml_world_free(world);
    ml_buffer_free(&log);
}

static void a_schema_adds_renames_and_drops(void **state) {
    (void)state;
    ml_buffer log = {0};
    ml_world *world = logged_world(&log);
    ml_world_set(world, ml_world_spawn(world, 7, 0), GOLD, ml_from_number(5));
    ml_world_set(world, ml_world_find(world, 7), NAME, text("li"));
    assert_false(set_schema(world, "{\"kinds\":[]}"));
    assert_false(set_schema(world, MANIFEST("{\"name\":\"gold\",\"zero\":false}")));
    assert_true(set_schema(world, MANIFEST("{\"name\":\"coins\",\"zero\":0},false,{\"name\":"
                                           "\"wall\",\"zero\":0,\"default\":100}")));
    ml_record record = ml_world_find(world, 7);
    assert_int_equal(ml_kind_field_number(record.kind, "coins"), GOLD);
    assert_int_equal(ml_kind_field_number(record.kind, "name"), -1);
    assert_true(ml_record_get(record, GOLD) == ml_from_number(5));
    assert_true(ml_record_get(record, NAME + 1) == ml_from_number(100));
    assert_restores(world);
    ml_world_free(world);
    ml_buffer_free(&log);
}

static void a_run_holds_until_a_value_that_it_read_differs(void **state) {
    (void)state;
    ml_buffer log = {0};
    ml_world *world = logged_world(&log);
    ml_record one = ml_world_spawn(world, 1, 0), two = ml_world_spawn(world, 2, 0);
    ml_txn *txn = ml_txn_new(world);
    ml_txn_begin(txn, (ml_id_range){0}, true);
    ml_txn_get(txn, 1, GOLD);
    assert_int_equal(ml_txn_kind(txn, 3), ML_NO_KIND);
    assert_true(ml_txn_add(txn, 2, GOLD, 4, 0, 10));
    ml_run run = ml_txn_end(txn, true);

    ml_world_set(world, one, NAME, text("unread"));
    assert_true(ml_txn_validate(txn, &run));
    ml_world_set(world, one, GOLD, ml_from_number(1));
    assert_false(ml_txn_validate(txn, &run));
    ml_world_set(world, one, GOLD, ml_from_number(0));
    ml_world_spawn(world, 3, 0);
    assert_false(ml_txn_validate(txn, &run));
    ml_world_remove(world, ml_world_find(world, 3));
    ml_world_set(world, two, GOLD, ml_from_number(7));
    assert_false(ml_txn_validate(txn, &run));
    ml_world_set(world, two, GOLD, ml_from_number(6));
    assert_true(ml_txn_validate(txn, &run));
    ml_txn_commit(txn, &run);
    assert_true(ml_record_get(two, GOLD) == ml_from_number(10));
    ml_txn_free(txn);
    ml_world_free(world);
    ml_buffer_free(&log);
}

static void a_count_from_another_node_holds_until_it_differs(void **state) {
    (void)state;
    ml_world *world = logged_world(NULL);
    static const char *const names[] = {"li", "lia", "lib", "lin", "lio", "liu", "bo"};
    for (ml_id id = 1; id <= ML_COUNT(names); id++)
        ml_world_set(world, ml_world_spawn(world, id, 0), NAME, text(names[id - 1]));
    ml_txn *remote = ml_txn_new(world), *local = ml_txn_new(world);
    ml_query query = {.term_count = 1,
                      .terms = {{NAME, ML_TERM_PREFIX, text("li"), 0, 0}},
                      .counts = true,
                      .order = ML_ORDER_FIELDS,
                      .sort = {2, {{GOLD, false}, {NAME, true}}},
                      .limit = SIZE_MAX};
    ml_txn_begin(remote, (ml_id_range){0}, true);
    ml_txn_keep(remote, query.terms[0].value);
    ml_txn_locate(remote, &query, 6, query.after);
    ml_txn_locate(remote, &query, 2, query.before);
    size_t work;
    assert_int_equal(3, ml_txn_query(remote, &query, &work)->total);
    ml_run sent = ml_txn_end(remote, true), received = {0};
    ml_buffer bytes = {0};
    ml_serialize_run(&(ml_serializer){.out = &bytes}, remote, &sent);
    ml_reader in = ml_reader_of(ml_buffer_slice(&bytes));
    ml_serialize_run(&(ml_serializer){.in = &in}, local, &received);

    assert_true(ml_txn_validate(local, &received));
    ml_world_set(world, ml_world_find(world, 7), NAME, text("liz"));
    assert_true(ml_txn_validate(local, &received));
    ml_world_set(world, ml_world_find(world, 7), NAME, text("lim"));
    assert_false(ml_txn_validate(local, &received));
    ml_buffer_free(&bytes);
    ml_txn_free(remote);
    ml_txn_free(local);
    ml_world_free(world);
}

static void read_only_runs_leave_room_for_the_indexes_of_handlers(void **state) {
    (void)state;
    ml_world *world = logged_world(NULL);
    bool built;
    for (uint32_t shape = 0; shape <= ML_MAX_COMPOUNDS; shape++) {
        ml_sort sort = {.count = ML_MAX_KEYS};
        for (uint32_t i = 0; i < sort.count; i++)
            sort.keys[i] = (ml_sort_key){GOLD, shape >> i & 1};
        const ml_counted_tree *index = ml_compound_index(world, 0, &sort, true, &built);
        assert_int_equal(shape < ML_MAX_COMPOUNDS, index != NULL);
        assert_non_null(ml_compound_index(world, 0, &sort, false, &built));
        assert_non_null(ml_compound_index(world, 0, &sort, true, &built));
    }
    ml_world_free(world);
}

static void a_plan_gives_the_nearest_tile_and_keeps_it_when_retimed(void **state) {
    (void)state;
    ml_draft draft = {0};
    ml_draft_add(&draft, (ml_position){0, 0}, 1000);
    ml_draft_add(&draft, (ml_position){4, 0}, 5000);
    ml_draft_add(&draft, (ml_position){5, 2}, 11000);
    ml_value value = ml_draft_finish(&draft, ML_PLAN_TILED, 0);
    const ml_plan *plan = ml_to_plan(value);
    static const double expected[][3] = {{0, 0, 0},    {1499, 0, 0}, {1500, 1, 0},
                                         {5000, 4, 0}, {8000, 4, 1}, {99000, 5, 2}};
    for (size_t i = 0; i < ML_COUNT(expected); i++) {
        ml_position at = ml_plan_position(plan, HEXES, (ml_time)expected[i][0]);
        assert_true(at.x == expected[i][1] && at.y == expected[i][2]);
    }
    ml_value faster = ml_plan_retime(plan, HEXES, 3400, 0.5, &draft);
    assert_int_equal(ml_plan_arrival(ml_to_plan(faster)), 7200);
    assert_true(ml_plan_position(ml_to_plan(faster), HEXES, 3449).x == 2);
    assert_true(ml_plan_position(ml_to_plan(faster), HEXES, 3450).x == 3);
    assert_true(ml_plan_retime(plan, HEXES, 3400, 1e9, &draft) == ML_NIL);
    ml_value_free(value);
    ml_value_free(faster);
    ml_draft_free(&draft);
}

static void a_few_short_values_of_each_field_are_shared(void **state) {
    (void)state;
    enum { NAMES = 200 };
    ml_world *world = ml_world_new(ML_WORLD_FULL);
    assert_true(set_schema(world, MANIFEST(USUAL_FIELDS)));
    int shared = 0;
    for (int i = 0; i < NAMES; i++) {
        const char name[] = {(char)('a' + i % 20), (char)('a' + i / 20), 0};
        ml_record first = ml_world_spawn(world, 2 * (ml_id)i + 1, 0),
                  second = ml_world_spawn(world, 2 * (ml_id)i + 2, 0);
        ml_world_set(world, first, NAME, text(name));
        ml_world_set(world, second, NAME, text(name));
        shared += ml_record_get(first, NAME) == ml_record_get(second, NAME);
        ml_world_remove(world, first);
        ml_world_sweep(world);
        assert_true(
            ml_slice_is(ml_codec_string(ml_value_bytes(ml_record_get(second, NAME))), name));
    }
    assert_in_range(shared, 16, NAMES / 2);
    ml_world_free(world);
}

static void a_tick_lasts_until_its_last_reader_releases_it(void **state) {
    (void)state;
    ml_tick *tick = ML_NEW(ml_tick);
    ml_buffer_add(&tick->notes, "kept", 4);
    ml_tick *second = ml_tick_retain(tick);
    ml_tick_release(tick);
    assert_true(ml_slice_is(ml_buffer_slice(&second->notes), "kept"));
    ml_tick_release(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordered_set_agrees_with_a_table),
        cmocka_unit_test(change_sets_rebuild_the_world),
        cmocka_unit_test(damaged_change_sets_are_refused_or_harmless),
        cmocka_unit_test(a_schema_adds_renames_and_drops),
        cmocka_unit_test(a_run_holds_until_a_value_that_it_read_differs),
        cmocka_unit_test(a_count_from_another_node_holds_until_it_differs),
        cmocka_unit_test(read_only_runs_leave_room_for_the_indexes_of_handlers),
        cmocka_unit_test(a_plan_gives_the_nearest_tile_and_keeps_it_when_retimed),
        cmocka_unit_test(a_few_short_values_of_each_field_are_shared),
        cmocka_unit_test(a_tick_lasts_until_its_last_reader_releases_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
