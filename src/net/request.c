#include "net/request.h"

#include <math.h>

#include "base/json.h"
#include "base/utf8.h"
#include "view/message.h"

static ml_buffer text_of(ml_item item) {
    ml_buffer text = {0};
    if (item.tag == ML_TAG_STRING)
        ml_buffer_add(&text, item.bytes.data, item.bytes.size);
    else
        ml_json_number(&text, item.number);
    return text;
}

bool ml_pick_members(ml_slice map, const char *const *keys, ml_slice *values) {
    for (size_t i = 0; keys[i]; i++) values[i] = (ml_slice){0};
    ml_reader in = ml_reader_of(map);
    bool known = ml_decode_item(&in).tag == ML_TAG_MAP;
    for (bool is_map = known; is_map && ml_reader_more(&in);) {
        ml_slice key = ml_decode_item(&in).bytes, value = ml_decode_value(&in);
        size_t i = 0;
        while (keys[i] &&
               !(key.size && *key.data == (uint8_t)*keys[i] && ml_slice_is(key, keys[i])))
            i++;
        if (keys[i]) values[i] = value;
        known &= keys[i] != NULL;
    }
    return known;
}

/* The binary form. A value is taken, or refused, as ml_json_decode would take its JSON. */

/* What a first pass finds, so that the second can take a map's members in any order. */
typedef struct {
    ml_slice frame;
    const uint8_t **ends; /* by the offset at which a value begins */
    const uint8_t *nul;   /* the first in any string */
} outline;

typedef struct {
    ml_buffer key;
    const uint8_t *value;
} map_member;

static bool is_key(ml_reader in) {
    ml_tag tag = ml_decode_item(&in).tag;
    return tag == ML_TAG_STRING || tag == ML_TAG_INT || tag == ML_TAG_REF;
}

/* Whether the value is well formed, and is one that JSON could hold. */
static bool scan(outline *found, ml_reader *in, int depth) {
    const uint8_t *start = in->at;
    ml_item item = ml_decode_item(in);
    bool is_map = item.tag == ML_TAG_MAP;
    if (in->failed || item.tag == ML_TAG_PLAN || !ml_utf8_valid(item.bytes)) return false;
    if ((is_map || item.tag == ML_TAG_LIST) && depth == ML_CODEC_MAX_DEPTH) return false;
    if (item.bytes.size && !found->nul) found->nul = memchr(item.bytes.data, 0, item.bytes.size);
    for (size_t i = 0; i < item.count; i++) {
        if (is_map && !(is_key(*in) && scan(found, in, depth + 1))) return false;
        if (!scan(found, in, depth + 1)) return false;
    }
    found->ends[start - found->frame.data] = in->at;
    return true;
}

static const uint8_t *end_of(const outline *found, const uint8_t *value) {
    return found->ends[value - found->frame.data];
}

static int by_key(const void *a, const void *b) {
    return ml_slice_compare(ml_buffer_slice(&((const map_member *)a)->key),
                            ml_buffer_slice(&((const map_member *)b)->key));
}

static bool convert(const outline *found, const uint8_t *value, const char *key, ml_buffer *out,
                    ml_error *error);

/* Keys become text and are sorted, and a nil member is left out. */
static bool convert_map(const outline *found, ml_reader in, ml_buffer *out, ml_error *error) {
    ML_VEC(map_member) members = {0};
    for (; ml_reader_more(&in); in.at = end_of(found, in.at)) {
        ml_item key = ml_decode_item(&in);
        if (*in.at != ML_TAG_NIL) ML_PUSH(members, (map_member){text_of(key), in.at});
    }
    if (members.count) qsort(members.items, members.count, sizeof(map_member), by_key);
    ml_encode_map(out, members.count);
    bool ok = true;
    for (size_t i = 0; ok && i < members.count; i++) {
        map_member *each = &members.items[i];
        const char *key = ml_buffer_cstring(&each->key);
        ml_encode_text(out, key);
        ok = i && !by_key(each - 1, each) ? ml_fail(error, "the key \"%.64s\" appears twice", key)
                                          : convert(found, each->value, key, out, error);
    }
    for (size_t i = 0; i < members.count; i++) ml_buffer_free(&members.items[i].key);
    free(members.items);
    return ok;
}

