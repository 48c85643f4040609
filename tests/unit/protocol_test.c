#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../fuzz/protocol_fuzz.c" // NOLINT(bugprone-suspicious-include)

#define BYTES(literal)                                                                             \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

/* An enter with a side, a plan and fields; an update with a fix and a drop; and a leave. */
static const ml_slice SYNC =
    BYTES("\x01\xe8\x07"
          "\x15\x96\x01\x11\x00"
          "\x2e\x13\xac\x02\x14\x14\xc8\xdf\x0f\x00\x28\x01\x73\x02\x89\x01"
          "\x02\x05\x03\x0e\x06\x10"
          "\x16\xa3\x01\x00\x01\x80\x80\x01\x00\x00\x00\x3f\x01\x05\x0f"
          "\x08\x00");

static void reads_the_binary_form_as_documented(void **state) {
    (void)state;
    ml_scene *scene = small_scene();
    ml_buffer text = {0};
    assert_true(ml_wire_to_json(ml_scene_policy(scene), SYNC, &text));
    assert_string_equal(
        ml_buffer_cstring(&text),
        "{\"op\":\"sync\",\"time\":1000,\"leave\":[8],"
        "\"enter\":[{\"id\":21,\"kind\":\"army\",\"owner\":17,\"plan\":{\"start\":990,"
        "\"departed\":690,"
        "\"points\":[[10,10,0],[14,10,2000],[34,9,2100],[38,9,4100],[38,10,4200]],"
        "\"partial\":true},\"fields\":{\"size\":7,\"mood\":\"calm\"}}],"
        "\"update\":[{\"id\":22,\"kind\":\"army\",\"fix\":{\"time\":1000,\"segment\":1,"
        "\"progress\":0.25,\"pace\":0.5},\"drop\":[\"size\"]}]}");
    assert_false(ml_wire_to_json(ml_scene_policy(scene), (ml_slice){SYNC.data, 12}, &text));
    ml_buffer_free(&text);
    ml_scene_free(scene);
}

static void keeps_fractions_on_a_navmesh(void **state) {
    (void)state;
    const ml_waypoint points[] = {{-0.1f, 2, 500}, {3e7f, 7.25f, 4000000000u}};
    ml_buffer out = {0};
    ml_buffer_add(&out, "\x01\x00\x01\x13\x01", 5);
    ml_wire_write_plan(&out, &(ml_wire_plan){100, points, 2, .partial = false}, 0);
    ml_wire_reader reader = {0};
    ml_wire_record record;
    assert_true(ml_wire_open(&reader, ml_buffer_slice(&out)));
    assert_true(ml_wire_next(&reader, &record));
    const ml_waypoint expected[] = {{-0.1f, 2, 0}, {3e7f, 7.25f, 3999999500u}};
    assert_int_equal(record.plan.start, 600);
    assert_memory_equal(record.plan.points, expected, sizeof expected);
    free(reader.points.items);
    ml_buffer_free(&out);
}

/* The fuzzer's own checks abort. */
static void answers_mutated_frames_soundly(void **state) {
    (void)state;
    const ml_slice seeds[] = {
        SYNC,
        BYTES(
            "{\"op\":\"view\",\"quad\":[[0,0],[40,0],[30,20],[9,20]],\"rings\":[5,9],\"cap\":3}\n"
            "{\"op\":\"view\",\"rect\":[-1e9,0,1e9,9],\"layer\":1,\"focus\":[3,4],\"tags\":true}\n"
            "{\"op\":\"view\",\"rect\":[0,0,99,99],\"id\":1}"),
        BYTES("{\"op\":\"pull\",\"items\":[{\"id\":2},{\"id\":1,\"aspect\":\"a\",\"version\":5}]}"),
        BYTES("{\"op\":\"command\",\"id\":\"c\\\"\",\"name\":\"go\",\"args\":{\"to\":[1,{}]}}"),
        BYTES("\x00\x07\x02\x05\x02op\x05\x04ping\x05\x02id\x03\x0e"),
    };
    ml_rng rng = {1};
    for (int round = 0; round < 3000; round++) {
        ml_slice seed = seeds[round % ML_COUNT(seeds)];
        uint8_t *bytes = ml_copy(seed.data, seed.size);
        for (uint64_t edits = ml_rng_below(&rng, 4); edits; edits--)
            bytes[ml_rng_below(&rng, seed.size)] = ml_rng_below(&rng, 2)
                                                       ? (uint8_t)ml_rng_next(&rng)
                                                       : seed.data[ml_rng_below(&rng, seed.size)];
        assert_int_equal(LLVMFuzzerTestOneInput(bytes, seed.size - (round % 7 == 0)), 0);
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_binary_form_as_documented),
        cmocka_unit_test(keeps_fractions_on_a_navmesh),
        cmocka_unit_test(answers_mutated_frames_soundly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
