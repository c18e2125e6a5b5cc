// The queue's tail is advanced without an atomic, so vertices take the same slot.
#include "../../support.cuh"

__global__ void expand(const int *neighbour, int *queue, int *tail) {
    int v = neighbour[threadIdx.x];
    if (v % 5 == 0) {
        int slot = (*tail)++; //~ global-race
        queue[slot] = v;      //~ global-race
    }
}

int main() {
    DeviceArray<int> neighbour(64, indices), queue(64, zeros), tail(1, zeros);
    expand<<<1, 64>>>(neighbour, queue, tail);
    queue.print();
    tail.print();
}
