// A large launch in place, whose accesses are too many to keep. It prints how many squares are wrong, and by how many
// times the size of its array the launch raised the peak of memory.
#include <sys/resource.h>

#include "cases.cuh"

constexpr int SIDE = 16, N = 1536;

__global__ void add_neighbours(int *board, bool races) {
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    auto at = [=](int x, int y) { return board + y % N * N + x % N; };
    if ((x + y) % 2 == 0) *at(x, y) += *at(x + 1, y) + *at(x + N - 1, y) + *at(x, y + 1) + *at(x, y + N - 1);
    if (races && x == N - 1 && y == N - 1) board[1] = 1; // late
}

static long peak_bytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss << 10;
}

int main(int, char **argv) {
    static int host[N * N];
    int *board, wrong = 0;
    for (int &square : host) square = 1;
    cudaMalloc(&board, sizeof host), cudaMemcpy(board, host, sizeof host, cudaMemcpyHostToDevice);
    long before = peak_bytes();
    add_neighbours<<<dim3(N / SIDE, N / SIDE), dim3(SIDE, SIDE)>>>(board, !strcmp(argv[1], "race"));
    cudaMemcpy(host, board, sizeof host, cudaMemcpyDeviceToHost), cudaFree(board);
    for (int i = 0; i < N * N; i++) wrong += host[i] != ((i / N + i) % 2 ? 1 : 5);
    printf("%d %ld", wrong, (peak_bytes() - before) / (long)sizeof host);
}
