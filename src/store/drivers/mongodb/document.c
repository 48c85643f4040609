#include "store/drivers/mongodb/document.h"

#include "base/utf8.h"
#include "world/roles.h"

/* MongoDB takes 16 MB. A value's BSON can be 30 times its encoding, which must fit a bson_t. */
enum { MAX_DOCUMENT_BYTES = 15 << 20, MAX_ENCODED_BYTES = 32 << 20 };

/* What a declared type says about a value's BSON form. NULL is `any`. */
typedef struct form form;
struct form {
    bool fractional, record;
    form *item; /* of a list or a map */
    ML_VEC(form *) members;
    ml_slice name; /* as a member of a record */
};

typedef struct {
    char *key; /* NULL if it is not shown */
    form *form;
} field_form;

struct ml_document_schema {
    const ml_world *world;
    ML_VEC(field_form) fields;
    size_t *first_field; /* by kind */
};

static bool is_key(ml_slice name) {
    if (!name.size || name.data[0] == '$') return false;
    return !memchr(name.data, 0, name.size) && !memchr(name.data, '.', name.size);
}

static form *form_of(ml_slice type) {
    if (!type.size) return NULL;
    ml_slice base = ml_codec_string(ml_codec_get(type, "base"));
    form *self = ML_NEW(form);
    self->fractional = ml_slice_is(base, "number");
    self->record = ml_slice_is(base, "record") || ml_slice_is(base, "tile");
    self->item = form_of(ml_codec_get(type, "item"));
    if (ml_slice_is(base, "tile")) {
        ML_PUSH(self->members, ml_copy(&(form){.name = ml_slice_of("x")}, sizeof(form)));
        ML_PUSH(self->members, ml_copy(&(form){.name = ml_slice_of("y")}, sizeof(form)));
    }
    for (ml_reader in = ml_codec_contents(ml_codec_get(type, "fields")); ml_reader_more(&in);) {
        ml_slice name = ml_decode_item(&in).bytes;
        form *member = form_of(ml_decode_value(&in));
        if (!member) break;
        member->name = name;
        self->record &= is_key(name);
        ML_PUSH(self->members, member);
    }
    return self;
}

static void free_form(form *self) {
    if (!self) return;
    free_form(self->item);
    for (size_t i = 0; i < self->members.count; i++) free_form(self->members.items[i]);
    free(self->members.items);
    free(self);
}

/* Keys with one leading underscore are ours, so a game's gets a second. */
static char *key_of(const ml_field *field) {
    ml_slice alias = ml_codec_string(ml_codec_get(field->details, "alias"));
    if (!field->name) return NULL;
    if (!strcmp(field->name, "$login")) return ml_strdup("_account");
    if (alias.size) return ml_copy(alias.data, alias.size);
    if (!strcmp(field->name, "$plan")) return ml_strdup("_plan");
    if (!strcmp(field->name, "$home")) return ml_strdup("_home");
    if (*field->name == '$') return NULL;
    ml_buffer key = {0};
    ml_buffer_printf(&key, "%s%s", *field->name == '_' ? "_" : "", field->name);
    return (char *)ml_buffer_cstring(&key);
}

static char *terrain_key_of(const ml_field *field) {
    if (field->name && !strcmp(field->name, "$name")) return ml_strdup("terrain");
    if (field->name && !strcmp(field->name, "$instance")) return ml_strdup("instance");
    return key_of(field);
}

bool ml_kind_has_documents(const ml_world *world, const ml_kind *kind) {
    return !kind->internal || kind == world->terrain;
}

/* A `$terrain` that has been reset lingers until the next generation. */
bool ml_has_document(const ml_world *world, ml_record record) {
    return record.kind && ml_kind_has_documents(world, record.kind) &&
           (record.kind != world->terrain || ml_role_get(record, ML_TERRAIN_NAME) != ML_NIL);
}

