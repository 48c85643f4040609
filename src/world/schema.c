#include "world/schema.h"

#include "world/changes.h"
#include "world/compound.h"
#include "world/place.h"

#define ROLE_NAME(role, name) name,
static const char *const role_names[] = {ML_EACH_ROLE(ROLE_NAME)};

static ml_slice name_of(ml_slice entry) { return ml_codec_string(ml_codec_get(entry, "name")); }
static ml_reader list_of(ml_slice entry, const char *key) {
    return ml_codec_contents(ml_codec_get(entry, key));
}
static size_t count_of(ml_slice entry, const char *key) {
    return ml_codec_head(ml_codec_get(entry, key)).count;
}

static bool check_kind(const ml_kind *old, ml_slice entry, ml_error *error) {
    if (!name_of(entry).size) {
        if (!old || !old->by_id.count) return true;
        return ml_fail(error, "the schema drops \"%s\", which still has entities", old->name);
    }
    size_t count = count_of(entry, "fields");
    double radius = ml_codec_number(ml_codec_get(entry, "radius"), 0);
    if (count < ML_BUILTIN_FIELDS || count > ML_MAX_FIELDS || radius < 0 || radius > ML_MAX_RADIUS)
        return ml_fail(error, "the schema of \"%.*s\" is malformed", (int)name_of(entry).size,
                       name_of(entry).data);
    ml_reader fields = list_of(entry, "fields");
    for (uint32_t i = 0; i < count; i++) {
        ml_slice field = ml_decode_value(&fields);
        bool kept = old && i < old->field_count && old->fields[i].name && name_of(field).size;
        ml_value zero = ml_value_decode(ml_codec_get(field, "zero"));
        bool same = !kept || ml_value_equal(zero, old->fields[i].zero);
        ml_value_free(zero);
        if (!same || (i < ML_BUILTIN_FIELDS && (!name_of(field).size || zero != ML_NIL)))
            return ml_fail(error, "the schema changes the meaning of field %u", i);
    }
    return true;
}

/* Packed receipts are hashed by these names, and have no columns to change. */
static bool keeps_names(const ml_kind *old, ml_slice entry) {
    ml_reader fields = list_of(entry, "fields");
    for (uint32_t i = 0; i < old->field_count; i++) {
        const char *name = old->fields[i].name;
        if (!ml_slice_is(name_of(ml_decode_value(&fields)), name ? name : "")) return false;
    }
    return ml_slice_is(name_of(entry), old->name);
}

static bool check(const ml_world *world, ml_slice manifest, ml_error *error) {
    ml_reader whole = ml_reader_of(manifest), kinds = list_of(manifest, "kinds");
    ml_slice space = ml_codec_get(manifest, "space");
    double shape = ml_codec_number(ml_codec_get(space, "shape"), 0);
    double stagger = ml_codec_number(ml_codec_get(space, "stagger"), 0);
    size_t count = count_of(manifest, "kinds");
    if (!ml_decode_value(&whole).size || count > ML_MAX_KINDS || shape < 0 ||
        shape > ML_SHAPE_SQUARE8 || stagger < 0 || stagger > ML_STAGGER_EVEN_COLUMNS)
        return ml_fail(error, "the schema is malformed");
    for (size_t i = 0; i < ML_MAX(count, world->kind_count); i++) {
        ml_slice entry = i < count ? ml_decode_value(&kinds) : (ml_slice){0};
        const ml_kind *old = i < world->kind_count ? &world->kinds[i] : NULL;
        if (!check_kind(old, entry, error)) return false;
        if (old && world->packed_receipts.count && old == world->receipts &&
            !keeps_names(old, entry))
            return ml_fail(error, "the schema changes the fields of receipts");
    }
    return true;
}

static uint64_t column_hash(const ml_kind *kind, const ml_field *field) {
    uint64_t sum = 0;
    for (size_t row = 0; field->values && row < kind->rows.count; row++)
        sum += ml_field_hash(field, kind->rows.items[row], field->values[row]);
    return sum;
}

