/* Wavefront OBJ, with y up. Only the vertices, the faces and their materials matter. */
#include "map/mesh/formats.h"

static bool read_vertex(ml_raw_mesh *raw, ml_words *words) {
    ml_mesh_vertex vertex;
    if (raw->vertices.count == ML_MESH_MAX_VERTICES)
        return ml_fail(words->error, "line %d: the mesh has more than %d vertices", words->line,
                       ML_MESH_MAX_VERTICES);
    if (!ml_word_coordinate(words, ml_words_on_line(words), "a vertex's x", &vertex.at.x) ||
        !ml_word_coordinate(words, ml_words_on_line(words), "a vertex's y", &vertex.height) ||
        !ml_word_coordinate(words, ml_words_on_line(words), "a vertex's z", &vertex.at.y))
        return false;
    ML_PUSH(raw->vertices, vertex);
    return true;
}

/* "7", "7/2" or "7//4", counting from 1, or back from the latest vertex if negative. */
static bool read_index(ml_raw_mesh *raw, const ml_words *words, ml_slice word) {
    const uint8_t *slash = memchr(word.data, '/', word.size);
    if (slash) word.size = (size_t)(slash - word.data);
    int32_t count = (int32_t)raw->vertices.count, index;
    if (!ml_word_integer(words, word, "a face's vertex", -INT32_MAX, INT32_MAX, &index))
        return false;
    if (!index || abs(index) > count)
        return ml_fail(words->error,
                       "line %d: a face uses vertex %d, but those before it are numbered 1 to %d",
                       words->line, index, count);
    ML_PUSH(raw->indices, index < 0 ? count + index : index - 1);
    return true;
}

static bool read_face(ml_raw_mesh *raw, ml_words *words) {
    int32_t sides = 0;
    for (ml_slice word; (word = ml_words_on_line(words)).size; sides++)
        if (!read_index(raw, words, word)) return false;
    if (sides < 3 || sides > ML_MESH_MAX_FACE_SIDES)
        return ml_fail(words->error, "line %d: a face has %d vertices, but needs 3 to %d",
                       words->line, sides, ML_MESH_MAX_FACE_SIDES);
    ML_PUSH(raw->sides, sides);
    return true;
}

/* A name may hold spaces. */
static ml_slice rest_of_line(ml_words *words) {
    ml_slice name = ml_words_on_line(words);
    for (ml_slice word; (word = ml_words_on_line(words)).size;)
        name.size = (size_t)(word.data + word.size - name.data);
    return name;
}

bool ml_obj_read(ml_raw_mesh *raw, ml_slice text, ml_error *error) {
    ml_words words = ml_words_of(text, error);
    int32_t material = ML_MESH_NONE;
    for (ml_slice keyword; (keyword = ml_words_next(&words)).size;) {
        if (ml_slice_is(keyword, "v") && !read_vertex(raw, &words)) return false;
        if (ml_slice_is(keyword, "f") && !read_face(raw, &words)) return false;
        if (ml_slice_is(keyword, "f")) ML_PUSH(raw->materials, material);
        if (ml_slice_is(keyword, "usemtl"))
            material = ml_raw_mesh_material(raw, rest_of_line(&words));
        while (ml_words_on_line(&words).size) continue;
    }
    return true;
}

/* An object and a group are each in force until the next of their own kind. */
void ml_obj_list_groups(ml_slice text, ml_obj_groups *groups) {
    ml_words words = ml_words_of(text, NULL);
    ml_obj_group open[2] = {0};
    int32_t faces = 0;
    for (ml_slice keyword = {NULL, 1}; keyword.size;) {
        keyword = ml_words_next(&words);
        ml_slice name = rest_of_line(&words);
        faces += ml_slice_is(keyword, "f");
        for (int kind = 0; kind < 2; kind++) {
            if (keyword.size && !ml_slice_is(keyword, kind ? "g" : "o")) continue;
            open[kind].count = faces - open[kind].first;
            if (open[kind].name.size && open[kind].count) ML_PUSH(*groups, open[kind]);
            open[kind] = (ml_obj_group){name, faces, 0};
        }
    }
}