ml_document_schema *ml_document_schema_new(const ml_world *world) {
    ml_document_schema *schema = ML_NEW(ml_document_schema);
    schema->world = world;
    schema->first_field = ml_alloc(world->kind_count + 1, sizeof *schema->first_field);
    for (uint32_t number = 0; number < world->kind_count; number++) {
        const ml_kind *kind = &world->kinds[number];
        schema->first_field[number] = schema->fields.count;
        for (uint32_t i = 0; i < kind->field_count; i++) {
            bool tile = world->geometry.tiled && (i == ML_FIELD_X || i == ML_FIELD_Y);
            char *key = kind == world->terrain ? terrain_key_of(&kind->fields[i])
                        : kind->internal       ? NULL
                                               : key_of(&kind->fields[i]);
            ml_slice type = key ? ml_codec_get(kind->fields[i].details, "type") : (ml_slice){0};
            ML_PUSH(schema->fields, (field_form){key, tile ? NULL : form_of(type)});
        }
    }
    return schema;
}

void ml_document_schema_free(ml_document_schema *schema) {
    if (!schema) return;
    for (size_t i = 0; i < schema->fields.count; i++) {
        free(schema->fields.items[i].key);
        free_form(schema->fields.items[i].form);
    }
    free(schema->fields.items);
    free(schema->first_field);
    free(schema);
}

static const field_form *fields_of(const ml_document_schema *schema, ml_record record) {
    return schema->fields.items + schema->first_field[record.kind - schema->world->kinds];
}

bool ml_document_shows(const ml_document_schema *schema, ml_record record, uint64_t field) {
    return field < record.kind->field_count && fields_of(schema, record)[field].key;
}

/* Values */

static void add_value(bson_t *parent, ml_slice key, ml_slice encoded, const form *type);

static ml_slice index_key(size_t index, char room[static 16]) {
    const char *key;
    size_t size = bson_uint32_to_string((uint32_t)index, &key, room, 16);
    return (ml_slice){(const uint8_t *)key, size};
}

#define KEY(slice) (const char *)(slice).data, (int)(slice).size

/* A map becomes an array of { k, v }, which is the form that $arrayToObject takes. */
static void add_array(bson_t *parent, ml_slice key, ml_slice encoded, const form *item) {
    bson_t list, pair;
    char room[16];
    bool is_list = ml_codec_head(encoded).tag == ML_TAG_LIST;
    bson_append_array_begin(parent, KEY(key), &list);
    ml_reader in = ml_codec_contents(encoded);
    for (size_t i = 0; ml_reader_more(&in); i++) {
        ml_slice index = index_key(i, room);
        if (is_list) {
            add_value(&list, index, ml_decode_value(&in), item);
            continue;
        }
        bson_append_document_begin(&list, KEY(index), &pair);
        add_value(&pair, ml_slice_of("k"), ml_decode_value(&in), NULL);
        add_value(&pair, ml_slice_of("v"), ml_decode_value(&in), item);
        bson_append_document_end(&list, &pair);
    }
    bson_append_array_end(parent, &list);
}

static void add_record(bson_t *parent, ml_slice key, ml_slice encoded, const form *type) {
    bson_t record;
    bson_append_document_begin(parent, KEY(key), &record);
    bool filled = ml_codec_head(encoded).tag == ML_TAG_MAP;
    for (ml_reader in = ml_codec_contents(encoded); filled && ml_reader_more(&in);) {
        ml_slice name = ml_codec_string(ml_decode_value(&in)), value = ml_decode_value(&in);
        for (size_t i = 0; i < type->members.count; i++)
            if (ml_slice_equal(name, type->members.items[i]->name))
                add_value(&record, name, value, type->members.items[i]);
    }
    bson_append_document_end(parent, &record);
}

