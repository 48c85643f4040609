#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/embedded.h"
#include "base/idmap.h"
#include "base/json.h"
#include "base/utf8.h"

static void an_idmap_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 300 };
    uint64_t values[KEYS + 1] = {0};
    ml_idmap map = {0};
    ml_rng rng = {1};
    for (uint64_t step = 1; step <= 30000; step++) {
        uint64_t i = 1 + ml_rng_below(&rng, KEYS), key = ml_mix(i);
        const uint64_t *found = ml_idmap_find(&map, key);
        assert_int_equal(found ? *found : 0, values[i]);
        bool adding = ml_rng_below(&rng, 2);
        if (adding) *ml_idmap_put(&map, key) = step;
        if (!adding) assert_int_equal(ml_idmap_remove(&map, key), values[i] != 0);
        values[i] = adding ? step : 0;
    }
    size_t count = 0;
    for (int i = 1; i <= KEYS; i++) count += values[i] != 0;
    assert_int_equal(map.count, count);
    ml_idmap_clear(&map);
    for (uint64_t i = 1; i <= KEYS; i++) assert_int_equal(*ml_idmap_put(&map, ml_mix(i)), 0);
    ml_idmap_free(&map);
}

/* SplitMix64's published first outputs for seed 0. */
static void random_numbers_never_change(void **state) {
    (void)state;
    ml_rng rng = {0};
    assert_int_equal(ml_rng_next(&rng), UINT64_C(0xe220a8397b1dcdaf));
    assert_int_equal(ml_rng_next(&rng), UINT64_C(0x6e789e6aa1b965f4));
}

static void a_hash_depends_on_every_byte_and_on_the_length(void **state) {
    (void)state;
    uint8_t bytes[19] = {0};
    uint64_t plain = ml_hash_bytes(bytes, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) {
        assert_int_not_equal(ml_hash_bytes(bytes, i), plain);
        bytes[i] = 1;
        assert_int_not_equal(ml_hash_bytes(bytes, sizeof bytes), plain);
        bytes[i] = 0;
    }
}

static void a_reader_gets_what_was_written_and_no_more(void **state) {
    (void)state;
    ml_buffer out = {0};
    ml_buffer_varint(&out, 300);
    assert_memory_equal(out.data, "\xac\x02", 2);
    ml_buffer_varint(&out, UINT64_MAX);
    ml_buffer_u64(&out, 7);
    ml_buffer_sized(&out, ml_slice_of("keep"));
    for (size_t size = 0; size <= out.size; size++) {
        ml_reader in = ml_reader_of((ml_slice){out.data, size});
        bool same = ml_read_varint(&in) == 300;
        same &= ml_read_varint(&in) == UINT64_MAX;
        same &= ml_read_u64(&in) == 7;
        same &= ml_slice_is(ml_read_sized(&in), "keep");
        assert_int_equal(same, size == out.size);
        assert_int_equal(in.failed, size < out.size);
    }
    ml_buffer_free(&out);
}

static void printf_appends_text_of_any_length(void **state) {
    (void)state;
    for (int width = 1; width < 300; width++) {
        ml_buffer out = {0};
        ml_buffer_text(&out, "<");
        ml_buffer_printf(&out, "%*s", width, ">");
        assert_int_equal(strlen(ml_buffer_cstring(&out)), width + 1);
        assert_true(out.data[0] == '<' && out.data[out.size - 1] == '>');
        ml_buffer_free(&out);
    }
}

static void utf8_refuses_overlong_surrogate_and_cut_forms(void **state) {
    (void)state;
    static const char *const good[] = {"", "平原", "\xc2\x80", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {"\x80",         "\xc1\xbf", "\xe0\x9f\xbf",    "\xed\xa0\x80",
                                      "\xe5\xb9\x20", "\xe5\xb9", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < ML_COUNT(good); i++) assert_true(ml_utf8_valid(ml_slice_of(good[i])));
    for (size_t i = 0; i < ML_COUNT(bad); i++) assert_false(ml_utf8_valid(ml_slice_of(bad[i])));
}

static const char SAMPLE[] = "{\"army\":{\"name\":\"li\",\"troops\":-3},\"at\":[1.5,true,[],{}]}";

static void lookups_chain_through_an_encoded_value(void **state) {
    (void)state;
    ml_buffer out = {0};
    assert_true(ml_json_decode(ml_slice_of(SAMPLE), &out, NULL));
    ml_slice root = ml_buffer_slice(&out), army = ml_codec_get(root, "army");
    assert_true(ml_codec_number(ml_codec_get(army, "troops"), 0) == -3);
    assert_true(ml_slice_is(ml_codec_string(ml_codec_get(army, "name")), "li"));
    assert_true(ml_codec_number(ml_codec_get(ml_codec_get(root, "city"), "wall"), 9) == 9);
    assert_int_equal(ml_codec_head(ml_codec_get(root, "at")).count, 4);
    for (size_t size = 0; size < root.size; size++) {
        ml_reader in = ml_reader_of((ml_slice){root.data, size});
        assert_true(ml_decode_value(&in).size == 0 && in.failed);
    }
    ml_buffer_free(&out);
}

static void mutated_json_is_refused_with_a_reason_or_round_trips(void **state) {
    (void)state;
    ml_rng rng = {2};
    ml_buffer first = {0}, text = {0}, second = {0};
    for (int i = 0; i < 20000; i++) {
        uint8_t mutant[sizeof SAMPLE - 1];
        memcpy(mutant, SAMPLE, sizeof mutant);
        size_t at = ml_rng_below(&rng, sizeof mutant);
        mutant[at] = (uint8_t)ml_rng_next(&rng);
        first.size = text.size = second.size = 0;
        ml_error error = {0};
        if (!ml_json_decode((ml_slice){mutant, sizeof mutant}, &first, &error)) {
            assert_true(error.message[0] && first.size == 0);
            continue;
        }
        ml_json_value(&text, ml_buffer_slice(&first));
        assert_true(ml_json_decode(ml_buffer_slice(&text), &second, NULL));
        assert_true(ml_slice_equal(ml_buffer_slice(&first), ml_buffer_slice(&second)));
    }
    ml_buffer_free(&first);
    ml_buffer_free(&text);
    ml_buffer_free(&second);
}

static void embedded_files_are_found_by_path_and_by_module(void **state) {
    (void)state;
    for (size_t i = 0; i < ml_embedded_count; i++)
        assert_ptr_equal(ml_embedded_find(ml_embedded_files[i].name), &ml_embedded_files[i]);
    assert_string_equal(ml_embedded_module("marchland.cli")->name, "lua/marchland/cli/init.lua");
    assert_null(ml_embedded_module("marchland.missing"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idmap_agrees_with_an_array),
        cmocka_unit_test(random_numbers_never_change),
        cmocka_unit_test(a_hash_depends_on_every_byte_and_on_the_length),
        cmocka_unit_test(a_reader_gets_what_was_written_and_no_more),
        cmocka_unit_test(printf_appends_text_of_any_length),
        cmocka_unit_test(utf8_refuses_overlong_surrogate_and_cut_forms),
        cmocka_unit_test(lookups_chain_through_an_encoded_value),
        cmocka_unit_test(mutated_json_is_refused_with_a_reason_or_round_trips),
        cmocka_unit_test(embedded_files_are_found_by_path_and_by_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