static void create_column(const ml_kind *kind, ml_field *field, ml_slice entry) {
    field->zero = ml_value_decode(ml_codec_get(entry, "zero"));
    ml_value fill = ml_value_decode(ml_codec_get(entry, "default"));
    if (kind->by_id.count && fill != ML_NIL && !ml_value_equal(fill, field->zero)) {
        field->values = ml_alloc(kind->rows.capacity, sizeof *field->values);
        for (size_t row = 0; row < kind->rows.capacity; row++)
            field->values[row] =
                row < kind->rows.count && kind->rows.items[row] ? ml_value_copy(fill) : field->zero;
    }
    ml_value_free(fill);
}

static void set_indexed(ml_kind *kind, uint32_t number, bool indexed) {
    ml_field *field = &kind->fields[number];
    if (indexed == field->indexed) return;
    field->indexed = indexed;
    ml_ordered_free(&field->index);
    ml_compounds_drop(kind, (int)number);
    for (uint32_t row = 0; indexed && row < kind->rows.count; row++) {
        ml_value value = ml_record_get((ml_record){kind, row}, number);
        if (kind->rows.items[row] && value != ML_NIL)
            ml_ordered_add(&field->index, ml_value_key(value), kind->rows.items[row]);
    }
}

static void adopt_type(ml_kind *kind, uint32_t number, ml_slice type) {
    ml_field *field = &kind->fields[number];
    ml_slice base = ml_codec_string(ml_codec_get(type, "base")),
             choices = ml_codec_get(type, "choices");
    if (!ml_slice_equal(choices, field->choices)) ml_compounds_drop(kind, (int)number);
    field->choices = choices;
    field->numeric = ml_slice_is(base, "int") || ml_slice_is(base, "number");
    /* The rules clear `team` in the members of a team that they remove. */
    field->may_dangle =
        (ml_slice_is(base, "ref") || ml_slice_is(base, "timer")) && number != ML_FIELD_TEAM;
}

static void adopt_field(ml_world *world, ml_kind *kind, uint32_t number, ml_slice entry) {
    ml_field *field = &kind->fields[number];
    ml_slice name = name_of(entry);
    if (!field->name || !ml_slice_is(name, field->name)) {
        world->hash -= column_hash(kind, field);
        if (!name.size) {
            ml_compounds_drop(kind, (int)number);
            ml_field_free(kind, field);
            return;
        }
        if (!field->name) create_column(kind, field, entry);
        free(field->name);
        field->name = ml_copy(name.data, name.size);
        field->salt = ml_hash_bytes(name.data, name.size);
        world->hash += column_hash(kind, field);
    }
    field->details = entry;
    adopt_type(kind, number, ml_codec_get(entry, "type"));
    field->affects_place |= number < ML_BUILTIN_FIELDS;
    set_indexed(kind, number,
                world->role == ML_WORLD_FULL && ml_codec_true(ml_codec_get(entry, "index")));
}

static void rename_kind(ml_world *world, ml_kind *kind, ml_slice name) {
    uint64_t salt = ~ml_hash_bytes(name.data, name.size);
    for (size_t row = 0; row < kind->rows.count; row++) {
        ml_id id = kind->rows.items[row];
        if (id) world->hash += ml_mix(id ^ salt) - ml_mix(id ^ kind->salt);
    }
    free(kind->name);
    kind->name = ml_copy(name.data, name.size);
    kind->salt = salt;
}

static void adopt_kind(ml_world *world, ml_kind *kind, ml_slice entry) {
    ml_slice name = name_of(entry);
    if (!name.size) {
        ml_kind_free(kind);
        return;
    }
    if (!kind->name || !ml_slice_is(name, kind->name)) rename_kind(world, kind, name);
    kind->details = entry;
    kind->internal = ml_codec_true(ml_codec_get(entry, "internal"));

    /* This comes first, since it reads fields that may be going. */
    bool blocks = ml_codec_true(ml_codec_get(entry, "blocks"));
    int32_t radius = (int32_t)ml_codec_number(ml_codec_get(entry, "radius"), 0);
    if (ml_codec_true(ml_codec_get(entry, "ground"))) radius = -1;
    if (world->places && (blocks != kind->blocks || radius != kind->radius))
        for (uint32_t row = 0; row < kind->rows.count; row++)
            if (kind->places[row]) ml_world_unindex(world, (ml_record){kind, row}, ML_FIELD_X);
    kind->blocks = blocks;
    kind->radius = radius;

    uint32_t count = (uint32_t)count_of(entry, "fields"), most = ML_MAX(count, kind->field_count);
    kind->fields = ml_realloc(kind->fields, most, sizeof *kind->fields);
    ml_reader fields = list_of(entry, "fields");
    for (uint32_t i = 0; i < most; i++) {
        if (i >= kind->field_count) kind->fields[i] = (ml_field){.zero = ML_NIL};
        adopt_field(world, kind, i, i < count ? ml_decode_value(&fields) : (ml_slice){0});
    }
    kind->field_count = count;
}

