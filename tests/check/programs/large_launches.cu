// Launches whose accesses are too many to keep. It prints how many elements are wrong, and by how many
// times the size of its array they raised the peak of memory.
#include <sys/resource.h>

#include "cases.cuh"

constexpr int SIDE = 16, N = 1536, THREADS = 256, ALL = N * N;

__global__ void add_neighbours(int *board, bool races) {
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    auto at = [=](int x, int y) { return board + y % N * N + x % N; };
    if (x + y == 0) printf("once ");
    if ((x + y) % 2 == 0) *at(x, y) += *at(x + 1, y) + *at(x + N - 1, y) + *at(x, y + 1) + *at(x, y + N - 1);
    if (races && x == N - 1 && y == N - 1) board[1] = 1; // late
}

__global__ void sum_pairs(int *values, bool waits) {
    int *own = values + blockIdx.x * THREADS, t = threadIdx.x;
    for (int step = 1; step < THREADS; step *= 2) {
        if (t % (2 * step) == 0) own[t] += own[t + step]; // everywhere
        if (waits) __syncthreads();
    }
    if (!waits && blockIdx.x == gridDim.x - 1 && t < 2) values[ALL + 1] = t; // elsewhere
}

__global__ void set_multiples(int *values, int factor) {
    long multiple = long(blockIdx.x * THREADS + threadIdx.x) * factor;
    if (multiple < ALL) values[multiple] = 1;
}

static long peak_bytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss << 10;
}

int main(int, char **argv) {
    static int host[ALL + 2];
    int *board, wrong = 0;
    for (int &square : host) square = 1;
    cudaMalloc(&board, sizeof host), cudaMemcpy(board, host, sizeof host, cudaMemcpyHostToDevice);
    long before = peak_bytes();
    bool races = !strcmp(argv[2], "race");
    CASE("checkerboard") add_neighbours<<<dim3(N / SIDE, N / SIDE), dim3(SIDE, SIDE)>>>(board, races);
    CASE("sums") sum_pairs<<<ALL / THREADS, THREADS>>>(board, !races);
    CASE("multiples") for (int factor = 64; factor < 400; factor++) set_multiples<<<ALL / factor / THREADS + 1, THREADS>>>(board, factor);
    cudaMemcpy(host, board, sizeof host, cudaMemcpyDeviceToHost), cudaFree(board);
    CASE("checkerboard") for (int i = 0; i < ALL; i++) wrong += host[i] != ((i / N + i) % 2 ? 1 : 5);
    CASE("sums") for (int i = 0; i < ALL; i += THREADS) wrong += host[i] != THREADS;
    printf("%d %ld", wrong, (peak_bytes() - before) / (long)sizeof host);
}
