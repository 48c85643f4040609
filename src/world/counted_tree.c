#include "world/counted_tree.h"

#include "base/memory.h"

enum { FANOUT = 32, FILLED = FANOUT * 3 / 4 };

/* A leaf's items are tuples. Any other's are the first tuple below a child, and then a branch. */
struct ml_tree_node {
    size_t count; /* 0 only in a root that is a leaf */
    uint64_t words[];
};

typedef struct {
    ml_tree_node *child;
    size_t count;
    ml_id least;
} branch;

enum { BRANCH_WORDS = sizeof(branch) / 8, MOST_WORDS = 1 + ML_MAX_COLUMNS + BRANCH_WORDS };

/* A node, with what it takes to read it. */
typedef struct {
    const ml_sort *sort;
    ml_tree_node *node;
    uint32_t height;
} subtree;

static size_t tuple_words(subtree at) { return 1 + at.sort->count; }
static size_t item_words(subtree at) { return tuple_words(at) + (at.height ? BRANCH_WORDS : 0); }
static size_t bytes_of(subtree at, size_t items) { return items * item_words(at) * 8; }
static uint64_t *item_at(subtree at, size_t i) { return at.node->words + i * item_words(at); }
static branch *branch_at(subtree at, size_t i) {
    return (branch *)(item_at(at, i) + tuple_words(at));
}
static subtree child_at(subtree at, size_t i) {
    return (subtree){at.sort, branch_at(at, i)->child, at.height - 1};
}
static size_t count_at(subtree at, size_t i) { return at.height ? branch_at(at, i)->count : 1; }
static ml_id least_at(subtree at, size_t i) {
    return at.height ? branch_at(at, i)->least : item_at(at, i)[0];
}
static subtree root_of(const ml_counted_tree *tree) {
    return (subtree){&tree->sort, tree->root, tree->height};
}

static subtree new_node(const ml_sort *sort, uint32_t height) {
    subtree made = {sort, NULL, height};
    made.node = ml_realloc(NULL, sizeof *made.node + bytes_of(made, FANOUT), 1);
    made.node->count = 0;
    return made;
}

static void append_items(subtree to, const uint64_t *items, size_t count) {
    if (count) memcpy(item_at(to, to.node->count), items, bytes_of(to, count));
    to.node->count += count;
}

/* Writes the item by which its parent knows a node. */
static void summarise(subtree child, uint64_t *item) {
    branch sum = {child.node, 0, UINT64_MAX};
    for (size_t i = 0; i < child.node->count; i++) {
        sum.count += count_at(child, i);
        sum.least = ML_MIN(sum.least, least_at(child, i));
    }
    memcpy(item, item_at(child, 0), tuple_words(child) * 8);
    memcpy(item + tuple_words(child), &sum, sizeof sum);
}

ml_counted_tree ml_tree_build(const ml_sort *sort, const uint64_t *unsorted, size_t count) {
    ml_counted_tree tree = {.sort = *sort};
    size_t words = 1 + sort->count;
    ML_SCOPED uint64_t *tuples = ml_sort_tuples(*sort, unsorted, count);
    /* Each level's items overwrite those of the level below, which are many more. */
    for (; count > FANOUT; tree.height++) {
        size_t nodes = 0;
        for (size_t first = 0; first < count; first += FILLED) {
            subtree made = new_node(sort, tree.height);
            append_items(made, tuples + first * item_words(made), ML_MIN(FILLED, count - first));
            summarise(made, tuples + nodes++ * (words + BRANCH_WORDS));
        }
        count = nodes;
    }
    subtree root = new_node(sort, tree.height);
    append_items(root, tuples, count);
    tree.root = root.node;
    return tree;
}

static void free_nodes(subtree at) {
    for (size_t i = 0; at.height && i < at.node->count; i++) free_nodes(child_at(at, i));
    free(at.node);
}

void ml_tree_free(ml_counted_tree *tree) {
    free_nodes(root_of(tree));
    tree->root = NULL;
}

