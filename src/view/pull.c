/* Answers requests for details, from the scene alone. */
#include <math.h>

#include "view/viewer_state.h"

enum { MAX_ASPECT_BYTES = 64, FULL_ANSWER_BYTES = 1 << 20 };

typedef struct {
    ml_id id;
    ml_slice aspect;
    double version; /* -1 for none */
} pull_item;

static bool read_item(ml_slice entry, pull_item *item, ml_error *error) {
    static const char *const keys[] = {"id", "aspect", "version", NULL};
    ml_item id = ml_codec_head(ml_codec_get(entry, "id"));
    ml_slice aspect = ml_codec_get(entry, "aspect"), version = ml_codec_get(entry, "version");
    if (id.tag != ML_TAG_INT || id.number < 1 || id.number > (double)ML_MAX_ID)
        return ml_fail(error, "each of \"items\" must be an object whose \"id\" is an entity's");
    *item = (pull_item){(ml_id)id.number, ml_codec_string(aspect), ml_codec_number(version, -1)};
    if (aspect.size && (!item->aspect.size || item->aspect.size > MAX_ASPECT_BYTES))
        return ml_fail(error, "\"aspect\" must be a name of at most %d bytes", MAX_ASPECT_BYTES);
    if (version.size && item->version < 0)
        return ml_fail(error, "\"version\" must be a number that an earlier pull gave");
    return ml_message_check_keys(entry, "a pull's item", keys, error);
}

/* The aspect's number, or -1 if there is nothing that the viewer may know. */
static int find_aspect(const ml_viewer *viewer, uint32_t slot, ml_slice name,
                       ml_audience *audience) {
    const ml_scene *scene = viewer->scene;
    const ml_object *object = &scene->objects.items[slot];
    if (!slot || object->removed) return -1;
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    bool followed = ml_viewer_follows(viewer, object->id);
    ml_visibility visibility =
        ml_viewer_visibility(viewer, object, followed ? ML_PIN_FOLLOWED : ML_PIN_NONE);
    bool known = visibility.fogged
                     ? object->on_map && ml_viewer_has_in_sight(viewer, object)
                     : object->on_map || object->instance || followed ||
                           object->id == object->team || kind->least_see <= visibility.audience;
    *audience = visibility.audience;
    if (!known || visibility.hidden) return -1;
    for (size_t i = 0; i < kind->aspects.count; i++)
        if (ml_slice_equal(kind->aspects.items[i].name, name)) return (int)i;
    return -1;
}

static void put_details(const ml_viewer *viewer, uint32_t slot, uint16_t aspect,
                        ml_audience audience, ml_builder *answer) {
    const ml_scene *scene = viewer->scene;
    const ml_object *object = &scene->objects.items[slot];
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    ml_put_string(answer, "kind", kind->name);
    if (object->owner) ml_put_number(answer, "owner", (double)object->owner);
    if (object->team) ml_put_number(answer, "team", (double)object->team);
    if (object->on_map && object->instance == viewer->instance) {
        ml_put_number(answer, "x", ml_float_decimal(object->at.x));
        ml_put_number(answer, "y", ml_float_decimal(object->at.y));
    }
    ml_builder fields = ml_build_unsorted_map(ml_builder_key(answer, "fields"));
    for (uint32_t i = 0; i < kind->field_count; i++) {
        const ml_field_policy *field = &kind->fields[i];
        ml_value value = ml_record_get(ml_object_record(scene, object), i);
        if (!ml_field_in_aspect(field, aspect) || field->see > audience || value == ML_NIL)
            continue;
        ml_encode_string(ml_builder_item(&fields), field->name);
        ml_value_encode(fields.out, value);
    }
    ml_builder_end(&fields);
}

/* The exact mean would let a client count, and time, the changes that it may not see. */
static double coarse_interval_ms(double exposure_ms, double changes) {
    static const double steps[] = {100, 300, 1000, 3000, 10000, 30000, 100000, 600000};
    size_t i = 0;
    while (i + 1 < ML_COUNT(steps) && exposure_ms >= changes * sqrt(steps[i] * steps[i + 1])) i++;
    return steps[i];
}

static void put_answer(const ml_viewer *viewer, const pull_item *item, ml_builder *answer) {
    const ml_scene *scene = viewer->scene;
    ml_put_number(answer, "id", (double)item->id);
    if (item->aspect.size) ml_put_string(answer, "aspect", item->aspect);
    uint32_t slot = ml_scene_slot(scene, item->id);
    ml_audience audience = ML_SEE_ALL;
    int aspect = find_aspect(viewer, slot, item->aspect, &audience);
    if (aspect < 0 || answer->out->size > FULL_ANSWER_BYTES) {
        ml_put_bool(answer, aspect < 0 ? "missing" : "later", true);
        return;
    }
    const ml_object *object = &scene->objects.items[slot];
    const ml_kind_policy *kind = &scene->policy.kinds[object->kind];
    double changes = kind->aspects.items[aspect].changes[audience];
    double version = (double)ml_object_version(scene, object, (uint16_t)aspect, audience);
    ml_put_number(answer, "version", version);
    ml_put_number(answer, "changes_ms", coarse_interval_ms(kind->exposure_ms, changes));
    if (version == item->version)
        ml_put_bool(answer, "unchanged", true);
    else
        put_details(viewer, slot, (uint16_t)aspect, audience, answer);
}

/* A repeat that gives another version leaves none, so that the one answer serves both. */
static size_t add_once(pull_item *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (items[i].id != items[count].id || !ml_slice_equal(items[i].aspect, items[count].aspect))
            continue;
        if (items[i].version != items[count].version) items[i].version = -1;
        return count;
    }
    return count + 1;
}

bool ml_viewer_pull(ml_viewer *viewer, ml_slice request, ml_error *error) {
    static const char *const keys[] = {"op", "id", "items", NULL};
    if (!ml_message_check_keys(request, "a pull", keys, error)) return false;
    ml_slice list = ml_codec_get(request, "items");
    if (ml_codec_head(list).tag != ML_TAG_LIST || ml_codec_head(list).count > ML_MAX_PULL_ITEMS)
        return ml_fail(error, "\"items\" must be a list of at most %d", ML_MAX_PULL_ITEMS);
    pull_item items[ML_MAX_PULL_ITEMS];
    size_t count = 0;
    for (ml_reader in = ml_codec_contents(list); ml_reader_more(&in);
         count = add_once(items, count))
        if (!read_item(ml_decode_value(&in), &items[count], error)) return false;

    ml_view_scratch_refresh(viewer->scratch);
    ml_viewer_read_relations(viewer);
    if (viewer->instance) ml_viewer_check_instance(viewer);
    ml_builder message = ml_message_begin(&viewer->scratch->message, "pulled");
    ml_put_member(&message, "id", request);
    ml_put_number(&message, "time", (double)viewer->scene->time);
    ml_encode_list(ml_builder_key(&message, "items"), count);
    for (size_t i = 0; i < count; i++) {
        ml_builder answer = ml_build_unsorted_map(message.out);
        put_answer(viewer, &items[i], &answer);
        ml_builder_end(&answer);
    }
    ml_message_send(&message, viewer->sink);
    return true;
}
