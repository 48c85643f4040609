/* The parts of the protocol that a client must ask for. `welcome` lists them, and `enable` turns
 * them on. */
#include "view/viewer_state.h"

static void enable_patches(ml_viewer *viewer) {
    viewer->patches = true;
    ml_undo_log_start(viewer->scene->undo_log);
}

static const struct {
    const char *name;
    void (*enable)(ml_viewer *viewer);
} FEATURES[] = {{"patch", enable_patches}};

void ml_encode_features(ml_buffer *out) {
    ml_encode_list(out, ML_COUNT(FEATURES));
    for (size_t i = 0; i < ML_COUNT(FEATURES); i++) ml_encode_text(out, FEATURES[i].name);
}

static bool is_list_of_names(ml_slice list) {
    ml_item head = ml_codec_head(list);
    /* Some languages cannot tell an empty list from an empty object. */
    if (head.tag != ML_TAG_LIST) return head.tag == ML_TAG_MAP && !head.count;
    for (ml_reader in = ml_codec_contents(list); ml_reader_more(&in);)
        if (ml_decode_item(&in).tag != ML_TAG_STRING) return false;
    return true;
}

bool ml_viewer_enable(ml_viewer *viewer, ml_slice request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "features", NULL};
    if (!ml_message_check_keys(request, "an enable", keys, error)) return false;
    ml_slice list = ml_codec_get(request, "features");
    if (!is_list_of_names(list))
        return ml_fail(error, "\"features\" must be a list of names, such as [\"patch\"]");
    for (ml_reader in = ml_codec_contents(list); ml_reader_more(&in);) {
        ml_slice name = ml_decode_item(&in).bytes;
        for (size_t i = 0; i < ML_COUNT(FEATURES); i++)
            if (ml_slice_is(name, FEATURES[i].name)) FEATURES[i].enable(viewer);
    }
    return true;
}
