// The program ends without waiting, so the greeting never appears.
#include "../../support.cuh"

__global__ void greet() { printf("hello from thread %d\n", threadIdx.x); }

int main() {
    greet<<<1, 2>>>(); //~ missing-sync
}
