/* The headers that go before a message on each kind of connection. */
#ifndef ML_NET_FRAMING_H
#define ML_NET_FRAMING_H
#include "base/buffer.h"

enum {
    ML_OPCODE_TEXT = 1,
    ML_OPCODE_BINARY = 2,
    ML_OPCODE_CLOSE = 8,
    ML_OPCODE_PING = 9,
    ML_OPCODE_PONG = 10,
};
enum { ML_TCP_PREFIX_BYTES = 4 };

static inline void ml_add_big_endian(ml_buffer *out, uint64_t number, int bytes) {
    while (bytes--) ml_buffer_byte(out, (uint8_t)(number >> 8 * bytes));
}

static inline uint64_t ml_read_big_endian(ml_reader *in, int bytes) {
    uint64_t number = 0;
    while (bytes--) number = number << 8 | ml_read_byte(in);
    return number;
}

/** Of a whole message, up to its mask (RFC 6455, section 5.2). */
static inline void ml_add_websocket_header(ml_buffer *out, int opcode, size_t size, bool masked) {
    size_t length = size < 126 ? size : size <= UINT16_MAX ? 126 : 127;
    ml_buffer_byte(out, (uint8_t)(0x80 | opcode));
    ml_buffer_byte(out, (uint8_t)((masked ? 0x80 : 0) | length));
    if (length >= 126) ml_add_big_endian(out, size, length == 126 ? 2 : 8);
}
#endif
