// Each launch updates, in place, cells whose neighbours it leaves alone.
#include "../support.cuh"

const int N = 16;

__global__ void relax(float *grid, int colour) {
    int x = threadIdx.x, y = threadIdx.y, i = y * N + x;
    if (x == 0 || y == 0 || x == N - 1 || y == N - 1) return;
    if ((x + y) % 2 != colour) return; //~ without: global-race
    grid[i] = (grid[i - 1] + grid[i + 1] + grid[i - N] + grid[i + N]) / 4;
}

int main() {
    auto bumpy = [](int i) { return i + (i == 5 * N + 5 ? 1 : 0); };
    DeviceArray<float> grid(N * N, bumpy);
    for (int sweep = 0; sweep < 4; sweep++) relax<<<1, dim3(N, N)>>>(grid, sweep % 2);
    return verdict(grid.holds(indices));
}
