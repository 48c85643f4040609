/* Routes over a navmesh, against Detour in the same run. */
#ifndef ML_BENCH_MESH_CONTEST_H
#define ML_BENCH_MESH_CONTEST_H

/** Prints the figures. With no files it makes its own mesh, and takes the exact search's lengths as
 *  the optimum. */
void mesh_contest(const char *mesh_file, const char *scenario_file);
#endif
