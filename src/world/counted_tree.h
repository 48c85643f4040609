/* A B+ tree of the tuples of world/sort.h. Each branch counts the tuples below it, so a tuple's
 * position, and the tuple at a position, take one descent. It borrows the blobs in its tuples. */
#ifndef ML_WORLD_COUNTED_TREE_H
#define ML_WORLD_COUNTED_TREE_H
#include "world/sort.h"

typedef struct ml_tree_node ml_tree_node;

typedef struct {
    ml_sort sort;
    ml_tree_node *root;
    uint32_t height; /* 0 if the root is a leaf */
} ml_counted_tree;

/** A place between tuples: just before the first that is not less than this one. */
typedef struct {
    uint64_t tuple[1 + ML_MAX_COLUMNS]; /* id 0 is before all that tie, and UINT64_MAX after */
    uint32_t columns;                   /* that count; the rest tie */
    bool prefix;                        /* in the last of those, text that begins so ties */
} ml_tree_probe;

typedef void ml_tree_visitor(void *context, ml_id id);

ml_counted_tree ml_tree_build(const ml_sort *sort, const uint64_t *unsorted, size_t count);
void ml_tree_free(ml_counted_tree *tree);
/** The tuple must not be there yet. */
void ml_tree_add(ml_counted_tree *tree, const uint64_t *tuple);
/** The tuple must be there. */
void ml_tree_remove(ml_counted_tree *tree, const uint64_t *tuple);

/** How many tuples are before the probe. */
size_t ml_tree_position(const ml_counted_tree *tree, const ml_tree_probe *probe);
/** Visits the positions from `first` to just before `end`, in order. */
void ml_tree_visit(const ml_counted_tree *tree, size_t first, size_t end, ml_tree_visitor *visit,
                   void *context);
/** Visits the `limit` least ids among them, in order. That costs `limit` descents at most. */
void ml_tree_visit_least(const ml_counted_tree *tree, size_t first, size_t end, size_t limit,
                         ml_tree_visitor *visit, void *context);
#endif
