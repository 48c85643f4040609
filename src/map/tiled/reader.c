/* A Tiled map, from its parsed tree to a grid and objects. */
#include "map/tiled/reader.h"
#include "base/suggest.h"

static const char *const orientation_names[] = {"orthogonal", "isometric", "oblique", "staggered",
                                                "hexagonal"};

static bool read_orientation(ml_tiled_reader *self) {
    const cJSON *root = self->document.root;
    const char *type = ml_tiled_text(root, "type"), *name = ml_tiled_text(root, "orientation");
    if (*type && strcmp(type, "map") != 0)
        return ml_fail(self->error, "this is not a Tiled map, but a \"%.40s\"", type);
    if (!*name) return ml_fail(self->error, "this is not a Tiled map: it has no orientation");
    for (self->orientation = 0; self->orientation <= ML_HEXAGONAL; self->orientation++)
        if (!strcmp(name, orientation_names[self->orientation])) return true;
    return ml_fail(self->error, "the orientation is \"%.40s\".%s", name,
                   ml_suggest(name, orientation_names, ML_COUNT(orientation_names)).text);
}

static bool read_stagger(ml_tiled_reader *self, ml_stagger *stagger) {
    const char *axis = ml_tiled_text(self->document.root, "staggeraxis");
    const char *index = ml_tiled_text(self->document.root, "staggerindex");
    bool columns = !strcmp(axis, "x"), even = !strcmp(index, "even");
    if (!columns && *axis && strcmp(axis, "y") != 0)
        return ml_fail(self->error, "staggeraxis is \"%.40s\", but must be x or y", axis);
    if (!even && *index && strcmp(index, "odd") != 0)
        return ml_fail(self->error, "staggerindex is \"%.40s\", but must be odd or even", index);
    even ^= (columns ? self->bounds.x : self->bounds.y) & 1;
    *stagger = (columns ? ML_STAGGER_ODD_COLUMNS : ML_STAGGER_ODD_ROWS) + even;
    return true;
}

static bool read_shape(ml_tiled_reader *self, ml_shape *shape) {
    double moves = self->options->moves;
    if (self->orientation == ML_HEXAGONAL) {
        *shape = ML_SHAPE_HEX;
        return moves == 0 || ml_fail(self->error, "moves is for squares, but the map is hexagonal");
    }
    const cJSON *properties = ml_tiled_get(self->document.root, "properties");
    ml_property given;
    if (!ml_tiled_property(properties, "moves", &given, self->error)) return false;
    if (moves == 0 && given.name &&
        (!ml_property_number(&given, &moves) || (moves != 4 && moves != 8)))
        return ml_fail(self->error, "the map's moves property must be 4 or 8");
    *shape = moves == 4 ? ML_SHAPE_SQUARE4 : ML_SHAPE_SQUARE8;
    return true;
}

static bool start_map(ml_tiled_reader *self, const char *format) {
    ml_layout layout = {0};
    if (!read_shape(self, &layout.shape)) return false;
    if (self->orientation >= ML_STAGGERED && !read_stagger(self, &layout.stagger)) return false;
    ml_tiled_box bounds = self->bounds;
    ml_grid *grid = ml_grid_new(layout, bounds.width, bounds.height, self->error);
    if (!grid) return false;
    ml_map *map = self->map = ml_map_new(grid);
    map->format = format;
    map->orientation = orientation_names[self->orientation];
    map->origin = (ml_tile){bounds.x, bounds.y};
    map->placed_tiles = 0;
    for (size_t i = 0; i < self->tilesets.tiles.count; i++) {
        const char *name = self->tilesets.tiles.items[i].class_name;
        if (*name && strnlen(name, sizeof(ml_terrain)) < sizeof grid->terrains[0].name)
            ml_map_declare_terrain(map, name);
    }
    return true;
}

ml_map *ml_tiled_read(ml_slice text, const char *folder, const ml_map_options *options,
                      bool optional_layers, ml_error *error) {
    ml_error cause;
    ml_tiled_reader self = {
        .options = options, .optional_layers = optional_layers, .folder = folder, .error = &cause};
    bool ok =
        ml_tiled_parse(text, &self.document, &cause) && read_orientation(&self) &&
        ml_tiled_read_layers(&self) &&
        ml_tiled_read_tilesets(&self.tilesets, self.document.root, &self.cache, folder, &cause) &&
        start_map(&self, self.document.source == text.data ? "tiled-json" : "tiled-tmx") &&
        ml_tiled_paint(&self) && ml_tiled_place_objects(&self);
    for (size_t i = 0; ok && i < self.cache.files.count; i++)
        ML_PUSH(self.map->index->files,
                ml_map_keep_text(self.map, self.cache.files.items[i]->path));
    free(self.patches.items);
    free(self.object_layers.items);
    ml_tiled_tilesets_free(&self.tilesets);
    ml_tiled_file_cache_free(&self.cache);
    ml_tiled_document_free(&self.document);
    if (ok) return self.map;
    ml_map_free(self.map);
    return ML_FAIL_NULL(error, "%s", cause.message);
}
