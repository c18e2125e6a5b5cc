// Each launch is as wide as its row of Pascal's triangle, and the last kernel clears a buffer for later use.
#include "../support.cuh"

__global__ void next_row(const int *above, int *row, int n) {
    int i = threadIdx.x;
    if (i < n) row[i] = above[i] + (i > 0 ? above[i - 1] : 0); //~ note: unwritten-output
}

__global__ void clear(int *row) { row[threadIdx.x] = 0; } //~ note: result-not-copied

int main() {
    auto top = [](int i) { return i == 0; };
    DeviceArray<int> even(16, top), odd(16, top), *rows[] = {&even, &odd};
    for (int row = 1; row <= 6; row++) next_row<<<1, row + 1>>>(*rows[1 - row % 2], *rows[row % 2], 16);
    bool right = even.download()[3] == 20;
    clear<<<1, 16>>>(even);
    return verdict(right);
}
