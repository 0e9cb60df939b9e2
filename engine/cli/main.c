#include "engine/api/gpipe.h"

int main(int argc, char **argv) {
    return gpipe_main(argc, argv);
}