static bool is_before(const ml_sort *sort, const uint64_t *tuple, const ml_tree_probe *probe) {
    for (uint32_t i = 1; i <= probe->columns; i++) {
        if (probe->prefix && i == probe->columns && ml_value_begins_with(tuple[i], probe->tuple[i]))
            break;
        int order = ml_sort_compare(tuple[i], probe->tuple[i], sort->keys[i - 1].descending);
        if (order) return order < 0;
    }
    return tuple[0] < probe->tuple[0];
}

static size_t items_before(subtree at, const ml_tree_probe *probe) {
    ml_prefetch(at.node, bytes_of(at, FILLED));
    size_t low = 0, high = at.node->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_before(at.sort, item_at(at, middle), probe))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t ml_tree_position(const ml_counted_tree *tree, const ml_tree_probe *probe) {
    size_t position = 0;
    for (subtree at = root_of(tree);;) {
        size_t before = items_before(at, probe);
        if (!at.height || !before) return position + before;
        for (size_t i = 0; i + 1 < before; i++) position += branch_at(at, i)->count;
        at = child_at(at, before - 1);
    }
}

static ml_tree_probe probe_at(const ml_counted_tree *tree, const uint64_t *tuple) {
    ml_tree_probe probe = {.columns = tree->sort.count};
    memcpy(probe.tuple, tuple, (1 + (size_t)probe.columns) * 8);
    return probe;
}

/* If the node was full, gives its new right half. */
static subtree insert_item(subtree at, size_t index, const uint64_t *item) {
    enum { HALF = FANOUT / 2 };
    subtree right = {0};
    if (at.node->count == FANOUT) {
        right = new_node(at.sort, at.height);
        append_items(right, item_at(at, HALF), HALF);
        at.node->count = HALF;
        if (index > HALF) {
            at = right;
            index -= HALF;
        }
    }
    memmove(item_at(at, index + 1), item_at(at, index), bytes_of(at, at.node->count++ - index));
    memcpy(item_at(at, index), item, bytes_of(at, 1));
    return right;
}

static subtree add_below(subtree at, const ml_tree_probe *probe) {
    size_t index = items_before(at, probe);
    if (!at.height) return insert_item(at, index, probe->tuple);
    index -= index > 0;
    subtree child = child_at(at, index), right = add_below(child, probe);
    if (!right.node) {
        branch *sum = branch_at(at, index);
        sum->count++;
        sum->least = ML_MIN(sum->least, probe->tuple[0]);
        memcpy(item_at(at, index), item_at(child, 0), tuple_words(at) * 8);
        return right;
    }
    uint64_t item[MOST_WORDS];
    summarise(child, item_at(at, index));
    summarise(right, item);
    return insert_item(at, index + 1, item);
}

void ml_tree_add(ml_counted_tree *tree, const uint64_t *tuple) {
    ml_tree_probe probe = probe_at(tree, tuple);
    subtree left = root_of(tree), right = add_below(left, &probe);
    if (!right.node) return;
    subtree root = new_node(&tree->sort, ++tree->height);
    summarise(left, item_at(root, root.node->count++));
    summarise(right, item_at(root, root.node->count++));
    tree->root = root.node;
}

static void drop_item(subtree at, size_t index) {
    memmove(item_at(at, index), item_at(at, index + 1), bytes_of(at, --at.node->count - index));
}

/* Joins a child and the next, if there is one and they leave room. */
static bool merge_children(subtree at, size_t index) {
    if (index + 1 >= at.node->count) return false;
    subtree left = child_at(at, index), right = child_at(at, index + 1);
    if (left.node->count + right.node->count > FILLED) return false;
    append_items(left, right.node->words, right.node->count);
    free(right.node);
    drop_item(at, index + 1);
    summarise(left, item_at(at, index));
    return true;
}

