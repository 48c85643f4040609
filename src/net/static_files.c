#include "net/static_files.h"

#include <inttypes.h>
#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/embedded.h"
#include "base/hash.h"

enum { PART_BYTES = 64 << 10 };

static const char WEB_FOLDER[] = "src/web/";

static const char *content_type_of(const char *path) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".mjs", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".json", "application/json"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".md", "text/plain; charset=utf-8"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < ML_COUNT(types); i++)
        if (!strcmp(extension, types[i][0])) return types[i][1];
    return "application/octet-stream";
}

ml_static_file ml_static_file_new(const char *path) {
    return (ml_static_file){.path = ml_strdup(path), .content_type = content_type_of(path)};
}

/* Makes deflate blocks that end on a byte and refer to nothing before them. Empty if zlib fails. */
static void deflate_part(ml_file_part *part, ml_slice bytes) {
    enum { QUICK = 3, MEMORY_LEVEL = 8, FLUSH_BYTES = 16 };
    ml_buffer_free(&part->deflated);
    z_stream stream = {.next_in = bytes.data, .avail_in = (uInt)bytes.size};
    if (deflateInit2(&stream, part->stored ? Z_NO_COMPRESSION : QUICK, Z_DEFLATED, -MAX_WBITS,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        return;
    stream.avail_out = (uInt)deflateBound(&stream, bytes.size) + FLUSH_BYTES;
    ML_SCOPED uint8_t *out = ml_realloc(NULL, stream.avail_out, 1);
    stream.next_out = out;
    if (deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out)
        ml_buffer_add(&part->deflated, out, stream.total_out);
    deflateEnd(&stream);
}

static ml_slice part_of(ml_slice bytes, size_t number) {
    size_t start = number * PART_BYTES;
    if (start >= bytes.size) return (ml_slice){0};
    return (ml_slice){bytes.data + start, ML_MIN(bytes.size - start, PART_BYTES)};
}

/* RFC 1952: a header, the parts, an empty last block, and the CRC and size of the whole. */
static void join_parts(ml_static_file *file) {
    static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xff};
    static const uint8_t last_block[] = {3, 0};
    ml_buffer *out = &file->gzipped;
    uLong crc = 0;
    ml_buffer_free(out);
    ml_buffer_add(out, header, sizeof header);
    for (size_t i = 0; i < file->parts.count; i++) {
        const ml_file_part *part = &file->parts.items[i];
        if (!part->deflated.size) {
            ml_buffer_free(out);
            return;
        }
        ml_buffer_add(out, part->deflated.data, part->deflated.size);
        crc =
            crc32_combine(crc, part->crc, (z_off_t)part_of(ml_buffer_slice(&file->plain), i).size);
    }
    ml_buffer_add(out, last_block, sizeof last_block);
    ml_buffer_u64(out, crc | (uint64_t)file->plain.size << 32);
}

static void keep_parts(ml_static_file *file, size_t count) {
    while (file->parts.count > count)
        ml_buffer_free(&file->parts.items[--file->parts.count].deflated);
    while (file->parts.count < count) ML_PUSH(file->parts, (ml_file_part){0});
}

void ml_static_file_write(ml_static_file *file, ml_slice bytes, size_t budget) {
    keep_parts(file, (bytes.size + PART_BYTES - 1) / PART_BYTES);
    file->stored_parts = 0;
    for (size_t i = 0; i < file->parts.count; i++) {
        ml_file_part *part = &file->parts.items[i];
        ml_slice content = part_of(bytes, i);
        bool changed = !ml_slice_equal(content, part_of(ml_buffer_slice(&file->plain), i));
        if (changed) part->crc = (uint32_t)crc32_z(0, content.data, content.size);
        if (changed || (part->stored && budget)) {
            part->stored = !budget;
            budget -= budget > 0;
            deflate_part(part, content);
        }
        file->stored_parts += part->stored;
    }
    if (bytes.data != file->plain.data) {
        file->plain.size = 0;
        ml_buffer_add(&file->plain, bytes.data, bytes.size);
    }
    join_parts(file);
    snprintf(file->etag, sizeof file->etag, "W/\"%016" PRIx64 "\"",
             ml_hash_bytes(bytes.data, bytes.size));
}

void ml_static_file_free(ml_static_file *file) {
    keep_parts(file, 0);
    free(file->parts.items);
    free(file->path);
    ml_buffer_free(&file->plain);
    ml_buffer_free(&file->gzipped);
}

ml_static_files ml_static_files_build(void) {
    ml_static_files files = {0};
    size_t prefix = strlen(WEB_FOLDER);
    for (size_t i = 0; i < ml_embedded_count; i++) {
        const ml_embedded *each = &ml_embedded_files[i];
        if (strncmp(each->name, WEB_FOLDER, prefix) != 0) continue;
        ml_static_file file = ml_static_file_new(each->name + prefix - 1);
        ml_static_file_write(&file, (ml_slice){(const uint8_t *)each->bytes, each->size}, SIZE_MAX);
        ML_PUSH(files, file);
    }
    return files;
}

void ml_static_files_free(ml_static_files *files) {
    for (size_t i = 0; i < files->count; i++) ml_static_file_free(&files->items[i]);
    free(files->items);
}

const ml_static_file *ml_static_files_find(const ml_static_files *files, const char *path) {
    if (!strcmp(path, "/")) path = "/index.html";
    for (size_t i = 0; i < files->count; i++)
        if (!strcmp(files->items[i].path, path)) return &files->items[i];
    return NULL;
}
