/* Static files, which HTTP serves from memory. Each is compressed in separate parts, so that a
 * small change to a large one costs little. */
#ifndef ML_NET_STATIC_FILES_H
#define ML_NET_STATIC_FILES_H
#include "base/buffer.h"

typedef struct {
    ml_buffer deflated;
    uint32_t crc;
    bool stored; /* it is in deflate's format, but has yet to be compressed */
} ml_file_part;

typedef struct {
    char *path;
    const char *content_type;
    ml_buffer plain, gzipped; /* the latter is empty if zlib failed */
    char etag[24];
    ML_VEC(ml_file_part) parts;
    size_t stored_parts;
} ml_static_file;

/** It is empty until it is written. */
ml_static_file ml_static_file_new(const char *path);
/** Gives it these bytes. Of the parts that are new or stored, it compresses at most `budget`. */
void ml_static_file_write(ml_static_file *file, ml_slice bytes, size_t budget);
void ml_static_file_free(ml_static_file *file);

typedef ML_VEC(ml_static_file) ml_static_files;

/** The embedded web files. */
ml_static_files ml_static_files_build(void);
void ml_static_files_free(ml_static_files *files);
/** NULL if there is none. */
const ml_static_file *ml_static_files_find(const ml_static_files *files, const char *path);
#endif
