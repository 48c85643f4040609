/* A finished map as bytes. Stored worlds depend on this format, which is the same on every machine.
 *
 *   packed    "MLMP", format (1), size of the body, 8 bytes of its hash, the body as a Zstandard
 * frame body      0 and a grid, or 1 and a navmesh; objects; the texts `format` and `orientation`
 *   grid      shape, stagger, width, height, origin, terrains, a byte a tile, names declared
 *   navmesh   min, max, epsilon, vertices, triangles, terrains, material names, faces, links
 *
 * Counts and indices are varints, zigzag where they may be negative. A real is the 8 bytes of an
 * IEEE double, lowest first. A text is its size, and its bytes with their NUL. What can be worked
 * out is left out, and so is what only describes the file. */
#ifndef ML_MAP_PACK_H
#define ML_MAP_PACK_H
#include "base/buffer.h"
#include "marchland/map.h"

enum { ML_MAP_MAX_BODY_BYTES = 512 << 20 }; /* more than any map's */

void ml_map_pack(const ml_map *map, ml_buffer *out);
/** Any bytes give a sound map, or NULL and a message. */
ml_map *ml_map_unpack(ml_slice packed, ml_error *error);

/* Another version of Zstandard may pack a map to other bytes, but these two stay the same. They
 * read only the header, and give 0 if that is damaged. */
uint64_t ml_map_digest(ml_slice packed);
size_t ml_map_body_bytes(ml_slice packed);
#endif
