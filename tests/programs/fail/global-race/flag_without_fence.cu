// Nothing makes the message visible before the flag is.
#include "../../support.cuh"

__global__ void pass(int *message, int *flag, int *out) {
    if (blockIdx.x == 0) {
        *message = 42; //~ global-race
        atomicExch(flag, 1);
    } else {
        while (atomicAdd(flag, 0) == 0) {}
        *out = *message; //~ global-race
    }
}

int main() {
    DeviceArray<int> message(1, zeros), flag(1, zeros), out(1);
    pass<<<2, 1>>>(message, flag, out);
    out.print();
}
