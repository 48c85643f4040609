/* TMX, TSX and TX files, rebuilt as the tree that Tiled's JSON would give. */
#include <ctype.h>
#include <expat.h>

#include "map/tiled/document.h"

enum { FEED_BYTES = 1 << 20, MAX_TAG_BYTES = 16 << 20 };

typedef enum {
    LISTED,  /* an object in one of its parent's lists */
    SINGLE,  /* an object under its own name */
    WRAPPER, /* its children belong to its parent */
    DATA,
    CELL,
    POINTS,
} treatment;

typedef struct {
    const char *parents, *name;
    treatment treatment;
    const char *list, *type;
} element_rule;

static const element_rule rules[] = {
    {" data chunk ", "tile", CELL, NULL, NULL},
    {" map template ", "tileset", LISTED, "tilesets", NULL},
    {" tileset ", "tile", LISTED, "tiles", NULL},
    {" map group ", "layer", LISTED, "layers", "tilelayer"},
    {" map group ", "objectgroup", LISTED, "layers", "objectgroup"},
    {" map group ", "imagelayer", LISTED, "layers", "imagelayer"},
    {" map group ", "group", LISTED, "layers", "group"},
    {" layer ", "data", DATA, NULL, NULL},
    {" data ", "chunk", LISTED, "chunks", NULL},
    {" objectgroup ", "object", LISTED, "objects", NULL},
    {" template ", "object", SINGLE, NULL, NULL},
    {" object ", "ellipse", SINGLE, NULL, NULL},
    {" object ", "polygon", POINTS, NULL, NULL},
    {" object ", "polyline", POINTS, NULL, NULL},
    {" map tile layer objectgroup group object ", "properties", WRAPPER, NULL, NULL},
    {" properties ", "property", LISTED, "properties", NULL},
};

typedef struct {
    char name[16];     /* between spaces, as in a rule's `parents` */
    cJSON *node;       /* NULL while skipping */
    size_t text_start; /* in the document's `gathered` */
    bool keeps_text;
} open_element;

typedef struct {
    XML_Parser parser;
    ml_tiled_document *document;
    open_element stack[ML_TILED_MAX_DEPTH];
    int depth;
    int64_t values;
    bool failed;
    ml_error *error;
} builder;

static void stop(builder *self, const char *why) {
    if (self->failed) return;
    self->failed = true;
    ml_fail(self->error, "line %lu: %s", XML_GetCurrentLineNumber(self->parser), why);
    XML_StopParser(self->parser, XML_FALSE);
}

static bool count_values(builder *self, int added) {
    if ((self->values += added) > ML_TILED_MAX_VALUES)
        stop(self, "the file has more than 3000000 values besides its tile data");
    return !self->failed;
}

static const element_rule *find_rule(const char *parent, const char *name) {
    for (size_t i = 0; i < ML_COUNT(rules); i++)
        if (!strcmp(rules[i].name, name) && strstr(rules[i].parents, parent)) return &rules[i];
    return NULL;
}

static const char *attribute(const char **attributes, const char *name, const char *otherwise) {
    for (; *attributes; attributes += 2)
        if (!strcmp(attributes[0], name)) return attributes[1];
    return otherwise;
}

static void add_attributes(builder *self, cJSON *node, const char **attributes) {
    for (int i = 0; attributes[i] && count_values(self, 1); i += 2) {
        if (i > 2 * ML_TILED_MAX_PROPERTIES) stop(self, "an element has too many attributes");
        cJSON_AddStringToObject(node, attributes[i], attributes[i + 1]);
    }
}

static cJSON *new_node(builder *self, const char *type, const char **attributes) {
    cJSON *node = cJSON_CreateObject();
    count_values(self, 2);
    if (type) cJSON_AddStringToObject(node, "type", type);
    cJSON_AddNumberToObject(node, "#line", (double)XML_GetCurrentLineNumber(self->parser));
    add_attributes(self, node, attributes);
    return node;
}

static void append(cJSON *parent, const char *key, cJSON *node) {
    cJSON *list = cJSON_GetObjectItemCaseSensitive(parent, key);
    if (!cJSON_IsArray(list)) {
        cJSON_DeleteItemFromObjectCaseSensitive(parent, key);
        list = cJSON_AddArrayToObject(parent, key);
    }
    cJSON_AddItemToArray(list, node);
}

/* "0,0 32,0 32,16" */
static void add_points(builder *self, cJSON *list, const char *text) {
    while (*(text += strspn(text, " \t\r\n")) && count_values(self, 3)) {
        char *comma, *end = NULL;
        double x = strtod(text, &comma), y = *comma == ',' ? strtod(comma + 1, &end) : 0;
        if (comma == text || !end || end == comma + 1) {
            stop(self, "points must be pairs such as \"0,0 32,16\"");
            return;
        }
        cJSON *point = cJSON_CreateObject();
        cJSON_AddNumberToObject(point, "x", x);
        cJSON_AddNumberToObject(point, "y", y);
        cJSON_AddItemToArray(list, point);
        text = end;
    }
}

