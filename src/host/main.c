#include "host/modules.h"

int main(int argc, char **argv) {
    return ml_host_run_lua("return require('marchland.cli').run(arg)", argc, argv);
}