static void add_value(bson_t *parent, ml_slice key, ml_slice encoded, const form *type) {
    ml_item head = ml_codec_head(encoded);
    const char *text = head.bytes.size ? (const char *)head.bytes.data : "";
    bool table = head.tag == ML_TAG_LIST || head.tag == ML_TAG_MAP;
    if (table && type && type->record)
        add_record(parent, key, encoded, type);
    else if (table)
        add_array(parent, key, encoded, type ? type->item : NULL);
    else if (head.tag == ML_TAG_FLOAT || (head.tag == ML_TAG_INT && type && type->fractional))
        bson_append_double(parent, KEY(key), head.number);
    else if (head.tag == ML_TAG_INT || head.tag == ML_TAG_REF)
        bson_append_int64(parent, KEY(key), (int64_t)head.number);
    else if (head.tag == ML_TAG_STRING && ml_utf8_valid(head.bytes))
        bson_append_utf8(parent, KEY(key), text, (int)head.bytes.size);
    else if (head.tag == ML_TAG_STRING || head.tag == ML_TAG_PLAN)
        bson_append_binary(parent, KEY(key), BSON_SUBTYPE_BINARY, (const uint8_t *)text,
                           (uint32_t)head.bytes.size);
    else if (head.tag == ML_TAG_NIL)
        bson_append_null(parent, KEY(key));
    else
        bson_append_bool(parent, KEY(key), head.tag == ML_TAG_TRUE);
}

static void add_plan(bson_t *parent, const char *key, const ml_plan *plan) {
    bson_t list, point;
    char room[16];
    BSON_APPEND_ARRAY_BEGIN(parent, key, &list);
    for (uint32_t i = 0; i < plan->count; i++) {
        ml_slice index = index_key(i, room);
        bson_append_document_begin(&list, KEY(index), &point);
        BSON_APPEND_DOUBLE(&point, "x", plan->points[i].x);
        BSON_APPEND_DOUBLE(&point, "y", plan->points[i].y);
        BSON_APPEND_INT64(&point, "time", plan->start + plan->points[i].after_ms);
        bson_append_document_end(&list, &point);
    }
    bson_append_array_end(parent, &list);
}

/* Entities */

/* False if it was left out for its size. */
static bool add_field(bson_t *document, const field_form *field, ml_value value,
                      ml_buffer *scratch) {
    ml_slice key = ml_slice_of(field->key), encoded = ml_value_bytes(value);
    if (!encoded.size) {
        scratch->size = 0;
        ml_value_encode(scratch, value);
        add_value(document, key, ml_buffer_slice(scratch), field->form);
        return true;
    }
    if (encoded.size > MAX_ENCODED_BYTES) return false;
    ML_SCOPED_BSON(part);
    const ml_plan *plan = ml_to_plan(value);
    if (plan)
        add_plan(&part, field->key, plan);
    else
        add_value(&part, key, encoded, field->form);
    return document->len + part.len <= MAX_DOCUMENT_BYTES && bson_concat(document, &part);
}

void ml_document_build(const ml_document_schema *schema, ml_record record, bson_t *document) {
    const field_form *fields = fields_of(schema, record);
    bool moving = ml_record_get(record, ML_FIELD_PLAN) != ML_NIL;
    ML_SCOPED_BSON(omitted);
    ML_SCOPED_BUFFER(scratch);
    char room[16];
    bson_reinit(document);
    BSON_APPEND_INT64(document, "_id", (int64_t)ml_record_id(record));
    BSON_APPEND_UTF8(document, "kind", record.kind->name);
    for (uint32_t i = 0; i < record.kind->field_count; i++) {
        ml_value value = ml_record_get(record, i);
        if (!fields[i].key || value == ML_NIL || (moving && (i == ML_FIELD_X || i == ML_FIELD_Y)))
            continue;
        if (add_field(document, &fields[i], value, &scratch)) continue;
        ml_slice index = index_key(bson_count_keys(&omitted), room);
        bson_append_utf8(&omitted, KEY(index), fields[i].key, -1);
    }
    if (!bson_empty(&omitted)) BSON_APPEND_ARRAY(document, "_omitted", &omitted);
}