static cJSON *open_child(builder *self, const element_rule *rule, cJSON *parent,
                         const char **attributes) {
    cJSON *node = NULL;
    switch (rule->treatment) {
    case LISTED: append(parent, rule->list, node = new_node(self, rule->type, attributes)); break;
    case SINGLE:
        cJSON_AddItemToObject(parent, rule->name, node = new_node(self, NULL, attributes));
        break;
    case DATA: add_attributes(self, node = parent, attributes); break;
    case WRAPPER: node = parent; break;
    case CELL: /* becomes CSV */
        ml_buffer_text(&self->document->gathered, attribute(attributes, "gid", "0"));
        ml_buffer_byte(&self->document->gathered, ',');
        break;
    case POINTS:
        count_values(self, 1);
        add_points(self, cJSON_AddArrayToObject(parent, rule->name),
                   attribute(attributes, "points", ""));
        break;
    }
    return node;
}

static void on_start(void *context, const char *name, const char **attributes) {
    builder *self = context;
    if (self->depth == ML_TILED_MAX_DEPTH) stop(self, "the XML is nested more than 64 deep");
    if (self->failed) return;
    open_element opened = {.text_start = self->document->gathered.size};
    size_t length = strnlen(name, sizeof opened.name - 3);
    memset(opened.name, ' ', length + 2);
    memcpy(opened.name + 1, name, length);
    if (!self->depth) {
        opened.node = self->document->root = new_node(self, name, attributes);
    } else if (self->stack[self->depth - 1].node) {
        const open_element *parent = &self->stack[self->depth - 1];
        const element_rule *rule = find_rule(parent->name, name);
        if (rule) opened.node = open_child(self, rule, parent->node, attributes);
    }
    opened.keeps_text =
        opened.node && self->depth &&
        (!strcmp(name, "data") || !strcmp(name, "chunk") || !strcmp(name, "property"));
    self->stack[self->depth++] = opened;
}

static void on_text(void *context, const char *text, int size) {
    builder *self = context;
    if (!self->failed && self->stack[self->depth - 1].keeps_text)
        ml_buffer_add(&self->document->gathered, text, (size_t)size);
}

static void on_end(void *context, const char *name) {
    builder *self = context;
    if (self->failed) return;
    const open_element *closed = &self->stack[--self->depth];
    if (!closed->keeps_text) return;
    ml_tiled_document *document = self->document;
    size_t start = closed->text_start;
    if (!strcmp(name, "property")) { /* a value of several lines is the element's text */
        if (!ml_tiled_get(closed->node, "value") && !*ml_tiled_text(closed->node, "propertytype"))
            cJSON_AddStringToObject(closed->node, "value",
                                    ml_buffer_cstring(&document->gathered) + start);
        document->gathered.size = start;
    } else if (count_values(self, 2)) {
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(closed->node, "data"), "payload",
                                (double)document->payloads.count);
        ML_PUSH(document->payloads, (ml_tiled_payload){start, document->gathered.size - start});
    }
}

static void on_doctype(void *context, const char *name, const char *system, const char *public_id,
                       int has_declarations) {
    (void)name, (void)system, (void)public_id;
    if (has_declarations) stop(context, "a DOCTYPE may not declare entities");
}

static void explain(builder *self) {
    enum XML_Error code = XML_GetErrorCode(self->parser);
    bool early = code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN ||
                 code == XML_ERROR_PARTIAL_CHAR;
    ml_error why;
    ml_fail(&why, "invalid XML: %s", XML_ErrorString(code));
    stop(self, early ? "the XML ends early: the file is truncated" : why.message);
}

/* In pieces, since expat copies what it is given and reads an unfinished tag again each time. */
static void feed(builder *self, ml_slice text) {
    for (size_t at = 0; at < text.size && !self->failed;) {
        size_t size = ML_MIN(text.size - at, FEED_BYTES);
        const char *piece = (const char *)text.data + at;
        at += size;
        if (XML_Parse(self->parser, piece, (int)size, at == text.size) != XML_STATUS_OK)
            explain(self);
        else if (at < text.size &&
                 (XML_Index)at - XML_GetCurrentByteIndex(self->parser) > MAX_TAG_BYTES)
            stop(self, "a tag or comment is longer than 16 MB");
    }
}

bool ml_tiled_parse_xml(ml_slice text, ml_tiled_document *document, ml_error *error) {
    /* UTF-16 has been converted by now, whatever the declaration says. */
    bool was_utf16 = memmem(text.data, ML_MIN(text.size, 64), "-16", 3);
    builder self = {.parser = XML_ParserCreate(was_utf16 ? "UTF-8" : NULL),
                    .document = document,
                    .error = error};
    if (!self.parser) return ml_fail(error, "out of memory");
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, on_start, on_end);
    XML_SetCharacterDataHandler(self.parser, on_text);
    XML_SetStartDoctypeDeclHandler(self.parser, on_doctype);
    for (; text.size && isspace(*text.data); text.size--) text.data++;
    feed(&self, text);
    XML_ParserFree(self.parser);
    document->source = (const uint8_t *)ml_buffer_cstring(&document->gathered);
    return !self.failed;
}
