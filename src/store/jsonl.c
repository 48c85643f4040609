#include "store/jsonl.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "store/database.h"
#include "world/maps.h"
#include "world/receipts.h"
#include "world/schema.h"

enum { MAX_LINE_BYTES = 256 << 20, MAX_COORDINATE = 1 << 24 };
#define MAX_SEQUENCE 0x1p42
#define MAX_TIME 0x1p50

/* Writing */

static void write_header(const ml_world *world, ml_buffer *line) {
    ml_buffer_printf(line,
                     "{\"marchland\":%d,\"sequence\":%" PRIu64 ",\"time\":%" PRId64
                     ",\"next_id\":%" PRIu64 ",\"rules_version\":%" PRIu64 ",\"manifest\":",
                     ML_STORE_FORMAT, world->sequence, world->time, world->next_id,
                     world->rules_version);
    ml_tagged_write(line, ml_buffer_slice(&world->manifest), 1);
    ml_buffer_text(line, ",\"rules\":");
    ml_tagged_write(line, ml_buffer_slice(&world->rules), 1);
    ml_buffer_text(line, "}\n");
}

static void write_entity(ml_record record, ml_buffer *line, ml_buffer *scratch) {
    ml_buffer_printf(line, "{\"id\":%" PRIu64 ",\"kind\":", ml_record_id(record));
    ml_json_string(line, ml_slice_of(record.kind->name));
    ml_buffer_text(line, ",\"fields\":{");
    for (uint32_t i = 0, written = 0; i < record.kind->field_count; i++) {
        ml_value value = ml_record_get(record, i);
        if (value == record.kind->fields[i].zero) continue;
        if (written++) ml_buffer_byte(line, ',');
        ml_json_string(line, ml_slice_of(record.kind->fields[i].name));
        ml_buffer_byte(line, ':');
        scratch->size = 0;
        ml_value_encode(scratch, value);
        if (value == ML_NIL) /* a null member would read as one that is left out */
            ml_buffer_text(line, "{\"$encoded\":\"00\"}");
        else
            ml_tagged_write(line, ml_buffer_slice(scratch), 2);
    }
    ml_buffer_text(line, "}}\n");
}

static bool put(ml_buffer *line, FILE *file) {
    size_t size = line->size;
    line->size = 0;
    return fwrite(line->data, 1, size, file) == size;
}

bool ml_jsonl_write(ml_world *world, FILE *file) {
    ml_world_unpack_receipts(world);
    ML_SCOPED_BUFFER(line);
    ML_SCOPED_BUFFER(scratch);
    write_header(world, &line);
    for (uint32_t kind = 0; kind < world->kind_count; kind++) {
        ml_cursor cursor = ml_ordered_seek(&world->kinds[kind].by_id, 0, 0);
        for (const ml_entry *entry; (entry = ml_cursor_next(&cursor));) {
            write_entity(ml_world_find(world, entry->id), &line, &scratch);
            if (!put(&line, file)) return false;
        }
    }
    ml_buffer_printf(&line, "{\"end\":true,\"state_hash\":\"%016" PRIx64 "\"}\n", world->hash);
    return put(&line, file) && fflush(file) == 0;
}

/* Reading */

typedef struct {
    ml_world *world;
    ml_buffer decoded, scratch;
    bool begun, ended, edited;
} importer;

static bool read_integer(ml_slice object, const char *key, double most, uint64_t *number,
                         ml_error *error) {
    ml_item item = ml_codec_head(ml_codec_get(object, key));
    if (item.tag != ML_TAG_INT || item.number < 1 || item.number > most)
        return ml_fail(error, "\"%s\" must be a whole number from 1 to %.0f", key, most);
    *number = (uint64_t)item.number;
    return true;
}

static bool untag(importer *self, ml_slice decoded, ml_error *error) {
    self->scratch.size = 0;
    return ml_tagged_read(decoded, &self->scratch, error);
}

static bool untag_object(importer *self, ml_slice header, const char *key, ml_error *error) {
    ml_slice decoded = ml_codec_get(header, key);
    if (ml_codec_head(decoded).tag == ML_TAG_MAP) return untag(self, decoded, error);
    return ml_fail(error, "\"%s\" must be an object", key);
}

/* A bundle of format 1 has none. */
static bool check_maps(ml_slice bundle, ml_error *error) {
    ml_slice packed = ml_codec_get(bundle, "maps");
    ml_maps maps = {0};
    bool ok = !packed.size || ml_maps_read(&maps, packed, ml_codec_get(bundle, "settings"), error);
    ml_maps_free(&maps);
    return ok;
}

static bool read_header(importer *self, ml_slice header, ml_error *error) {
    ml_world *world = self->world;
    double format = ml_codec_number(ml_codec_get(header, "marchland"), 0);
    if (format < 1) return ml_fail(error, "this is not how `marchland export` begins a file");
    if (format > ML_STORE_FORMAT) return ml_fail(error, "a newer Marchland wrote this file");
    uint64_t time = 0, version = 0;
    if (!read_integer(header, "sequence", MAX_SEQUENCE, &world->sequence, error) ||
        !read_integer(header, "time", MAX_TIME, &time, error) ||
        !read_integer(header, "next_id", (double)ML_MAX_ID, &world->next_id, error) ||
        !read_integer(header, "rules_version", MAX_SEQUENCE, &version, error) ||
        !untag_object(self, header, "manifest", error) ||
        !ml_world_set_schema(world, ml_buffer_slice(&self->scratch), error) ||
        !untag_object(self, header, "rules", error) ||
        !check_maps(ml_buffer_slice(&self->scratch), error))
        return false;
    world->time = (ml_time)time;
    ml_world_set_rules(world, version, ml_buffer_slice(&self->scratch));
    return self->begun = true;
}

