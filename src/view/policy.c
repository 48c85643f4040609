#include "view/policy.h"

#include <math.h>

#include "world/schema.h"

static double bounded(ml_slice value, double otherwise, double least, double most) {
    return fmax(least, fmin(ml_codec_number(value, otherwise), most));
}

static uint32_t whole(ml_slice map, const char *key, uint32_t otherwise, uint32_t most) {
    return (uint32_t)bounded(ml_codec_get(map, key), otherwise, 0, most);
}

static ml_slice text(ml_slice map, const char *key) {
    return ml_codec_string(ml_codec_get(map, key));
}

static uint16_t aspect_number(ml_kind_policy *kind, ml_slice name) {
    for (size_t i = 0; i < kind->aspects.count; i++)
        if (ml_slice_equal(kind->aspects.items[i].name, name)) return (uint16_t)i;
    ML_PUSH(kind->aspects, (ml_aspect){.name = name});
    return (uint16_t)(kind->aspects.count - 1);
}

static void read_field(const ml_policy *policy, ml_kind_policy *kind, uint16_t number,
                       ml_slice entry, bool names_instance) {
    ml_slice name = text(entry, "name"), alias = text(entry, "alias"), see = text(entry, "see");
    bool runtime = name.size && name.data[0] == '$';
    ml_field_policy *field = &kind->fields[number];
    if (names_instance) { /* whoever knows of the entity may see into its instance */
        see = ml_slice_of("all");
        alias = alias.size ? alias : name;
    }
    field->ignored = runtime && !alias.size && number != kind->follows;
    if (!name.size || ml_slice_is(see, "none") || (runtime && !alias.size)) return;

    field->name = alias.size ? alias : name;
    field->see = ml_slice_is(see, "all")    ? ML_SEE_ALL
                 : ml_slice_is(see, "team") ? ML_SEE_TEAM
                                            : ML_SEE_OWNER;
    ml_slice layer = ml_codec_get(entry, "layer");
    field->layer = (uint8_t)(bounded(layer, ML_MAX_LAYERS, 1, policy->layer_count) - 1);
    field->aspect = aspect_number(kind, text(entry, "aspect"));
    field->pushed = !field->aspect || layer.size;
    ml_reader choices = ml_codec_contents(ml_codec_get(ml_codec_get(entry, "type"), "choices"));
    while (ml_reader_more(&choices)) ML_PUSH(field->choices, ml_decode_value(&choices));
    field->place = (uint16_t)kind->pushed.count;
    if (field->pushed) ML_PUSH(kind->pushed, number);
    if (!runtime) kind->least_see = ML_MIN(kind->least_see, field->see);
}

static ml_sync_rule read_rule(const ml_policy *policy, ml_slice rules, uint32_t index) {
    ml_reader in = ml_codec_contents(rules);
    ml_slice entry = ml_decode_value(&in);
    for (; index && ml_reader_more(&in); index--) entry = ml_decode_value(&in);
    return (ml_sync_rule){
        .priority = (uint8_t)whole(entry, "priority", 1, UINT8_MAX),
        .detail = (uint8_t)whole(entry, "detail", 0, policy->layer_count),
        .interval_ms = whole(entry, "interval_ms", 0, 3600000),
        .correct_ms = whole(entry, "correct_ms", 0, 3600000),
    };
}

static void read_kind_policy(ml_policy *policy, ml_kind_policy *kind, ml_slice sync,
                             ml_slice entry) {
    kind->tagged = ml_codec_true(ml_codec_get(entry, "tagged"));
    kind->landmark = ml_codec_true(ml_codec_get(entry, "landmark"));
    kind->vision = (float)bounded(ml_codec_get(entry, "vision"), 0, 0, 1e6);
    ml_reader hidden = ml_codec_contents(ml_codec_get(entry, "hidden"));
    while (ml_reader_more(&hidden))
        kind->hidden |= 1 << (int)bounded(ml_decode_value(&hidden), 0, 0, ML_RELATIONS - 1);

    size_t cases = (size_t)ML_RELATIONS * ML_RINGS * policy->layer_count * 2;
    kind->rules = ml_alloc(cases, sizeof *kind->rules);
    ml_slice rules = ml_codec_get(sync, "rules");
    ml_reader indexes = ml_codec_contents(ml_codec_get(entry, "rules"));
    for (size_t i = 0; i < cases; i++) {
        kind->rules[i] =
            read_rule(policy, rules, (uint32_t)bounded(ml_decode_value(&indexes), 0, 0, 1e6));
        policy->corrects |= kind->rules[i].correct_ms > 0;
        size_t row = i / 2 / policy->layer_count;
        uint32_t *least = &policy->least_interval_ms[row / ML_RINGS][row % ML_RINGS];
        *least = ML_MIN(*least, kind->rules[i].interval_ms);
    }
}

