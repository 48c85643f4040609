/* Bytes: a borrowed slice, a growing buffer to write to, and a bounds-checked reader. */
#ifndef ML_BASE_BUFFER_H
#define ML_BASE_BUFFER_H
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} ml_slice;

/** All zeros is empty. Set `size` to 0 to reuse it. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} ml_buffer;

/** Reading past the end yields zeros and sets `failed`, so check once, at the end. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} ml_reader;

static inline ml_slice ml_slice_of(const char *text) {
    return (ml_slice){(const uint8_t *)text, strlen(text)};
}
static inline bool ml_slice_equal(ml_slice a, ml_slice b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}
static inline bool ml_slice_is(ml_slice slice, const char *text) {
    return ml_slice_equal(slice, ml_slice_of(text));
}
/** Byte order, with a prefix before what it begins. */
int ml_slice_compare(ml_slice a, ml_slice b);

static inline ml_slice ml_buffer_slice(const ml_buffer *buffer) {
    return (ml_slice){buffer->data, buffer->size};
}

/** Appends `size` bytes for the caller to fill. */
static inline uint8_t *ml_buffer_extend(ml_buffer *buffer, size_t size) {
    if (!buffer->data || buffer->size + size > buffer->capacity)
        buffer->data = ml_grow(buffer->data, &buffer->capacity, buffer->size + size, 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}
static inline void ml_buffer_add(ml_buffer *buffer, const void *bytes, size_t size) {
    if (size) memcpy(ml_buffer_extend(buffer, size), bytes, size);
}
static inline void ml_buffer_byte(ml_buffer *buffer, uint8_t byte) {
    *ml_buffer_extend(buffer, 1) = byte;
}
static inline void ml_buffer_text(ml_buffer *buffer, const char *text) {
    ml_buffer_add(buffer, text, strlen(text));
}
/** LEB128: seven bits a byte, lowest first. */
static inline void ml_buffer_varint(ml_buffer *buffer, uint64_t value) {
    uint8_t *at = ml_buffer_extend(buffer, (size_t)(70 - __builtin_clzll(value | 1)) / 7);
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
}
/** A varint length, then the bytes. */
static inline void ml_buffer_sized(ml_buffer *buffer, ml_slice bytes) {
    ml_buffer_varint(buffer, bytes.size);
    ml_buffer_add(buffer, bytes.data, bytes.size);
}
/** Eight bytes, lowest first. */
void ml_buffer_u64(ml_buffer *buffer, uint64_t value);
void ml_buffer_printf(ml_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/** Removes the first `size` bytes. */
static inline void ml_buffer_drop(ml_buffer *buffer, size_t size) {
    buffer->size -= size;
    if (size) memmove(buffer->data, buffer->data + size, buffer->size);
}
/** The contents with a NUL after them, which `size` does not count. */
const char *ml_buffer_cstring(ml_buffer *buffer);
void ml_buffer_free(ml_buffer *buffer);
/** Declares an empty buffer, which is freed when it goes out of scope. */
#define ML_SCOPED_BUFFER(name) __attribute__((cleanup(ml_buffer_free))) ml_buffer name = {0}

static inline ml_reader ml_reader_of(ml_slice bytes) {
    return (ml_reader){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}
static inline bool ml_reader_more(const ml_reader *reader) {
    return !reader->failed && reader->at != reader->end;
}
static inline uint8_t ml_read_byte(ml_reader *reader) {
    if (reader->at != reader->end) return *reader->at++;
    reader->failed = true;
    return 0;
}
static inline uint64_t ml_read_varint(ml_reader *reader) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = ml_read_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    reader->failed = true;
    return 0;
}
static inline ml_slice ml_read_bytes(ml_reader *reader, uint64_t size) {
    if (size > (uint64_t)(reader->end - reader->at)) {
        reader->failed = true;
        return (ml_slice){reader->at, 0};
    }
    ml_slice bytes = {reader->at, (size_t)size};
    if (size) reader->at += size;
    return bytes;
}
static inline ml_slice ml_read_sized(ml_reader *reader) {
    return ml_read_bytes(reader, ml_read_varint(reader));
}
static inline uint64_t ml_read_u64(ml_reader *reader) {
    uint64_t value = 0;
    ml_slice bytes = ml_read_bytes(reader, sizeof value);
    if (bytes.size) memcpy(&value, bytes.data, sizeof value);
    return le64toh(value);
}
#endif
