#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "map/formats.h"
#include "map/index.h"

static bool read_whole(int file, ml_buffer *out, ml_error *error) {
    struct stat status;
    if (fstat(file, &status)) return ml_fail(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return ml_fail(error, S_ISDIR(status.st_mode) ? "it is a folder" : "it is no regular file");
    if (status.st_size > ML_MAP_MAX_BYTES)
        return ml_fail(error, "the file is larger than %d MB", ML_MAP_MAX_BYTES >> 20);
    size_t left = (size_t)status.st_size;
    uint8_t *at = ml_buffer_extend(out, left);
    for (ssize_t got = 1; left && got; at += got, left -= (size_t)got) {
        got = TEMP_FAILURE_RETRY(read(file, at, left));
        if (got < 0) return ml_fail(error, "%s", strerror(errno));
    }
    out->size -= left;
    return true;
}

bool ml_map_read_file(const char *path, ml_buffer *out, ml_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* so that a FIFO cannot stall us */
    if (file < 0) return ml_fail(error, "%s", strerror(errno));
    bool ok = read_whole(file, out, error);
    close(file);
    return ok;
}

static bool begins(ml_slice bytes, const char *mark) {
    return bytes.size >= strlen(mark) && !memcmp(bytes.data, mark, strlen(mark));
}

/* Stops at the first fault, which the reader then reports as a file that ends early. */
static ml_slice from_utf16(ml_slice bytes, ml_buffer *out) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return bytes;
    size_t room = bytes.size / 2 * 3;
    char *from = (char *)bytes.data, *to = (char *)ml_buffer_extend(out, room);
    iconv(converter, &from, &bytes.size, &to, &room);
    iconv_close(converter);
    out->size -= room;
    return ml_buffer_slice(out);
}

ml_slice ml_map_plain_text(ml_slice bytes, ml_buffer *spare) {
    if (begins(bytes, "\xff\xfe") || begins(bytes, "\xfe\xff")) return from_utf16(bytes, spare);
    return begins(bytes, "\xef\xbb\xbf") ? (ml_slice){bytes.data + 3, bytes.size - 3} : bytes;
}

static ml_map *read_mesh(ml_slice text, const ml_map_options *options, ml_error *error) {
    if (options->moves || options->blocking_layer_count) {
        ml_fail(error, "this is a navmesh, which has neither moves nor blocking layers");
        return NULL;
    }
    ml_mesh *mesh = ml_mesh_parse(text.data, text.size, &options->mesh, error);
    if (!mesh) return NULL;
    ml_map *map = ML_NEW(ml_map);
    *map = (ml_map){.mesh = mesh, .format = mesh->source.format, .orientation = "navmesh"};
    map->index = ML_NEW(struct ml_map_index);
    return map;
}

static ml_map *read_any(ml_slice text, const char *folder, const ml_map_options *options,
                        ml_error *error) {
    if (options->moves && options->moves != 4 && options->moves != 8)
        ml_fail(error, "moves is %d, but must be 4 or 8", options->moves);
    else if (!text.size)
        ml_fail(error, "the file is empty");
    else if (ml_mesh_recognise(text.data, text.size))
        return read_mesh(text, options, error);
    else if (ml_tiled_recognise(text))
        return ml_tiled_read(text, folder, options, error);
    else if (ml_moving_ai_recognise(text))
        return ml_moving_ai_read(text, options, error);
    else
        ml_fail(error, "this is not a map: expected Tiled's JSON or TMX, a Moving AI map, "
                       "or a navmesh (Unity-style JSON, OBJ or Polyanya)");
    return NULL;
}

ml_map *ml_map_parse(const void *bytes, size_t size, const char *folder,
                     const ml_map_options *options, ml_error *error) {
    ml_buffer spare = {0};
    ml_slice text = ml_map_plain_text((ml_slice){bytes, size}, &spare);
    ml_map *map = read_any(text, folder, options ? options : &(ml_map_options){0}, error);
    ml_buffer_free(&spare);
    if (!map || map->mesh || ml_map_finish(map, error)) return map;
    ml_map_free(map);
    return NULL;
}

ml_map *ml_map_load(const char *path, const ml_map_options *options, ml_error *error) {
    const char *slash = strrchr(path, '/');
    char *folder = slash ? ml_copy(path, (size_t)(slash - path)) : ml_strdup(".");
    ml_buffer bytes = {0};
    ml_error cause;
    ml_map *map = ml_map_read_file(path, &bytes, &cause)
                      ? ml_map_parse(bytes.data, bytes.size, folder, options, &cause)
                      : NULL;
    if (!map) ml_fail(error, "%s: %s", path, cause.message);
    ml_buffer_free(&bytes);
    free(folder);
    return map;
}
