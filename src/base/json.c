#include "base/json.h"

#include <cJSON.h>
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/utf8.h"

/* Whether it stands for itself in a string. */
static bool is_plain(uint8_t c) { return c >= 0x20 && c < 0x7f && c != '"' && c != '\\'; }

/* What cJSON would recurse into, or cut short without a word. */
static bool screen(ml_slice text, ml_error *error) {
    uint8_t any = 0;
    for (size_t i = 0; i < text.size; i++) any |= text.data[i];
    if (any >= 0x80 && !ml_utf8_valid(text)) return ml_fail(error, "the text is not valid UTF-8");
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        if (quoted && is_plain(c)) continue;
        bool escape = quoted && c == '\\';
        if (!c || (escape && text.size - i > 5 && !memcmp(text.data + i + 1, "u0000", 5)))
            return ml_fail_as(error, "nul", i + 1, "the text holds a NUL character at byte %zu", i);
        i += escape;
        quoted ^= c == '"';
        if (!quoted) depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth > ML_CODEC_MAX_DEPTH)
            return ml_fail(error, "the JSON is nested more than %d deep", ML_CODEC_MAX_DEPTH);
    }
    return true;
}

typedef struct {
    const cJSON *node;
} member;

static int by_key(const void *a, const void *b) {
    return strcmp(((const member *)a)->node->string, ((const member *)b)->node->string);
}

static bool convert(const cJSON *node, const char *key, ml_buffer *out, ml_error *error);

static bool convert_object(const cJSON *object, ml_buffer *out, ml_error *error) {
    ML_VEC(member) members = {0};
    for (const cJSON *child = object->child; child; child = child->next)
        if (!cJSON_IsNull(child)) ML_PUSH(members, (member){child});
    if (members.count) qsort(members.items, members.count, sizeof *members.items, by_key);
    ml_encode_map(out, members.count);
    bool ok = true;
    for (size_t i = 0; ok && i < members.count; i++) {
        const cJSON *child = members.items[i].node;
        ml_encode_text(out, child->string);
        ok = i && !by_key(&members.items[i - 1], &members.items[i])
                 ? ml_fail(error, "the key \"%.64s\" appears twice", child->string)
                 : convert(child, child->string, out, error);
    }
    free(members.items);
    return ok;
}

static bool convert(const cJSON *node, const char *key, ml_buffer *out, ml_error *error) {
    if (cJSON_IsObject(node)) return convert_object(node, out, error);
    if (cJSON_IsArray(node)) {
        ml_encode_list(out, (size_t)cJSON_GetArraySize(node));
        for (const cJSON *child = node->child; child; child = child->next)
            if (!convert(child, key, out, error)) return false;
    } else if (cJSON_IsNumber(node)) {
        if (!(fabs(node->valuedouble) < 0x1p53))
            return ml_fail(error, "\"%.64s\" is too large a number to hold exactly", key);
        ml_encode_number(out, node->valuedouble);
    } else if (cJSON_IsString(node)) {
        ml_encode_text(out, node->valuestring);
    } else if (cJSON_IsBool(node)) {
        ml_encode_bool(out, cJSON_IsTrue(node));
    } else {
        ml_encode_nil(out);
    }
    return true;
}

/* Names the key before the fault, so that `"troops": NaN` is refused by name. */
static bool fail_at(const char *text, const char *fault, ml_error *error) {
    size_t position = (size_t)(fault - text) + 1;
    const char *close = fault;
    while (close > text && strchr(" \t\r\n:-", close[-1])) close--;
    bool after_key =
        close - text > 1 && close[-1] == '"' && memchr(close, ':', (size_t)(fault - close));
    const char *open = after_key ? memrchr(text, '"', (size_t)(close - 1 - text)) : NULL;
    if (open && close - open <= 66)
        return ml_fail_as(error, "syntax", position, "the value of %.*s is not valid JSON",
                          (int)(close - open), open);
    return ml_fail_as(error, "syntax", position, "the text is not valid JSON at byte %td",
                      fault - text);
}

