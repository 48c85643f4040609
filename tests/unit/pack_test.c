#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pack_check.h"

static ml_map *round_trip(const ml_map *map, uint64_t digest) {
    ML_SCOPED_BUFFER(packed);
    ml_map_pack(map, &packed);
    assert_int_equal(ml_map_digest(ml_buffer_slice(&packed)), digest); /* the format is frozen */
    ml_map *copy = ml_map_unpack(ml_buffer_slice(&packed), NULL);
    assert_non_null(copy);
    assert_int_equal(ml_map_fingerprint(copy), ml_map_fingerprint(map));
    assert_string_equal(copy->orientation, map->orientation);
    for (int32_t i = 0; i < map->object_count; i++) {
        assert_string_equal(copy->objects[i].layer, map->objects[i].layer);
        ml_mesh_point at = ml_map_object_position(map, &map->objects[i]),
                      copy_at = ml_map_object_position(copy, &copy->objects[i]);
        assert_memory_equal(&copy_at, &at, sizeof at);
    }
    return copy;
}

static void a_grid_comes_back_whole(void **state) {
    (void)state;
    ml_map *map = sample_grid(), *copy = round_trip(map, 0xc808c401a87eacb8);
    assert_true(ml_tile_equal(copy->origin, (ml_tile){-16, 32}));
    assert_memory_equal(copy->grid->terrains, map->grid->terrains, sizeof map->grid->terrains);
    assert_int_equal(ml_map_find(copy, "pass")->team, 7);
    const ml_map_object *found[ML_MAP_MAX_OVERLAP];
    assert_int_equal(ml_map_objects_at(copy, (ml_tile){2, 1}, found), 2);
    ml_map_free(copy);
    ml_map_free(map);
}

static void a_navmesh_comes_back_whole(void **state) {
    (void)state;
    ml_map *map = sample_mesh(), *copy = round_trip(map, 0xe342a3ab2d9a42af);
    const ml_mesh *was = map->mesh, *is = copy->mesh;
    assert_memory_equal(is->vertices, was->vertices,
                        (size_t)was->vertex_count * sizeof *is->vertices);
    assert_memory_equal(is->islands, was->islands,
                        (size_t)was->triangle_count * sizeof *is->islands);
    assert_memory_equal(is->links->triangles, was->links->triangles, sizeof is->links->triangles);
    assert_true(is->area == was->area && is->epsilon == was->epsilon && is->island_count == 2);
    assert_true(ml_map_define_terrain(copy, "reef", 0, NULL));
    int32_t face = ml_mesh_face_at(is, (ml_mesh_point){10.5, 0.5}, 0);
    assert_string_equal(is->terrains[is->areas[face]].name, "reef");
    ml_map_free(copy);
    ml_map_free(map);
}

static void another_compression_is_the_same_map(void **state) {
    (void)state;
    ML_SCOPED_BUFFER(body);
    ML_SCOPED_BUFFER(loose);
    ML_SCOPED_BUFFER(tight);
    sample_body(true, &body);
    seal(ml_buffer_slice(&body), -50, &loose);
    seal(ml_buffer_slice(&body), 9, &tight);
    assert_int_not_equal(loose.size, tight.size);
    assert_int_equal(ml_map_digest(ml_buffer_slice(&loose)),
                     ml_map_digest(ml_buffer_slice(&tight)));
    assert_true(check_packed(ml_buffer_slice(&loose)) && check_packed(ml_buffer_slice(&tight)));
}

static void one_that_is_cut_short_or_newer_is_refused(void **state) {
    (void)state;
    for (int of_mesh = 0; of_mesh < 2; of_mesh++) {
        ML_SCOPED_BUFFER(body);
        ML_SCOPED_BUFFER(packed);
        sample_body(of_mesh, &body);
        for (size_t size = 0; size <= body.size; size++) {
            packed.size = 0;
            seal((ml_slice){body.data, size}, 1, &packed);
            assert_int_equal(check_packed(ml_buffer_slice(&packed)), size == body.size);
        }
        for (size_t size = 0; size < packed.size; size++)
            assert_false(check_packed((ml_slice){packed.data, size}));
        ml_error error;
        packed.data[4]++;
        assert_null(ml_map_unpack(ml_buffer_slice(&packed), &error));
        assert_string_equal(error.message, "a newer Marchland stored this map");
    }
}

static void a_changed_body_gives_a_sound_map_or_a_message(void **state) {
    (void)state;
    ml_rng rng = {1};
    for (int of_mesh = 0; of_mesh < 2; of_mesh++) {
        ML_SCOPED_BUFFER(body);
        sample_body(of_mesh, &body);
        size_t accepted = 0;
        for (size_t i = 0; i < 2 * body.size; i++) {
            ML_SCOPED_BUFFER(packed);
            uint8_t flip = (uint8_t)(1 << ml_rng_below(&rng, 8));
            body.data[i / 2] ^= flip;
            seal(ml_buffer_slice(&body), 1, &packed);
            accepted += check_packed(ml_buffer_slice(&packed));
            body.data[i / 2] ^= flip;
        }
        assert_in_range(accepted, 1, 2 * body.size - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_comes_back_whole),
        cmocka_unit_test(a_navmesh_comes_back_whole),
        cmocka_unit_test(another_compression_is_the_same_map),
        cmocka_unit_test(one_that_is_cut_short_or_newer_is_refused),
        cmocka_unit_test(a_changed_body_gives_a_sound_map_or_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
