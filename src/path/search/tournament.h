/* A priority queue as a tournament tree. Unlike a heap it has no branch that depends on the keys,
 * which suits a search whose every step is short. Entries come in fours, and each keeps its leaf,
 * so memory follows the entries added and not those waiting: 16 to 32 bytes each, for up to 2^26.
 */
#ifndef ML_PATH_SEARCH_TOURNAMENT_H
#define ML_PATH_SEARCH_TOURNAMENT_H
#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

/** The low bits of an entry are the tree's own, and must be 0 when it is added. */
enum { ML_TOURNAMENT_LEAF_BITS = 26 };
#define ML_TOURNAMENT_EMPTY UINT64_MAX

typedef struct {
    ML_VEC(uint64_t) nodes; /* node `i` is the least of nodes `2 i` and `2 i + 1` */
    size_t leaves, used;    /* the leaves are the second half of the nodes */
} ml_tournament;

void ml_tournament_reset(ml_tournament *tree);
/** False if it has as many leaves as it can number. */
bool ml_tournament_grow(ml_tournament *tree);

static inline uint64_t ml_tournament_least(const ml_tournament *tree) {
    return tree->nodes.items[1];
}

/** False if the tree is full. */
static inline bool ml_tournament_add(ml_tournament *tree, const uint64_t entries[4]) {
    if (tree->used == tree->leaves && !ml_tournament_grow(tree)) return false;
    uint64_t *nodes = tree->nodes.items, leaf = tree->used;
    size_t at = tree->leaves + leaf;
    tree->used += 4;
    uint64_t a = nodes[at] = entries[0] | leaf, b = nodes[at + 1] = entries[1] | (leaf + 1);
    uint64_t c = nodes[at + 2] = entries[2] | (leaf + 2),
             d = nodes[at + 3] = entries[3] | (leaf + 3);
    a = nodes[at / 2] = ML_MIN(a, b);
    c = nodes[at / 2 + 1] = ML_MIN(c, d);
    a = ML_MIN(a, c);
    for (at /= 4; at; at /= 2) nodes[at] = ML_MIN(nodes[at], a);
    return true;
}

/** Removes the least entry, of a tree that has one. */
static inline void ml_tournament_pop(ml_tournament *tree) {
    uint64_t *nodes = tree->nodes.items, least = ML_TOURNAMENT_EMPTY;
    size_t at = tree->leaves + nodes[1] % (1 << ML_TOURNAMENT_LEAF_BITS);
    for (; at > 1; at /= 2) {
        nodes[at] = least;
        least = ML_MIN(least, nodes[at ^ 1]);
    }
    nodes[1] = least;
}
#endif
