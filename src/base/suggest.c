#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>

#include "base/buffer.h"

enum { LONGEST_NAME = 64, MOST_LISTED = 12 };

static bool same(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Edits between two names, a swap of neighbours counting as one. */
static size_t distance(const char *a, const char *b) {
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_NAME || columns > LONGEST_NAME) return SIZE_MAX;
    uint8_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i && j) {
                least = ML_MIN(edits[i - 1][j], edits[i][j - 1]) + 1U;
                least = ML_MIN(least, edits[i - 1][j - 1] + (size_t)!same(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                least = ML_MIN(least, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)least;
        }
    return edits[rows][columns];
}

static void list_choices(ml_buffer *text, const char *const *choices, size_t count) {
    const char *listed[MOST_LISTED];
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        size_t earlier = 0;
        while (earlier < length && strcmp(listed[earlier], choices[i]) != 0) earlier++;
        if (earlier < length) continue;
        if (length == MOST_LISTED) {
            ml_buffer_text(text, " and more");
            break;
        }
        ml_buffer_printf(text, "%s%s", length ? ", " : " Choose from: ", choices[i]);
        listed[length++] = choices[i];
    }
    if (length) ml_buffer_byte(text, '.');
}

ml_hint ml_suggest(const char *name, const char *const *choices, size_t count) {
    const char *nearest = NULL;
    size_t least = ML_MAX(strlen(name) / 3, 1) + 1;
    for (size_t i = 0; i < count; i++) {
        size_t edits = distance(name, choices[i]);
        if (edits >= least) continue;
        nearest = choices[i];
        least = edits;
    }
    ml_buffer text = {0};
    if (nearest)
        ml_buffer_printf(&text, " Did you mean \"%s\"?", nearest);
    else
        list_choices(&text, choices, count);
    ml_hint hint;
    snprintf(hint.text, sizeof hint.text, "%s", ml_buffer_cstring(&text));
    ml_buffer_free(&text);
    return hint;
}