/* The probe is just after the tuple. No branch may keep a copy of that, since its blobs will go. */
static void remove_below(subtree at, const ml_tree_probe *probe, ml_id id) {
    size_t index = items_before(at, probe) - 1;
    if (!at.height) {
        drop_item(at, index);
        return;
    }
    subtree child = child_at(at, index);
    remove_below(child, probe, id);
    if (!child.node->count) {
        free(child.node);
        drop_item(at, index);
        return;
    }
    branch *sum = branch_at(at, index);
    sum->count--;
    if (sum->least == id || item_at(at, index)[0] == id) summarise(child, item_at(at, index));
    if (child.node->count <= FILLED / 2 && !merge_children(at, index) && index)
        merge_children(at, index - 1);
}

void ml_tree_remove(ml_counted_tree *tree, const uint64_t *tuple) {
    ml_tree_probe probe = probe_at(tree, tuple);
    probe.tuple[0]++;
    remove_below(root_of(tree), &probe, tuple[0]);
    while (tree->height && tree->root->count == 1) {
        ml_tree_node *only = branch_at(root_of(tree), 0)->child;
        free(tree->root);
        tree->root = only;
        tree->height--;
    }
}

typedef struct {
    size_t first, end;
    ml_tree_visitor *visit;
    void *context;
} tree_walk;

/* `start` is the position of the subtree's first tuple. */
static void visit_in_order(const tree_walk *walk, subtree at, size_t start) {
    for (size_t i = 0; i < at.node->count && start < walk->end; start += count_at(at, i++)) {
        if (start + count_at(at, i) <= walk->first) continue;
        if (at.height)
            visit_in_order(walk, child_at(at, i), start);
        else
            walk->visit(walk->context, least_at(at, i));
    }
}

void ml_tree_visit(const ml_counted_tree *tree, size_t first, size_t end, ml_tree_visitor *visit,
                   void *context) {
    visit_in_order(&(tree_walk){first, end, visit, context}, root_of(tree), 0);
}

/* The n least ids are in the n nodes of any level whose own least are least, or else in the two
 * that the range cuts. So each level keeps only those. */
typedef struct {
    ml_id least;        /* 0 if the range cuts it */
    ml_tree_node *node; /* NULL for a tuple */
    size_t start;
} candidate;

typedef ML_VEC(candidate) candidates;

typedef struct {
    size_t first, end, kept;
    ml_id bound; /* no greater id is among the least */
    candidates found;
} selection;

static int by_least(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return (a->least > b->least) - (a->least < b->least);
}

static void keep_least(selection *self) {
    candidates *found = &self->found;
    if (found->count) qsort(found->items, found->count, sizeof *found->items, by_least);
    if (found->count < self->kept) return;
    found->count = self->kept;
    self->bound = found->items[self->kept - 1].least;
}

static void select_items(selection *self, subtree at, size_t start) {
    for (size_t i = 0, end; i < at.node->count && start < self->end; i++, start = end) {
        end = start + count_at(at, i);
        ml_id least = start < self->first || end > self->end ? 0 : least_at(at, i);
        if (end <= self->first || least > self->bound) continue;
        ML_PUSH(self->found, (candidate){least, at.height ? child_at(at, i).node : NULL, start});
        if (self->found.count == 2 * self->kept) keep_least(self);
    }
}

void ml_tree_visit_least(const ml_counted_tree *tree, size_t first, size_t end, size_t limit,
                         ml_tree_visitor *visit, void *context) {
    if (!limit || first == end) return;
    selection self = {first, end, ML_MIN(limit, end - first) + 2, UINT64_MAX, {0}};
    ML_PUSH(self.found, (candidate){0, tree->root, 0});
    for (subtree at = {&tree->sort, NULL, tree->height + 1}; at.height--;) {
        candidates above = self.found;
        self.found = (candidates){0};
        for (size_t i = 0; i < above.count; i++) {
            if (i + 1 < above.count) ml_prefetch(above.items[i + 1].node, bytes_of(at, FILLED));
            at.node = above.items[i].node;
            select_items(&self, at, above.items[i].start);
        }
        keep_least(&self);
        free(above.items);
    }
    for (size_t i = 0; i < ML_MIN(limit, self.found.count); i++)
        visit(context, self.found.items[i].least);
    free(self.found.items);
}