/* Appends the value's canonical form. An error calls the value `key`. */
static bool convert(const outline *found, const uint8_t *value, const char *key, ml_buffer *out,
                    ml_error *error) {
    ml_reader in = {value, end_of(found, value), false};
    ml_item item = ml_decode_item(&in);
    if (item.tag == ML_TAG_MAP) return convert_map(found, in, out, error);
    if (fabs(item.number) >= 0x1p53)
        return ml_fail(error, "\"%.64s\" is too large a number to hold exactly", key);
    if (item.tag == ML_TAG_REF) item.tag = ML_TAG_INT;
    ml_encode_item(out, &item);
    for (; ml_reader_more(&in); in.at = end_of(found, in.at))
        if (!convert(found, in.at, key, out, error)) return false;
    return true;
}

static bool decode_binary(ml_slice frame, ml_buffer *out, ml_error *error) {
    ML_SCOPED const uint8_t **ends = ml_realloc(NULL, frame.size, sizeof *ends);
    outline found = {frame, ends, NULL};
    ml_reader in = {frame.data + 1, frame.data + frame.size, false};
    if (!scan(&found, &in, 0) || ml_reader_more(&in))
        return ml_fail(error, "the binary message is malformed by byte %td, or nested over %d deep",
                       in.at - frame.data, ML_CODEC_MAX_DEPTH);
    if (found.nul)
        return ml_fail(error, "the text holds a NUL character at byte %td", found.nul - frame.data);
    if (convert(&found, frame.data + 1, "value", out, error)) return true;
    out->size = 0;
    return false;
}

/* JSON that does not decode */

/* Decodes one member of the outer object, if it is the op or the id, into `found`. */
static void salvage_member(ml_slice member, ml_buffer *found, size_t *count) {
    if (member.size > (size_t)8 * ML_MAX_NAME_BYTES) return;
    ML_SCOPED_BUFFER(text);
    ML_SCOPED_BUFFER(value);
    ml_buffer_byte(&text, '{');
    ml_buffer_add(&text, member.data, member.size);
    ml_buffer_byte(&text, '}');
    ml_json_decode(ml_buffer_slice(&text), &value, NULL);
    ml_slice map = ml_buffer_slice(&value);
    if (ml_codec_get(map, "op").size || ml_codec_get(map, "id").size) {
        ml_reader pair = ml_codec_contents(map);
        ml_buffer_add(found, pair.at, (size_t)(pair.end - pair.at));
        ++*count;
    }
}

/* Makes a map of the op and id of JSON that is broken elsewhere. */
static void salvage(ml_slice text, ml_buffer *out) {
    enum { MAX_MEMBERS = 8 };
    ml_builder found = ml_build_unsorted_map(out);
    bool quoted = false;
    for (size_t i = 0, start = 0, depth = 0, members = 0; i < text.size && members < MAX_MEMBERS;
         i++) {
        uint8_t c = text.data[i];
        i += quoted && c == '\\';
        quoted ^= c == '"';
        if (quoted) continue;
        if (depth == 1 && (c == ',' || c == '}')) {
            salvage_member((ml_slice){text.data + start, i - start}, out, &found.count);
            members++;
        }
        if (depth == 0 || (depth == 1 && c == ',')) start = i + 1;
        depth += (c == '{' || c == '[') - (depth && (c == '}' || c == ']'));
    }
    ml_builder_end(&found);
}

bool ml_request_decode(ml_slice frame, ml_buffer *storage, ml_envelope *envelope, ml_error *error) {
    storage->size = 0;
    bool binary = frame.size && frame.data[0] == ML_MESSAGE_MAP;
    bool ok = (binary ? decode_binary : ml_json_decode)(frame, storage, error);
    if (!ok && !binary) salvage(frame, storage);
    ml_slice body = ml_buffer_slice(storage), found[2];
    ml_pick_members(body, (const char *const[]){"op", "id", NULL}, found);
    ml_slice id = found[1];
    ml_item head = ml_codec_head(id);
    bool id_fits = head.tag == ML_TAG_STRING ? ml_is_name(head.bytes)
                                             : head.tag == ML_TAG_INT || head.tag == ML_TAG_FLOAT;
    *envelope = (ml_envelope){body, ml_codec_string(found[0]), id_fits ? id : (ml_slice){0}};
    if (!ok) return false;
    if (!envelope->op.size) return ml_fail(error, "a message must be an object with an \"op\"");
    return id_fits || !id.size ||
           ml_fail(error, "\"id\" must be a number, or text of 1 to %d bytes", ML_MAX_NAME_BYTES);
}
