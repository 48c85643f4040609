/* The readers of mesh files, and the words that the text formats are made of. */
#ifndef ML_MAP_MESH_FORMATS_H
#define ML_MAP_MESH_FORMATS_H
#include "base/buffer.h"
#include "map/mesh/build.h"

bool ml_unity_read(ml_raw_mesh *raw, ml_slice text, ml_error *error);
bool ml_obj_read(ml_raw_mesh *raw, ml_slice text, ml_error *error);
bool ml_polyanya_read(ml_raw_mesh *raw, ml_slice text, ml_error *error);
bool ml_detour_recognise(ml_slice bytes);
bool ml_detour_read(ml_raw_mesh *raw, ml_slice bytes, ml_error *error);

/** Faces that follow a `g` or `o` line of an OBJ file. */
typedef struct {
    ml_slice name; /* in the text */
    int32_t first, count;
} ml_obj_group;

typedef ML_VEC(ml_obj_group) ml_obj_groups;
void ml_obj_list_groups(ml_slice text, ml_obj_groups *groups);

/** Splits text at white space. A `#` begins a comment, and a `\` joins a line to the next. */
typedef struct {
    const uint8_t *at, *end;
    int line;
    ml_error *error;
} ml_words;

static inline ml_words ml_words_of(ml_slice text, ml_error *error) {
    return (ml_words){text.data, text.data + text.size, 1, error};
}
/** Empty at the end of the line. */
ml_slice ml_words_on_line(ml_words *words);
/** Empty at the end of the text. */
ml_slice ml_words_next(ml_words *words);

/* These name the line and `what` was wanted when they fail. */
bool ml_word_coordinate(const ml_words *words, ml_slice word, const char *what, double *out);
bool ml_word_integer(const ml_words *words, ml_slice word, const char *what, int32_t least,
                     int32_t most, int32_t *out);
#endif
