#ifndef ML_BASE_UTF8_H
#define ML_BASE_UTF8_H
#include "base/buffer.h"

/** The length of the well-formed UTF-8 character at `at`, or 0. `left` is at least 1. */
size_t ml_utf8_length(const uint8_t *at, size_t left);
bool ml_utf8_valid(ml_slice text);
#endif
