#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/patch.h"

static ml_slice parse(const char *json, ml_buffer *out) {
    assert_true(ml_json_decode(ml_slice_of(json), out, NULL));
    return ml_buffer_slice(out);
}

static void assert_json(const ml_buffer *value, const char *expected) {
    ML_SCOPED_BUFFER(text);
    ml_json_value(&text, ml_buffer_slice(value));
    assert_string_equal(ml_buffer_cstring(&text), expected);
}

/* The size of the patch, which must give `to`; or that of `to`, if there is none. */
static size_t round_trip(const ml_buffer *from, const ml_buffer *to, ml_buffer *patch) {
    ML_SCOPED_BUFFER(patched);
    patch->size = 0;
    if (!ml_patch_diff(ml_buffer_slice(from), ml_buffer_slice(to), patch)) {
        assert_int_equal(patch->size, 0);
        return to->size;
    }
    assert_true(patch->size < to->size);
    assert_true(ml_patch_apply(ml_buffer_slice(from), ml_buffer_slice(patch), &patched));
    assert_true(ml_slice_equal(ml_buffer_slice(&patched), ml_buffer_slice(to)));
    return patch->size;
}

#define LONG "\"a text that is too long to repeat\""

static void the_format_never_changes(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"[" LONG ",1]", "[" LONG ",1,2]", "[2,[2]]"},
        {"[0," LONG "]", "[" LONG ",2]", "[-1,1,[2]]"},
        {"[0,1," LONG "]", "[0," LONG "]", "[1,-1]"},
        {"[0,1," LONG "]", "[0,2,3," LONG "]", "[1,-1,[2,3]]"},
        {"[0,{\"a\":" LONG ",\"b\":1}]", "[0,{\"a\":" LONG ",\"b\":2}]",
         "[1,{\"edit\":{\"b\":[2]}}]"},
        {"{\"a\":[" LONG "],\"b\":1}", "{\"a\":[" LONG ",1],\"c\":2}",
         "{\"a\":{\"edit\":[1,[1]]},\"b\":[],\"c\":[2]}"},
    };
    for (size_t i = 0; i < ML_COUNT(cases); i++) {
        ML_SCOPED_BUFFER(from);
        ML_SCOPED_BUFFER(to);
        ML_SCOPED_BUFFER(patch);
        parse(cases[i][0], &from);
        parse(cases[i][1], &to);
        round_trip(&from, &to, &patch);
        assert_json(&patch, cases[i][2]);
    }
}

static void a_patch_that_does_not_fit_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[1,2]", "[3]"},
        {"[1,2]", "[1,-2]"},
        {"[1,2]", "[0.5]"},
        {"[1,2]", "{}"},
        {"[1,2]", "[{\"edit\":[]}]"},
        {"[[1]]", "[1,{\"edit\":[]}]"},
        {"[[1]]", "[{\"other\":[]}]"},
        {"{\"a\":1}", "{\"b\":[]}"},
        {"{\"a\":1}", "{\"a\":[1,2]}"},
        {"{\"a\":[]}", "{\"b\":{\"edit\":[]}}"},
        {"7", "7"},
    };
    for (size_t i = 0; i < ML_COUNT(cases); i++) {
        ML_SCOPED_BUFFER(from);
        ML_SCOPED_BUFFER(patch);
        ML_SCOPED_BUFFER(out);
        assert_false(ml_patch_apply(parse(cases[i][0], &from), parse(cases[i][1], &patch), &out));
        assert_int_equal(out.size, 0);
    }
}

/* Item i is a record made from numbers[i], whose last digit is a member of its own. */
static void encode_lines(ml_buffer *out, const int *numbers, size_t count) {
    out->size = 0;
    ml_encode_list(out, count);
    for (size_t i = 0; i < count; i++) {
        char text[64];
        snprintf(text, sizeof text, "%040d", numbers[i] / 10);
        ml_encode_map(out, 2);
        ml_encode_text(out, "likes");
        ml_encode_number(out, numbers[i] % 10);
        ml_encode_text(out, "text");
        ml_encode_text(out, text);
    }
}

