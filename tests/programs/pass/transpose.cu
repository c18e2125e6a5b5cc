// The tile has a column of padding, and the matrix is no multiple of it.
#include "../support.cuh"

const int TILE = 16, WIDTH = 40, HEIGHT = 25;

__global__ void transpose(const int *in, int *out) {
    __shared__ int tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x < WIDTH && y < HEIGHT) tile[threadIdx.y][threadIdx.x] = in[y * WIDTH + x]; //~ without: out-of-bounds
    __syncthreads(); //~ without: shared-race
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    if (x < HEIGHT && y < WIDTH) out[y * HEIGHT + x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
    DeviceArray<int> in(WIDTH * HEIGHT, indices), out(WIDTH * HEIGHT);
    transpose<<<dim3(3, 2), dim3(TILE, TILE)>>>(in, out);
    return verdict(out.holds([](int i) { return i % HEIGHT * WIDTH + i / HEIGHT; }));
}
