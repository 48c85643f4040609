/* Damaged maps of every format give a sound map or a message, and never a crash. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../fuzz/map_check.h"
#include "base/buffer.h"
#include "base/hash.h"

static const char *const samples[] = {
    "type octile\nheight 2\nwidth 3\nmap\n.T.\n@..\n",

    "{\"orientation\":\"hexagonal\",\"staggeraxis\":\"x\",\"width\":2,\"height\":2,"
    "\"tilewidth\":32,\"tileheight\":28,\"hexsidelength\":16,\"tilesets\":[{\"firstgid\":1,"
    "\"tilecount\":3,\"tiles\":[{\"id\":1,\"type\":\"hill\",\"properties\":[{\"name\":\"cost\","
    "\"value\":3}]}]}],\"layers\":[{\"type\":\"tilelayer\",\"data\":[1,2,0,3]},"
    "{\"type\":\"tilelayer\",\"name\":\"wall\",\"encoding\":\"base64\",\"compression\":\"zlib\","
    "\"data\":\"eJxjZIAAJigNAAAwAAQ=\"},{\"type\":\"objectgroup\",\"name\":\"regions\",\"objects\":"
    "[{\"x\":1,"
    "\"y\":2,\"rotation\":30,\"polygon\":[{\"x\":0,\"y\":0},{\"x\":60,\"y\":0},{\"x\":9,\"y\":70}]}"
    ","
    "{\"type\":\"gate\",\"gid\":2,\"x\":0,\"y\":28,\"width\":32,\"height\":28}]}]}",

    "<map orientation=\"isometric\" infinite=\"1\" tilewidth=\"64\" tileheight=\"32\">"
    "<tileset firstgid=\"1\"><tile id=\"0\"><properties><property name=\"blocked\">true</property>"
    "</properties></tile></tileset><group offsetx=\"3\"><layer><data encoding=\"base64\" "
    "compression=\"zstd\"><chunk x=\"-2\" y=\"0\" width=\"2\" "
    "height=\"2\">KLUv/QBYgQAAAQAAAAAAAAACAAAAAAAAAA==</chunk></data>"
    "</layer></group><layer><data><chunk width=\"1\" height=\"1\"><tile gid=\"2\"/></chunk></data>"
    "</layer><objectgroup name=\"docks\"><object x=\"5\" y=\"5\"><polyline points=\"0,0 -40,30\"/>"
    "</object><object width=\"30\" height=\"30\"><ellipse/></object></objectgroup></map>",
};

/* Of the same size as the sample, so that a sanitizer sees any read past its end. */
static uint8_t *mutate(const char *sample, ml_rng *rng, size_t *size) {
    static const char symbols[] = "0129-.e,:\"'[]{}<>/= \n\\xA";
    size_t length = strlen(sample);
    *size = ml_rng_below(rng, 8) ? length : 1 + ml_rng_below(rng, length);
    uint8_t *bytes = memcpy(ml_alloc(*size, 1), sample, *size);
    for (uint64_t edits = 1 + ml_rng_below(rng, 3); edits; edits--) {
        size_t at = ml_rng_below(rng, *size), from = ml_rng_below(rng, length);
        size_t run = 1 + ml_rng_below(rng, 12);
        if (ml_rng_below(rng, 4))
            bytes[at] = (uint8_t)symbols[ml_rng_below(rng, sizeof symbols)];
        else
            memcpy(bytes + at, sample + from, ML_MIN(run, ML_MIN(*size - at, length - from)));
    }
    return bytes;
}

static void damaged_maps_are_sound_or_refused(void **state) {
    (void)state;
    enum { TRIES = 4000 };
    ml_rng rng = {1};
    for (size_t i = 0; i < ML_COUNT(samples); i++) {
        assert_true(check_map_bytes((const uint8_t *)samples[i], strlen(samples[i]), NULL));
        int loaded = 0;
        for (int tries = 0; tries < TRIES; tries++) {
            size_t size;
            uint8_t *bytes = mutate(samples[i], &rng, &size);
            loaded += check_map_bytes(bytes, size, NULL);
            free(bytes);
        }
        assert_in_range(loaded, 1, TRIES / 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_maps_are_sound_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
