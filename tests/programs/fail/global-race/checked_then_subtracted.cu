// Many threads see the last seat free, and each takes it.
#include "../../support.cuh"

__global__ void book(int *seats) {
    int *flight = &seats[threadIdx.x % 4];
    if (*flight > 0) atomicSub(flight, 1); //~ global-race
}

int main() {
    DeviceArray<int> seats(4, ones);
    book<<<2, 64>>>(seats);
    seats.print();
}
