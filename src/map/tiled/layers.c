/* A map's layers, with their groups flattened. */
#include <strings.h>

#include "base/suggest.h"
#include "map/tiled/reader.h"

enum {
    MAX_CELLS = 8 * ML_GRID_MAX_SIDE * ML_GRID_MAX_SIDE, /* over all layers */
    MAX_COORDINATE = 1 << 28,
};

typedef struct {
    ml_tiled_reader *reader;
    ML_VEC(const char *) names;
    int64_t width, height; /* as the map declares them */
    int64_t cells;
    ml_error *error;
} layer_scan;

static bool name_blocks(const layer_scan *self, const char *name) {
    static const char *const words[] = {
        "wall",     "walls",     "collision", "collisions", "collider",   "colliders",
        "obstacle", "obstacles", "blocked",   "blocking",   "impassable",
    };
    for (size_t i = 0; i < ML_COUNT(words); i++)
        if (!strcasecmp(name, words[i])) return true;
    for (int i = 0; i < self->reader->options->blocking_layer_count; i++)
        if (!strcasecmp(name, self->reader->options->blocking_layers[i])) return true;
    return false;
}

/* A layer's own `blocked` property overrules its name and its group. */
static bool read_blocking(const layer_scan *self, ml_tiled_layer *layer) {
    ml_property blocked;
    if (!ml_tiled_property(ml_tiled_get(layer->node, "properties"), "blocked", &blocked,
                           self->error))
        return false;
    layer->blocking |= name_blocks(self, ml_tiled_text(layer->node, "name")) ||
                       name_blocks(self, ml_tiled_text(layer->node, "class"));
    return !blocked.name || ml_property_flag(&blocked, &layer->blocking) ||
           ml_fail(self->error, "blocked must be true or false");
}

static bool add_patch(layer_scan *self, const ml_tiled_layer *layer, const cJSON *node) {
    bool chunk = node != layer->node;
    int64_t x = 0, y = 0, width = self->width, height = self->height, payload = -1;
    int64_t last_payload = (int64_t)self->reader->document.payloads.count - 1;
    if (!ml_tiled_integer(node, "width", 0, ML_GRID_MAX_SIDE, &width, self->error) ||
        !ml_tiled_integer(node, "height", 0, ML_GRID_MAX_SIDE, &height, self->error) ||
        (chunk && !ml_tiled_integer(node, "x", -MAX_COORDINATE, MAX_COORDINATE, &x, self->error)) ||
        (chunk && !ml_tiled_integer(node, "y", -MAX_COORDINATE, MAX_COORDINATE, &y, self->error)))
        return false;
    if (!ml_tiled_integer(ml_tiled_get(node, "data"), "payload", 0, last_payload, &payload, NULL) ||
        payload < 0)
        return ml_fail(self->error, "it has no data: expected tile ids, or a base64 string");
    if (!chunk && (width != self->width || height != self->height))
        return ml_fail(self->error, "it is %lldx%lld, but the map is %lldx%lld", (long long)width,
                       (long long)height, (long long)self->width, (long long)self->height);
    if ((self->cells += width * height) > MAX_CELLS)
        return ml_fail(self->error, "the layers have more than %d cells in all", MAX_CELLS);
    ml_tiled_payload cut = self->reader->document.payloads.items[payload];
    ml_tiled_patch patch = {
        .layer = layer->node,
        .cells = {{self->reader->document.source + cut.start, cut.size},
                  ml_tiled_text(layer->node, "encoding"),
                  ml_tiled_text(layer->node, "compression"),
                  width * height},
        .box = {(int32_t)x, (int32_t)y, (int32_t)width, (int32_t)height},
        .blocking = layer->blocking,
        .chunk = chunk,
    };
    ML_PUSH(self->reader->patches, patch);
    return true;
}

static bool is_infinite(const cJSON *root) {
    const cJSON *flag = ml_tiled_get(root, "infinite");
    return cJSON_IsTrue(flag) || (cJSON_IsNumber(flag) && flag->valuedouble != 0) ||
           !strcmp(ml_tiled_text(root, "infinite"), "1");
}

static bool add_tile_layer(layer_scan *self, const ml_tiled_layer *layer) {
    bool infinite = is_infinite(self->reader->document.root);
    if (!infinite && ml_tiled_first(layer->node, "chunks"))
        return ml_fail(self->error, "it has chunks, but the map is not infinite");
    if (!infinite && !add_patch(self, layer, layer->node)) return false;
    ML_TILED_EACH (chunk, layer->node, "chunks")
        if (!add_patch(self, layer, chunk)) return ml_tiled_fail_in(self->error, "a chunk", chunk);
    return true;
}

