/* Moving AI's benchmark maps:
 *
 *     type octile
 *     height 2
 *     width 4
 *     map
 *     ..T.
 *     @...
 */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "map/formats.h"

typedef struct {
    ml_slice rest;
    int line;
} line_reader;

static const struct {
    const char *symbols, *name;
    double cost;
} terrains[] = {
    {".G", "plain", 1}, {"S", "swamp", 1}, {"@O", "wall", 0}, {"T", "tree", 0}, {"W", "water", 0},
};

/* The next line that is not blank, trimmed; empty at the end of the file. */
static ml_slice next_line(line_reader *reader) {
    ml_slice rest = reader->rest, line;
    for (; rest.size && isspace(*rest.data); rest.data++, rest.size--)
        reader->line +=
            *rest.data == '\n' || (*rest.data == '\r' && rest.size > 1 && rest.data[1] != '\n');
    line = (ml_slice){rest.data, 0};
    while (line.size < rest.size && rest.data[line.size] != '\n' && rest.data[line.size] != '\r')
        line.size++;
    while (line.size && isspace(line.data[line.size - 1])) line.size--;
    reader->rest = (ml_slice){rest.data + line.size, rest.size - line.size};
    return line;
}

bool ml_moving_ai_recognise(ml_slice text) {
    ml_slice line = next_line(&(line_reader){text, 1});
    return line.size > 5 && !strncasecmp((const char *)line.data, "type", 4) &&
           isspace(line.data[4]);
}

static bool read_side(const char *key, const char *value, int32_t *side, ml_error *error) {
    char *end;
    long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > ML_GRID_MAX_SIDE)
        return ml_fail(error, "%s is \"%s\", but must be 1 to %d", key, value, ML_GRID_MAX_SIDE);
    *side = (int32_t)number;
    return true;
}

static bool read_header(line_reader *reader, int32_t *width, int32_t *height, ml_error *error) {
    for (ml_slice line; (line = next_line(reader)).size;) {
        char text[64], key[32] = "", value[32] = "";
        snprintf(text, sizeof text, "%.*s", (int)ML_MIN(line.size, sizeof text), line.data);
        sscanf(text, "%31s %31s", key, value);
        if (!strcasecmp(key, "map"))
            return (*width && *height) ||
                   ml_fail(error, "the header gives no %s", *width ? "height" : "width");
        if (!strcasecmp(key, "width") || !strcasecmp(key, "height")) {
            if (!read_side(key, value, strcasecmp(key, "width") ? height : width, error))
                return false;
        } else if (strcasecmp(key, "type") != 0) {
            return ml_fail(error, "expected \"height N\", \"width N\" or \"map\"");
        } else if (strcasecmp(value, "octile") != 0) {
            return ml_fail(error, "the type is \"%s\", but must be octile", value);
        }
    }
    return ml_fail(error, "the file ends before the line \"map\"");
}

static bool add_symbol(ml_grid *grid, uint8_t symbol, uint8_t *terrain) {
    for (size_t i = 0; symbol && i < ML_COUNT(terrains); i++)
        if (strchr(terrains[i].symbols, symbol))
            return ml_map_add_terrain(grid, terrains[i].name, terrains[i].cost, terrain, NULL);
    return false;
}

static bool read_rows(line_reader *reader, ml_grid *grid, ml_error *error) {
    uint8_t terrain_of[256] = {0}, *tile = grid->tiles;
    for (int32_t y = 0; y < grid->height; y++) {
        ml_slice row = next_line(reader);
        if (!row.size) return ml_fail(error, "the file ends after %d of %d rows", y, grid->height);
        if (row.size != (size_t)grid->width)
            return ml_fail(error, "the row has %zu tiles, but the width is %d", row.size,
                           grid->width);
        for (size_t x = 0; x < row.size; x++) {
            uint8_t symbol = row.data[x];
            if (!terrain_of[symbol] && !add_symbol(grid, symbol, &terrain_of[symbol]))
                return ml_fail(error, "column %zu has \"%c\", which is none of . G S @ O T W",
                               x + 1, isprint(symbol) ? symbol : '?');
            *tile++ = terrain_of[symbol];
        }
    }
    return !next_line(reader).size ||
           ml_fail(error, "there are more rows than the height of %d", grid->height);
}

ml_map *ml_moving_ai_read(ml_slice text, const ml_map_options *options, ml_error *error) {
    if (options->blocking_layer_count)
        return ML_FAIL_NULL(error, "a Moving AI map has no layer \"%s\"",
                            options->blocking_layers[0]);
    line_reader reader = {text, 1};
    ml_layout layout = {options->moves == 4 ? ML_SHAPE_SQUARE4 : ML_SHAPE_SQUARE8, ML_STAGGER_NONE};
    int32_t width = 0, height = 0;
    ml_error cause;
    ml_grid *grid = read_header(&reader, &width, &height, &cause)
                        ? ml_grid_new(layout, width, height, &cause)
                        : NULL;
    if (!grid || !read_rows(&reader, grid, &cause)) {
        ml_fail(error, "line %d: %s", reader.line, cause.message);
        ml_grid_free(grid);
        return NULL;
    }
    ml_map *map = ml_map_new(grid);
    map->format = "moving-ai";
    for (size_t i = 0; i < ML_COUNT(terrains); i++) ml_map_declare_terrain(map, terrains[i].name);
    return map;
}
