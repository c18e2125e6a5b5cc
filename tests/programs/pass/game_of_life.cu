// A blinker on a torus is back after two generations.
#include "../support.cuh"

const int N = 8;

__global__ void live(bool *board, int generations) {
    __shared__ bool cells[N][N];
    int x = threadIdx.x, y = threadIdx.y;
    bool alive = board[y * N + x];
    for (int g = 0; g < generations; g++) {
        cells[y][x] = alive;
        __syncthreads(); //~ without: shared-race
        int around = -alive;
        for (int dy = N - 1; dy <= N + 1; dy++)
            for (int dx = N - 1; dx <= N + 1; dx++) around += cells[(y + dy) % N][(x + dx) % N];
        alive = around == 3 || (alive && around == 2);
        __syncthreads(); //~ without: shared-race
    }
    board[y * N + x] = alive;
}

int main() {
    auto blinker = [](int i) { return i >= 26 && i <= 28; };
    DeviceArray<bool> board(N * N, blinker);
    live<<<1, dim3(N, N)>>>(board, 4);
    return verdict(board.holds(blinker));
}