/* The same bytes, in the policy's own copy of the manifest. */
static ml_slice rebase(const ml_policy *policy, const ml_world *world, ml_slice part) {
    if (!part.size) return part;
    return (ml_slice){policy->manifest.data + (part.data - world->manifest.data), part.size};
}

static void read_kind(ml_policy *policy, const ml_world *world, uint32_t number, ml_slice sync) {
    const ml_kind *source = &world->kinds[number];
    ml_kind_policy *kind = &policy->kinds[number];
    if (!source->name || source->internal) return;
    ml_slice details = rebase(policy, world, source->details);
    *kind = (ml_kind_policy){
        .name = text(details, "name"),
        .fields = ml_alloc(source->field_count, sizeof *kind->fields),
        .field_count = source->field_count,
        .target = source->roles[ML_ROLE_TARGET],
        .follows = source->roles[ML_ROLE_FOLLOWS],
        .allies = source->roles[ML_ROLE_ALLIES],
        .enemies = source->roles[ML_ROLE_ENEMIES],
        .least_see = ML_SEE_OWNER,
        .placed = ml_codec_true(ml_codec_get(details, "placed")),
    };
    aspect_number(kind, (ml_slice){0});
    bool of_instances = source == world->instances;
    if (of_instances && ml_world_kind_number(world, "instance") < 0)
        kind->name = ml_slice_of("instance");
    for (int i = 0; i < (int)source->field_count; i++) {
        bool names_instance = i == source->roles[ML_ROLE_INSTANCE];
        if (i >= ML_BUILTIN_FIELDS && source->fields[i].name)
            read_field(policy, kind, (uint16_t)i, rebase(policy, world, source->fields[i].details),
                       names_instance);
        kind->fields[i].ignored &= !of_instances;
        kind->fields[i].refreshes = i < ML_BUILTIN_FIELDS || i == kind->target || names_instance ||
                                    i == source->roles[ML_INSTANCE_ADMITTED];
    }
    read_kind_policy(policy, kind, sync, ml_codec_get(ml_codec_get(sync, "kinds"), source->name));
}

void ml_policy_read_tick(ml_policy *policy, const ml_world *world) {
    ml_slice settings = ml_codec_get(ml_buffer_slice(&world->manifest), "settings");
    policy->tick_ms = ML_MAX(whole(settings, "tick_ms", 100, 3600000), 1);
}

void ml_policy_read(ml_policy *policy, const ml_world *world) {
    *policy = (ml_policy){0};
    ml_buffer_add(&policy->manifest, world->manifest.data, world->manifest.size);
    ml_slice sync = ml_codec_get(ml_buffer_slice(&policy->manifest), "sync");
    ml_slice summary = ml_codec_get(sync, "summary");
    ml_policy_read_tick(policy, world);
    policy->max_cap = whole(sync, "max_cap", 5000, 1000000);
    policy->cap = whole(sync, "cap", 500, policy->max_cap);
    policy->enters = ML_MAX(whole(sync, "enters", 1000000, 1000000), 1);
    policy->every_ms = whole(sync, "every_ms", 0, 3600000);
    policy->refresh_ms = whole(sync, "refresh_ms", 0, 3600000);
    policy->summary_ms = whole(summary, "interval_ms", 0, 3600000);
    policy->summary_size = (float)bounded(ml_codec_get(summary, "size"), 0, 0, 1e9);
    policy->fog = ml_codec_true(ml_codec_get(sync, "fog"));
    policy->margin = (float)bounded(ml_codec_get(sync, "margin"), 0,
                                    world->geometry.tiled ? ML_LEAST_TILED_MARGIN : 0, 1e6);

    ml_reader layers = ml_codec_contents(ml_codec_get(sync, "layers"));
    do policy->spans[policy->layer_count++] = (float)bounded(ml_decode_value(&layers), 512, 1, 1e9);
    while (ml_reader_more(&layers) && policy->layer_count < ML_MAX_LAYERS);

    memset(policy->least_interval_ms, 0xff, sizeof policy->least_interval_ms);
    policy->kind_count = world->kind_count;
    policy->kinds = ml_alloc(world->kind_count, sizeof *policy->kinds);
    for (uint32_t i = 0; i < world->kind_count; i++) read_kind(policy, world, i, sync);
    policy->lines_ms = 1000;
    for (int relation = ML_RELATION_TEAM; relation < ML_RELATIONS; relation++)
        policy->lines_ms =
            ML_MIN(policy->lines_ms, policy->least_interval_ms[relation][ML_RING_OFF_SCREEN]);
}

