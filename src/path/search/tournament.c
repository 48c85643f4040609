#include "path/search/tournament.h"

#include <string.h>

enum { FIRST_LEAVES = 512 };

void ml_tournament_reset(ml_tournament *tree) {
    tree->leaves = FIRST_LEAVES;
    tree->used = 0;
    ML_RESERVE(tree->nodes, 2 * tree->leaves);
    memset(tree->nodes.items, 0xff, 2 * tree->leaves * sizeof *tree->nodes.items);
}

/* The old tree becomes the first half of each level of the new one. */
bool ml_tournament_grow(ml_tournament *tree) {
    if (tree->leaves >> ML_TOURNAMENT_LEAF_BITS) return false;
    ML_RESERVE(tree->nodes, 4 * tree->leaves);
    uint64_t *nodes = tree->nodes.items;
    for (size_t level = tree->leaves; level; level /= 2) {
        memcpy(&nodes[2 * level], &nodes[level], level * sizeof *nodes);
        memset(&nodes[3 * level], 0xff, level * sizeof *nodes);
    }
    tree->leaves *= 2;
    return true;
}
