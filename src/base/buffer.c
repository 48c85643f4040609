#include "base/buffer.h"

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