static void a_patch_costs_what_changed(void **state) {
    (void)state;
    enum { COUNT = 2000, LINE_BYTES = 60, STEP_BYTES = 8 };
    static const struct {
        size_t dropped, appended, scattered;
    } cases[] = {{0, 1, 0}, {1, 1, 0}, {300, 200, 0}, {40, 0, 0}, {0, 0, 1}, {0, 0, 9}, {3, 2, 5}};
    static const uint64_t alphabets[] = {5, 100000000};
    static int old[COUNT], new[COUNT + 300];
    ML_SCOPED_BUFFER(from);
    ML_SCOPED_BUFFER(to);
    ML_SCOPED_BUFFER(patch);
    ml_rng rng = {3};
    for (size_t round = 0; round < 4 * ML_COUNT(cases); round++) {
        size_t i = round / 4, count = COUNT - cases[i].dropped;
        uint64_t alphabet = alphabets[round % 2];
        for (size_t k = 0; k < COUNT; k++) old[k] = 10 * (int)ml_rng_below(&rng, alphabet);
        memcpy(new, old + cases[i].dropped, count * sizeof *new);
        for (size_t k = 0; k < cases[i].appended; k++)
            new[count++] = 10 * (int)ml_rng_below(&rng, alphabet);
        for (size_t k = 0; k < cases[i].scattered; k++) {
            size_t at = 100 + 200 * k + ml_rng_below(&rng, 50);
            if (k % 3 == 1) memmove(new + at, new + at + 1, (--count - at) * sizeof *new);
            if (k % 3 == 2) memmove(new + at + 1, new + at, (count++ - at) * sizeof *new);
            if (k % 3 != 1) new[at]++;
        }
        encode_lines(&from, old, COUNT);
        encode_lines(&to, new, count);
        size_t others = cases[i].scattered * (LINE_BYTES + STEP_BYTES) + 2 * (size_t)STEP_BYTES;
        assert_in_range(round_trip(&from, &to, &patch), 1, cases[i].appended * LINE_BYTES + others);
        assert_in_range(round_trip(&to, &from, &patch), 1, cases[i].dropped * LINE_BYTES + others);
    }
}

/* Equal seeds give equal values, but for the parts that `noise` drops or replaces. */
static void random_value(ml_buffer *out, uint64_t seed, ml_rng *noise, int depth) {
    if (!ml_rng_below(noise, 30)) seed = ml_rng_next(noise);
    ml_rng rng = {seed};
    uint64_t sort = depth ? ml_rng_below(&rng, depth > 3 ? 3 : 5) : 3 + seed % 2;
    if (sort == 0) ml_encode_number(out, (double)ml_rng_below(&rng, 3));
    if (sort == 1) ml_encode_ref(out, 1 + ml_rng_below(&rng, 1000));
    if (sort == 2) ml_encode_text(out, &LONG[ml_rng_below(&rng, 30)]);
    if (sort < 3) return;
    ML_SCOPED_BUFFER(contents);
    size_t count = 0;
    for (uint64_t i = 0, most = ml_rng_below(&rng, depth ? 6 : 150); i < most; i++) {
        uint64_t inner = ml_rng_next(&rng);
        if (!ml_rng_below(noise, 25)) continue;
        if (sort == 4 && i < 3) ml_encode_number(&contents, (double)i - 0.5);
        if (sort == 4 && i >= 3) ml_encode_ref(&contents, i);
        random_value(&contents, inner, noise, depth + 1);
        count++;
    }
    (sort == 3 ? ml_encode_list : ml_encode_map)(out, count);
    ml_buffer_add(out, contents.data, contents.size);
}

static void any_patch_gives_the_new_value(void **state) {
    (void)state;
    ML_SCOPED_BUFFER(from);
    ML_SCOPED_BUFFER(to);
    ML_SCOPED_BUFFER(patch);
    ml_rng noise = {1};
    size_t whole = 0, patched = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        from.size = to.size = 0;
        random_value(&from, seed, &noise, 0);
        random_value(&to, seed, &noise, 0);
        whole += to.size;
        patched += round_trip(&from, &to, &patch);
    }
    assert_true(patched < whole / 2);
}

static void a_deep_change_is_replaced_whole(void **state) {
    (void)state;
    ml_buffer values[2] = {0};
    ML_SCOPED_BUFFER(patch);
    for (int i = 0; i < 2; i++) {
        for (int depth = 0; depth < ML_CODEC_MAX_DEPTH; depth++) {
            ml_encode_list(&values[i], 2);
            ml_encode_text(&values[i], LONG);
        }
        ml_encode_number(&values[i], i);
    }
    assert_true(round_trip(&values[0], &values[1], &patch) < values[1].size);
    for (int i = 0; i < 2; i++) ml_buffer_free(&values[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_format_never_changes),
        cmocka_unit_test(a_patch_that_does_not_fit_is_refused),
        cmocka_unit_test(a_patch_costs_what_changed),
        cmocka_unit_test(any_patch_gives_the_new_value),
        cmocka_unit_test(a_deep_change_is_replaced_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