static bool add_layers(layer_scan *self, const ml_tiled_layer *group);

static bool add_layer(layer_scan *self, ml_tiled_layer layer) {
    ml_pixel offset = {0, 0};
    if (!read_blocking(self, &layer) ||
        !ml_tiled_number(layer.node, "offsetx", &offset.x, self->error) ||
        !ml_tiled_number(layer.node, "offsety", &offset.y, self->error))
        return false;
    layer.offset = (ml_pixel){layer.offset.x + offset.x, layer.offset.y + offset.y};
    ML_PUSH(self->names, ml_tiled_text(layer.node, "name"));
    const char *type = ml_tiled_text(layer.node, "type");
    if (!strcmp(type, "tilelayer")) return add_tile_layer(self, &layer);
    if (!strcmp(type, "group")) return add_layers(self, &layer);
    if (!strcmp(type, "objectgroup"))
        ML_PUSH(self->reader->object_layers, layer);
    else if (strcmp(type, "imagelayer") != 0)
        return ml_fail(self->error,
                       "its type is \"%.40s\", but must be tilelayer, objectgroup, "
                       "imagelayer or group",
                       type);
    return true;
}

static bool add_layers(layer_scan *self, const ml_tiled_layer *group) {
    ML_TILED_EACH (node, group->node, "layers")
        if (!add_layer(self, (ml_tiled_layer){node, group->blocking, group->offset}))
            return ml_tiled_fail_in(self->error, "layer", node);
    return true;
}

static bool check_named_layers(const layer_scan *self) {
    const char *const *names = self->names.items;
    size_t count = self->names.count;
    if (self->reader->optional_layers) return true;
    for (int i = 0; i < self->reader->options->blocking_layer_count; i++) {
        const char *wanted = self->reader->options->blocking_layers[i];
        size_t found = 0;
        while (found < count && strcasecmp(names[found], wanted) != 0) found++;
        if (found == count)
            return ml_fail(self->error, "there is no layer \"%s\" to block with.%s", wanted,
                           ml_suggest(wanted, names, count).text);
    }
    return true;
}

/* Tiles keep the numbers that Tiled shows, unless chunks lie before 0 or too far beyond it. */
static int32_t choose_origin(int32_t low, int32_t high) {
    return low < 0 || high > ML_GRID_MAX_SIDE ? low : 0;
}

static ml_tiled_box bound_patches(const ml_tiled_reader *reader) {
    ml_tile low = {INT32_MAX, INT32_MAX}, high = {INT32_MIN, INT32_MIN};
    for (size_t i = 0; i < reader->patches.count; i++) {
        ml_tiled_box box = reader->patches.items[i].box;
        low = (ml_tile){ML_MIN(low.x, box.x), ML_MIN(low.y, box.y)};
        high = (ml_tile){ML_MAX(high.x, box.x + box.width), ML_MAX(high.y, box.y + box.height)};
    }
    low = (ml_tile){choose_origin(low.x, high.x), choose_origin(low.y, high.y)};
    return (ml_tiled_box){low.x, low.y, high.x - low.x, high.y - low.y};
}

bool ml_tiled_read_layers(ml_tiled_reader *reader) {
    ml_error *error = reader->error;
    layer_scan self = {.reader = reader, .error = error};
    const cJSON *root = reader->document.root;
    bool infinite = is_infinite(root);
    int64_t least = infinite ? 0 : 1, most = infinite ? MAX_COORDINATE : ML_GRID_MAX_SIDE;
    if (!ml_tiled_integer(root, "width", least, most, &self.width, error) ||
        !ml_tiled_integer(root, "height", least, most, &self.height, error))
        return false;
    if (!infinite && (!self.width || !self.height))
        return ml_fail(error, "the map gives no %s", self.width ? "height" : "width");
    bool ok = add_layers(&self, &(ml_tiled_layer){.node = root}) && check_named_layers(&self) &&
              (self.names.count || ml_fail(error, "the map has no layers"));
    free(self.names.items);
    reader->bounds = reader->patches.count
                         ? bound_patches(reader)
                         : (ml_tiled_box){0, 0, (int32_t)self.width, (int32_t)self.height};
    return ok;
}
