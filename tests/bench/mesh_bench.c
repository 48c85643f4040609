/* The navmesh part of the route benchmark, alone. */
#include <stdio.h>

#include "mesh/contest.h"

int main(int argc, char **argv) {
    if (argc != 1 && argc != 3) {
        fputs("usage: ./dev bench mesh [MESH SCEN]\n", stderr);
        return 2;
    }
    mesh_contest(argv[1], argc == 3 ? argv[2] : NULL);
    return 0;
}
