#include "map/tiled/objects.h"

#include <math.h>

#include "map/tiled/cells.h"

enum { ELLIPSE_CORNERS = 64 };

typedef enum { RECTANGLE, ELLIPSE, POLYGON, POLYLINE } outline;

/* An object as its template, and then the object itself, describe it. */
typedef struct {
    const char *name, *class_name;
    ml_pixel at, size;
    double degrees;
    outline outline;
    const cJSON *corners;
    const ml_tiled_tile *tile; /* for an object that shows one */
    const char *alignment;
    const cJSON *properties[2];
} description;

struct ml_tiled_template {
    const ml_tiled_file *file;
    ml_tiled_tilesets tilesets;
    description description;
};

static const description blank = {.name = "", .class_name = "", .alignment = ""};

static bool describe_tile(description *self, const cJSON *node, const ml_tiled_tilesets *tilesets,
                          ml_error *error) {
    int64_t cell = 0;
    if (!ml_tiled_integer(node, "gid", 0, UINT32_MAX, &cell, error)) return false;
    uint32_t id = (uint32_t)cell & ML_TILED_ID_MASK;
    if (!id) return true;
    const ml_tiled_tileset *set = ml_tiled_find_tileset(tilesets, id, error);
    if (!set) return false;
    self->tile = ml_tiled_find_tile(tilesets, id);
    self->alignment = set->alignment;
    return true;
}

static bool describe(description *self, const cJSON *node, const ml_tiled_tilesets *tilesets,
                     ml_error *error) {
    if (*ml_tiled_text(node, "name")) self->name = ml_tiled_text(node, "name");
    if (*ml_tiled_class(node)) self->class_name = ml_tiled_class(node);
    static const char *const outlines[] = {NULL, "ellipse", "polygon", "polyline"};
    for (outline kind = ELLIPSE; kind <= POLYLINE; kind++) {
        const cJSON *given = ml_tiled_get(node, outlines[kind]);
        if (!given || cJSON_IsFalse(given)) continue;
        self->outline = kind;
        self->corners = given->child;
    }
    self->properties[0] = self->properties[1];
    self->properties[1] = ml_tiled_get(node, "properties");
    return ml_tiled_number(node, "x", &self->at.x, error) &&
           ml_tiled_number(node, "y", &self->at.y, error) &&
           ml_tiled_number(node, "width", &self->size.x, error) &&
           ml_tiled_number(node, "height", &self->size.y, error) &&
           ml_tiled_number(node, "rotation", &self->degrees, error) &&
           describe_tile(self, node, tilesets, error);
}

static const description *find_template(ml_tiled_placer *placer, const char *source,
                                        ml_error *error) {
    const ml_tiled_file *file =
        ml_tiled_open(placer->shelf, placer->folder, source, "template", error);
    if (!file) return NULL;
    for (size_t i = 0; i < placer->templates.count; i++)
        if (placer->templates.items[i]->file == file)
            return &placer->templates.items[i]->description;
    ml_tiled_template *fresh = ML_NEW(ml_tiled_template);
    *fresh = (ml_tiled_template){.file = file, .description = blank};
    ML_PUSH(placer->templates, fresh); // NOLINT(bugprone-sizeof-expression)
    const cJSON *root = file->document.root;
    if (ml_tiled_read_tilesets(&fresh->tilesets, root, placer->shelf, file->folder, error) &&
        describe(&fresh->description, ml_tiled_get(root, "object"), &fresh->tilesets, error))
        return &fresh->description;
    ml_fail(error, "template %s: %s", file->path, error->message);
    return NULL;
}

/* An isometric map keeps objects in its own slanted axes, but turns and shifts them on screen. */
static ml_pixel to_screen(const ml_tiled_placer *placer, ml_pixel step) {
    double aspect = placer->isometric_aspect;
    return aspect > 0 ? (ml_pixel){(step.x - step.y) * aspect / 2, (step.x + step.y) / 2} : step;
}

static ml_pixel from_screen(const ml_tiled_placer *placer, ml_pixel step) {
    double aspect = placer->isometric_aspect;
    return aspect > 0 ? (ml_pixel){step.y + step.x / aspect, step.y - step.x / aspect} : step;
}

static void add_corner(ml_tiled_placer *placer, const description *object, double x, double y) {
    ml_pixel step = {x, y};
    if (object->degrees != 0) {
        /* Rounded, so that a quarter turn is exact, and every libm gives the same tiles. */
        double cosine = round(cos(object->degrees * M_PI / 180) * 0x1p30) * 0x1p-30;
        double sine = round(sin(object->degrees * M_PI / 180) * 0x1p30) * 0x1p-30;
        step = to_screen(placer, step);
        step = from_screen(
            placer, (ml_pixel){step.x * cosine - step.y * sine, step.x * sine + step.y * cosine});
    }
    ML_PUSH(placer->corners, (ml_pixel){object->at.x + step.x, object->at.y + step.y});
}

static void add_box(ml_tiled_placer *placer, const description *object, ml_pixel from,
                    ml_pixel to) {
    add_corner(placer, object, from.x, from.y);
    add_corner(placer, object, to.x, from.y);
    add_corner(placer, object, to.x, to.y);
    add_corner(placer, object, from.x, to.y);
}

/* A picture hangs from its anchor, by default its bottom left corner. On an isometric map it stands
 * upright, on the tile just above the anchor. */