static ml_kind *kind_named(const ml_world *world, const char *name) {
    int number = ml_world_kind_number(world, name);
    return number < 0 ? NULL : &world->kinds[number];
}

static void note_role(const ml_world *world, ml_kind *kind, ml_field_role role) {
    int number = kind->roles[role] = (int16_t)ml_kind_field_number(kind, role_names[role]);
    if (number == ML_NO_FIELD) return;
    ml_field *field = &kind->fields[number];
    field->affects_routing |=
        role == ML_ROLE_OPEN || role == ML_ROLE_PASSES || role == ML_INSTANCE_MAP;
    field->affects_place |= role == ML_ROLE_INSTANCE || kind == world->terrain;
}

static void find_roles(ml_world *world) {
    world->players = kind_named(world, "player");
    world->timers = kind_named(world, "$timer");
    world->handlers = kind_named(world, "$handler");
    world->receipts = kind_named(world, "$receipt");
    world->searches = kind_named(world, "$search");
    world->instances = kind_named(world, "$instance");
    world->terrain = kind_named(world, "$terrain");
    for (ml_kind *kind = world->kinds; kind < world->kinds + world->kind_count; kind++)
        for (int role = 0; role < ML_ROLES; role++) note_role(world, kind, (ml_field_role)role);
}

bool ml_world_set_schema(ml_world *world, ml_slice manifest, ml_error *error) {
    if (!check(world, manifest, error)) return false;
    ml_buffer before = world->manifest; /* `manifest` may point into it */
    world->manifest = (ml_buffer){0};
    ml_buffer_add(&world->manifest, manifest.data, manifest.size);
    manifest = ml_buffer_slice(&world->manifest);

    ml_slice space = ml_codec_get(manifest, "space");
    world->geometry.tiled = space.size > 0;
    world->geometry.layout.shape = (ml_shape)ml_codec_number(ml_codec_get(space, "shape"), 0);
    world->geometry.layout.stagger = (ml_stagger)ml_codec_number(ml_codec_get(space, "stagger"), 0);

    uint32_t count = (uint32_t)count_of(manifest, "kinds"), most = ML_MAX(count, world->kind_count);
    world->kinds = ml_realloc(world->kinds, most, sizeof *world->kinds);
    ml_reader kinds = list_of(manifest, "kinds");
    for (uint32_t i = 0; i < most; i++) {
        if (i >= world->kind_count) world->kinds[i] = (ml_kind){0};
        adopt_kind(world, &world->kinds[i], i < count ? ml_decode_value(&kinds) : (ml_slice){0});
    }
    world->kind_count = count;
    find_roles(world);
    ml_world_reindex(world);
    if (world->log) ml_log_schema(world->log, manifest);
    ml_buffer_free(&before);
    return true;
}

void ml_world_set_rules(ml_world *world, uint64_t version, ml_slice bundle) {
    for (uint32_t i = 0; i < world->kind_count; i++) ml_compounds_drop_unused(&world->kinds[i]);
    world->rules_version = version;
    world->rules.size = 0;
    ml_buffer_add(&world->rules, bundle.data, bundle.size);
    if (world->log) ml_log_rules(world->log, version, bundle);
}

int ml_world_kind_number(const ml_world *world, const char *name) {
    for (uint32_t i = 0; i < world->kind_count; i++)
        if (world->kinds[i].name && !strcmp(world->kinds[i].name, name)) return (int)i;
    return -1;
}

int ml_kind_field_number(const ml_kind *kind, const char *name) {
    for (uint32_t i = 0; i < kind->field_count; i++)
        if (kind->fields[i].name && !strcmp(kind->fields[i].name, name)) return (int)i;
    return -1;
}
