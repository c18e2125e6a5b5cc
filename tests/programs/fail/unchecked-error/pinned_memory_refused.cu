// The flags are not valid, and the host writes through the null pointer.
#include "../../support.cuh"

int main() {
    int *staging = nullptr;
    cudaHostAlloc(&staging, 64, 0x100); //~ unchecked-error
    staging[3] = 1;
    printf("%d\n", staging[3]);
}