static void outline_picture(ml_tiled_placer *placer, const description *object) {
    if (placer->isometric_aspect > 0) {
        double rise = placer->frame.pitch.y / 2;
        ML_PUSH(placer->corners, (ml_pixel){object->at.x - rise, object->at.y - rise});
        return;
    }
    const char *anchor = object->alignment;
    if (!*anchor || !strcmp(anchor, "unspecified")) anchor = "bottomleft";
    double left = strstr(anchor, "left") ? 0 : strstr(anchor, "right") ? -1 : -0.5;
    double top = strstr(anchor, "top") ? 0 : strstr(anchor, "bottom") ? -1 : -0.5;
    const double inset = 0.001; /* a diamond's picture has its neighbours' centres at its corners */
    ml_pixel size = object->size;
    add_box(placer, object, (ml_pixel){(left + inset) * size.x, (top + inset) * size.y},
            (ml_pixel){(left + 1 - inset) * size.x, (top + 1 - inset) * size.y});
}

static bool trace_outline(ml_tiled_placer *placer, const description *object, ml_error *error) {
    placer->corners.count = 0;
    if (object->tile) {
        outline_picture(placer, object);
    } else if (object->outline == RECTANGLE) {
        add_box(placer, object, (ml_pixel){0, 0}, object->size);
    } else if (object->outline == ELLIPSE) {
        for (int i = 0; i < ELLIPSE_CORNERS; i++)
            add_corner(placer, object,
                       object->size.x * (1 + cos(2 * M_PI * i / ELLIPSE_CORNERS)) / 2,
                       object->size.y * (1 + sin(2 * M_PI * i / ELLIPSE_CORNERS)) / 2);
    } else {
        for (const cJSON *corner = object->corners; corner; corner = corner->next) {
            double x = 0, y = 0;
            if (!ml_tiled_number(corner, "x", &x, error) ||
                !ml_tiled_number(corner, "y", &y, error))
                return false;
            add_corner(placer, object, x, y);
        }
    }
    if (!placer->corners.count) add_corner(placer, object, 0, 0);
    return true;
}

/* A point, or a shape too small to hold a tile's centre, stands on the tile under its middle. */
static void cover_middle(ml_tiled_placer *placer) {
    ml_pixel sum = {0, 0};
    for (size_t i = 0; i < placer->corners.count; i++) {
        sum.x += placer->corners.items[i].x;
        sum.y += placer->corners.items[i].y;
    }
    double count = (double)placer->corners.count;
    ml_tile tile = ml_frame_tile(&placer->frame, (ml_pixel){sum.x / count, sum.y / count});
    ML_PUSH(placer->spans, (ml_span){tile.x, tile.y, 1});
}

static bool find_tiles(ml_tiled_placer *placer, const description *object, ml_error *error) {
    placer->spans.count = placer->points.count = 0;
    if (object->outline == POLYLINE && !object->tile) {
        for (size_t i = 0; i < placer->corners.count; i++)
            ML_PUSH(placer->points, ml_frame_tile(&placer->frame, placer->corners.items[i]));
        return true;
    }
    if (!ml_frame_fill(&placer->frame, placer->map->grid, placer->corners.items,
                       placer->corners.count, &placer->spans, &placer->budget))
        return ml_fail(error, "the map's shapes are too large and intricate in all");
    if (!placer->spans.count) cover_middle(placer);
    return true;
}

static bool add_described(ml_tiled_placer *placer, const description *object, const char *layer,
                          ml_error *error) {
    ml_tiled_properties properties;
    properties.count = 0;
    if (!ml_tiled_add_properties(&properties, object->tile ? object->tile->properties : NULL,
                                 error) ||
        !ml_tiled_add_properties(&properties, object->properties[0], error) ||
        !ml_tiled_add_properties(&properties, object->properties[1], error))
        return false;
    ml_map_object made = {
        .name = object->name,
        .class_name =
            !*object->class_name && object->tile ? object->tile->class_name : object->class_name,
        .layer = layer,
        .spans = placer->spans.items,
        .span_count = (int32_t)placer->spans.count,
        .points = placer->points.items,
        .point_count = (int32_t)placer->points.count,
        .properties = properties.items,
        .property_count = properties.count,
    };
    return ml_map_add_object(placer->map, &made, error);
}

bool ml_tiled_place(ml_tiled_placer *placer, const cJSON *node, const char *layer, ml_pixel offset,
                    ml_error *error) {
    const char *source = ml_tiled_text(node, "template");
    const description *base = *source ? find_template(placer, source, error) : &blank;
    if (!base) return false;
    description object = *base;
    if (!describe(&object, node, placer->tilesets, error)) return false;
    offset = from_screen(placer, offset);
    object.at.x += offset.x;
    object.at.y += offset.y;
    return trace_outline(placer, &object, error) && find_tiles(placer, &object, error) &&
           add_described(placer, &object, layer, error);
}

void ml_tiled_placer_free(ml_tiled_placer *placer) {
    for (size_t i = 0; i < placer->templates.count; i++) {
        ml_tiled_tilesets_free(&placer->templates.items[i]->tilesets);
        free(placer->templates.items[i]);
    }
    free(placer->templates.items);
    free(placer->corners.items);
    free(placer->points.items);
    free(placer->spans.items);
}
