/* The jump point graph of a generation of uniform 8-way squares. A node is a jump point with the
 * heading by which a jump arrives there, and its arcs are the jumps onward. These tables link any
 * start or goal to it. */
#ifndef ML_PATH_JUMP_GRAPH_H
#define ML_PATH_JUMP_GRAPH_H
#include "path/jumps.h"

#define ML_NO_JUMP_NODE UINT32_MAX
enum { ML_HEADINGS = 4 }; /* the graph's first steps */

/** A tile that is a jump point. */
typedef struct {
    uint32_t nodes[ML_HEADINGS]; /* by heading, or ML_NO_JUMP_NODE */
    /* Whether a jump from another node arrives. On a slanting wall most are reached only from a
     * start beside them, so a goal does not look for those. */
    bool entered[ML_HEADINGS];
} ml_jump_corner;

enum { ML_JUMP_WALL, ML_JUMP_PLAIN, ML_JUMP_FIRST_CORNER };

typedef struct {
    uint32_t corner; /* one of those constants; the last is added to a corner's number */
    /* For each diagonal that arrives here: the steps back to where an entered node last turns onto
     * it, or UINT8_MAX to look again from there. 0 if none does. */
    uint8_t back[4];
} ml_jump_tile;

typedef struct {
    ml_bitmaps bitmaps;  /* the generation's */
    ml_jump_tile *tiles; /* by index */
    ml_jump_corner *corners;
    uint32_t corner_count, node_count;
} ml_jump_graph;

typedef struct {
    uint32_t node;
    ml_fixed cost;
} ml_jump_link;
typedef ML_VEC(ml_jump_link) ml_jump_links;

/** Finds the nodes, and lists their points. False if there are over `most`. The caller frees the
 *  tiles and corners either way. */
bool ml_jump_graph_init(ml_jump_graph *self, const ml_graph *graph, ml_section bitmaps,
                        uint32_t most, ml_coords *points);
/** Sets `arcs` to those from a node, which is at `point`, and notes the nodes that they enter. */
void ml_jump_graph_follow(ml_jump_graph *self, const ml_graph *graph, uint32_t node, ml_coord point,
                          ml_coords *scratch, ml_jump_links *arcs);
/** Fills in `back`, once every node has been followed. */
void ml_jump_graph_finish(ml_jump_graph *self, const ml_graph *graph, const ml_coords *points);

/** Sets `links[0]` to the nodes that one jump reaches from the start, and `links[1]` to those from
 *  which steps of that shape reach the goal. Both ends must be open. Returns true instead, with no
 *  links, if a jump goes from one to the other. Adds to `work`. */
bool ml_jump_graph_link(const ml_jump_graph *self, const ml_graph *graph, const ml_coord from_to[2],
                        ml_coords scratch[2], ml_jump_links links[2], int64_t *work);
#endif
