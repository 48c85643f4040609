/* Prepares the contraction hierarchy of a generation of uniform 8-way squares. */
#ifndef ML_PATH_HIERARCHY_BUILDER_H
#define ML_PATH_HIERARCHY_BUILDER_H
#include "path/hierarchy.h"

/** Makes the shared table, given that of the bitmaps. It is empty if the map does not suit one. The
 *  verdict comes from counts, so it is the same on every machine. */
ml_section ml_hierarchy_build(const ml_graph *graph, ml_section bitmaps);
#endif