/* cJSON needs no lock so long as cJSON_GetErrorPtr, cJSON_InitHooks and setlocale are not called.
 */
cJSON *ml_json_parse(const char *text, size_t size, const char **fault) {
    *fault = text;
    return cJSON_ParseWithLengthOpts(text, size + 1, fault, true);
}

bool ml_json_decode(ml_slice text, ml_buffer *out, ml_error *error) {
    if (!screen(text, error)) return false;
    ML_SCOPED char *copy = ml_copy(text.data, text.size);
    const char *fault;
    size_t start = out->size;
    cJSON *root = ml_json_parse(copy, text.size, &fault);
    bool ok = root ? convert(root, "value", out, error) : fail_at(copy, fault, error);
    if (!ok) out->size = start;
    cJSON_Delete(root);
    return ok;
}

void ml_json_string(ml_buffer *out, ml_slice text) {
    ml_buffer_byte(out, '"');
    for (size_t i = 0; i < text.size;) {
        size_t start = i;
        while (i < text.size && is_plain(text.data[i])) i++;
        ml_buffer_add(out, text.data + start, i - start);
        if (i == text.size) break;
        uint8_t c = text.data[i];
        size_t length = ml_utf8_length(text.data + i, text.size - i);
        if (!length)
            ml_buffer_text(out, "\\ufffd");
        else if (c == '"' || c == '\\')
            ml_buffer_printf(out, "\\%c", c);
        else if (c == '\n')
            ml_buffer_text(out, "\\n");
        else if (c < 0x20 || c == 0x7f)
            ml_buffer_printf(out, "\\u%04x", c);
        else
            ml_buffer_add(out, text.data + i, length);
        i += length ? length : 1;
    }
    ml_buffer_byte(out, '"');
}

void ml_json_number(ml_buffer *out, double finite) {
    char digits[32], *end = digits + sizeof digits, *at = end;
    if (fabs(finite) <= 0x1p53 && finite == (double)(int64_t)finite) {
        for (uint64_t left = (uint64_t)fabs(finite); left || at == end; left /= 10)
            *--at = (char)('0' + left % 10);
        if (finite < 0) *--at = '-';
        ml_buffer_add(out, at, (size_t)(end - at));
        return;
    }
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, finite);
        if (strtod(digits, NULL) == finite) break;
    }
    ml_buffer_text(out, digits);
}

static void write_value(ml_buffer *out, ml_reader *in, int depth, bool as_key) {
    in->failed |= depth > ML_CODEC_MAX_DEPTH + 2; /* room for a message's envelope */
    ml_item item = ml_decode_item(in);
    bool quote = as_key && item.tag != ML_TAG_STRING, map = item.tag == ML_TAG_MAP;
    if (quote) ml_buffer_byte(out, '"');
    switch (item.tag) {
    case ML_TAG_FALSE: ml_buffer_text(out, "false"); break;
    case ML_TAG_TRUE: ml_buffer_text(out, "true"); break;
    case ML_TAG_INT:
    case ML_TAG_FLOAT:
    case ML_TAG_REF: ml_json_number(out, item.number); break;
    case ML_TAG_STRING: ml_json_string(out, item.bytes); break;
    case ML_TAG_LIST:
    case ML_TAG_MAP:
        ml_buffer_byte(out, map ? '{' : '[');
        for (size_t i = 0; i < item.count; i++) {
            if (i) ml_buffer_byte(out, ',');
            if (map) {
                write_value(out, in, depth + 1, true);
                ml_buffer_byte(out, ':');
            }
            write_value(out, in, depth + 1, false);
        }
        ml_buffer_byte(out, map ? '}' : ']');
        break;
    default: ml_buffer_text(out, "null");
    }
    if (quote) ml_buffer_byte(out, '"');
}

void ml_json_value(ml_buffer *out, ml_slice encoded) {
    ml_reader in = ml_reader_of(encoded);
    write_value(out, &in, 0, false);
}
