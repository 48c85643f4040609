#include "base/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

int ml_slice_compare(ml_slice a, ml_slice b) {
    size_t shared = ML_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

void ml_buffer_u64(ml_buffer *buffer, uint64_t value) {
    value = htole64(value);
    ml_buffer_add(buffer, &value, sizeof value);
}

void ml_buffer_printf(ml_buffer *buffer, const char *format, ...) {
    enum { USUAL = 128 };
    size_t start = buffer->size;
    for (size_t room = USUAL;;) {
        va_list args;
        va_start(args, format);
        int written = vsnprintf((char *)ml_buffer_extend(buffer, room), room, format, args);
        va_end(args);
        size_t size = written < 0 ? 0 : (size_t)written;
        buffer->size = size < room ? start + size : start;
        if (size < room) return;
        room = size + 1;
    }
}

const char *ml_buffer_cstring(ml_buffer *buffer) {
    ml_buffer_byte(buffer, 0);
    buffer->size--;
    return (const char *)buffer->data;
}

void ml_buffer_free(ml_buffer *buffer) {
    free(buffer->data);
    *buffer = (ml_buffer){0};
}

ml_slice ml_read_bytes(ml_reader *reader, uint64_t size) {
    if (size > (uint64_t)(reader->end - reader->at)) {
        reader->failed = true;
        return (ml_slice){reader->at, 0};
    }
    ml_slice bytes = {reader->at, (size_t)size};
    if (size) reader->at += size;
    return bytes;
}

uint64_t ml_read_u64(ml_reader *reader) {
    uint64_t value = 0;
    ml_slice bytes = ml_read_bytes(reader, sizeof value);
    if (bytes.size) memcpy(&value, bytes.data, sizeof value);
    return le64toh(value);
}