void ml_policy_free(ml_policy *policy) {
    for (uint32_t i = 0; i < policy->kind_count; i++) {
        for (uint32_t j = 0; j < policy->kinds[i].field_count; j++)
            free(policy->kinds[i].fields[j].choices.items);
        free(policy->kinds[i].fields);
        free(policy->kinds[i].pushed.items);
        free(policy->kinds[i].aspects.items);
        free(policy->kinds[i].rules);
    }
    free(policy->kinds);
    ml_buffer_free(&policy->manifest);
}

static void describe_fields(const ml_kind_policy *kind, const ml_kind *source, ml_buffer *out) {
    static const char *const audiences[] = {"all", "team", "owner"};
    ml_builder list = ml_build_list(out);
    for (uint32_t i = 0; i < kind->field_count; i++) {
        const ml_field_policy *field = &kind->fields[i];
        if (!field->name.size) continue;
        ml_builder map = ml_build_unsorted_map(ml_builder_item(&list));
        ml_put_number(&map, "number", i);
        ml_put_string(&map, "name", field->name);
        ml_put_text(&map, "see", audiences[field->see]);
        ml_put_member(&map, "type", source->fields[i].details);
        ml_put_member(&map, "layer", source->fields[i].details);
        ml_put_member(&map, "aspect", source->fields[i].details);
        ml_put_member(&map, "component", source->fields[i].details);
        ml_builder_end(&map);
    }
    ml_builder_end(&list);
}

static void describe_kinds(const ml_policy *policy, const ml_world *world, ml_buffer *out) {
    ml_builder list = ml_build_list(out);
    for (uint32_t i = 0; i < policy->kind_count; i++) {
        const ml_kind_policy *kind = &policy->kinds[i];
        if (!kind->name.size) continue;
        ml_builder map = ml_build_unsorted_map(ml_builder_item(&list));
        ml_put_number(&map, "number", i);
        ml_put_string(&map, "name", kind->name);
        ml_put_bool(&map, "placed", kind->placed);
        ml_put_bool(&map, "blocks", world->kinds[i].blocks);
        ml_put_number(&map, "radius", ML_MAX(world->kinds[i].radius, 0));
        ml_put_bool(&map, "tagged", kind->tagged);
        describe_fields(kind, &world->kinds[i], ml_builder_key(&map, "fields"));
        ml_builder_end(&map);
    }
    ml_builder_end(&list);
}

static void describe_layers(const ml_policy *policy, ml_buffer *out) {
    ml_encode_list(out, policy->layer_count + 1u);
    for (int i = 0; i <= policy->layer_count; i++) {
        ml_builder map = ml_build_unsorted_map(out);
        if (i < policy->layer_count)
            ml_put_number(&map, "span", policy->spans[i]);
        else
            ml_put_bool(&map, "summary", true);
        ml_builder_end(&map);
    }
}

void ml_policy_describe(const ml_policy *policy, const ml_world *world, ml_builder *message) {
    ml_slice manifest = ml_buffer_slice(&world->manifest);
    ml_put_member(message, "name", ml_codec_get(manifest, "settings"));
    ml_put_member(message, "tick_ms", ml_codec_get(manifest, "settings"));
    ml_put_bool(message, "fog", policy->fog);
    ml_put_number(message, "max_cap", policy->max_cap);
    ml_put_number(message, "margin", policy->margin);
    describe_layers(policy, ml_builder_key(message, "layers"));
    describe_kinds(policy, world, ml_builder_key(message, "kinds"));
    ml_put_member(message, "commands", manifest);
    ml_put_member(message, "queries", manifest);
}
