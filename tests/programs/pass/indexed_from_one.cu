// The pointer is moved back by one element, and so lies in the red zone of the allocation before.
#include "../support.cuh"

__global__ void number(int *from_one) { from_one[threadIdx.x + 1] = threadIdx.x; }

int main() {
    DeviceArray<int> before(128, zeros), out(128);
    number<<<1, 128>>>(out - 1);
    return verdict(out.holds(indices));
}