/* The engine trusts these; the others are checked against their types, in Lua. */
static const char *builtin_fault(uint32_t field, ml_value value) {
    if (value == ML_NIL || field >= ML_BUILTIN_FIELDS) return NULL;
    if (field == ML_FIELD_PLAN) return ml_to_plan(value) ? NULL : "it is not a plan";
    if (field == ML_FIELD_OWNER || field == ML_FIELD_TEAM)
        return ml_is_ref(value) ? NULL : "it must be a ref, such as {\"$ref\":17}";
    return ml_is_number(value) && fabs(ml_to_number(value)) < MAX_COORDINATE
               ? NULL
               : "it must be a coordinate";
}

static bool read_field(importer *self, ml_record record, ml_slice key, ml_slice decoded,
                       ml_error *error) {
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)key.size, key.data);
    int field = ml_kind_field_number(record.kind, name);
    if (field < 0) return ml_fail(error, "%s has no field \"%s\"", record.kind->name, name);
    ml_error cause;
    if (!untag(self, decoded, &cause)) return ml_fail(error, "%s: %s", name, cause.message);
    ml_value value = ml_value_decode(ml_buffer_slice(&self->scratch));
    const char *fault = builtin_fault((uint32_t)field, value);
    ml_world_set(self->world, record, (uint32_t)field, value);
    return !fault || ml_fail(error, "%s: %s", name, fault);
}

static bool read_entity(importer *self, ml_slice entity, ml_error *error) {
    ml_slice kind_name = ml_codec_string(ml_codec_get(entity, "kind"));
    ml_slice fields = ml_codec_get(entity, "fields");
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)kind_name.size,
             kind_name.size ? (char *)kind_name.data : "");
    int kind = ml_world_kind_number(self->world, name);
    ml_id id = 0;
    if (!read_integer(entity, "id", (double)ML_MAX_ID - 1, &id, error)) return false;
    if (ml_world_find(self->world, id).kind)
        return ml_fail(error, "id %" PRIu64 " comes twice", id);
    if (kind < 0) return ml_fail(error, "\"%s\" is not a kind in the manifest", name);
    if (ml_codec_head(fields).tag != ML_TAG_MAP || ml_codec_head(entity).count != 3)
        return ml_fail(error, "an entity has just \"id\", \"kind\" and an object of \"fields\"");
    self->world->next_id = ML_MAX(self->world->next_id, id + 1);
    ml_record record = ml_world_spawn(self->world, id, (uint32_t)kind);
    for (ml_reader in = ml_codec_contents(fields); ml_reader_more(&in);) {
        ml_slice key = ml_decode_item(&in).bytes;
        if (!read_field(self, record, key, ml_decode_value(&in), error)) return false;
    }
    return true;
}

static bool read_line(importer *self, ml_slice text, ml_error *error) {
    self->decoded.size = 0;
    if (self->ended) return ml_fail(error, "there is more after the line that ends the world");
    if (!ml_json_decode(text, &self->decoded, error)) return false;
    ml_slice object = ml_buffer_slice(&self->decoded);
    if (!self->begun) return read_header(self, object, error);
    if (!ml_codec_true(ml_codec_get(object, "end"))) return read_entity(self, object, error);
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, self->world->hash);
    self->edited = !ml_slice_is(ml_codec_string(ml_codec_get(object, "state_hash")), hash);
    return self->ended = true;
}

/* False at the end of the file. Stops early on a line that is too long. */
static bool next_line(FILE *file, ml_buffer *line) {
    line->size = 0;
    int byte;
    while ((byte = getc_unlocked(file)) != EOF && byte != '\n' && line->size <= MAX_LINE_BYTES)
        ml_buffer_byte(line, (uint8_t)byte);
    return byte != EOF || line->size;
}

static bool read_lines(importer *self, FILE *file, size_t *number, ml_error *error) {
    ML_SCOPED_BUFFER(line);
    for (*number = 1; next_line(file, &line); ++*number) {
        if (line.size > MAX_LINE_BYTES) return ml_fail(error, "the line is longer than 256 MB");
        const char *text = ml_buffer_cstring(&line);
        if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
            return ml_fail(error, "the file is in UTF-16; save it as UTF-8");
        size_t skipped = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
        skipped += strspn(text + skipped, " \t\r");
        ml_slice rest = {line.data + skipped, line.size - skipped};
        if (rest.size && !read_line(self, rest, error)) return false;
    }
    if (ferror(file)) return ml_fail(error, "%s", strerror(errno));
    return self->ended || ml_fail(error, "the file is cut short: it has no {\"end\":true} line");
}

ml_world *ml_jsonl_read(FILE *file, const char *name, bool *edited, ml_error *error) {
    importer self = {.world = ml_world_new(ML_WORLD_COPY)};
    ml_error cause;
    size_t number;
    bool ok = read_lines(&self, file, &number, &cause);
    ml_buffer_free(&self.decoded);
    ml_buffer_free(&self.scratch);
    *edited = self.edited;
    if (ok) return self.world;
    ml_world_free(self.world);
    return ML_FAIL_NULL(error, "%s:%zu: %s", name, number, cause.message);
}
