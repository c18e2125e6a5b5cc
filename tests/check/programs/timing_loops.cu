// Makes each launch many times, and prints what comes of it. With `numbered`, an argument that no kernel uses
// differs every time, so that no launch repeats another.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstring>

constexpr int N = 64, TIMES = 12;

__device__ int factor = 2;
__device__ int *block;

__global__ void scale(const int *in, int *out, int) { out[threadIdx.x] = factor * in[threadIdx.x]; }
__global__ void add_one(int *values, int) { values[threadIdx.x]++; }
__global__ void total(const int *in, int *sum, int) { atomicAdd(sum, in[threadIdx.x]); }
__global__ void follow(int **rows, int *out, int) { out[threadIdx.x] = rows[0][threadIdx.x]; }
__global__ void say(int) { printf("hello\n"); }
__global__ void stamp(long long *time, int) { *time = clock64(); }
__global__ void allocate() { block = new int(0); }
__global__ void count_in_heap(int) { ++*block; }
__global__ void release(int *out) { *out = *block, delete block; }
__global__ void fetch(cudaTextureObject_t texture, int *out, int) { out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x); }
__global__ void overrun(int *out, int) { out[threadIdx.x + 1] = 1; } // overrun
__global__ void copy(const int *in, int *out, int) { out[threadIdx.x] = in[threadIdx.x]; } // copy
__global__ void peek(int **rows, int *out, int) { out[threadIdx.x] = rows[0][threadIdx.x]; } // peek
__global__ void slow(int *out, int) {
    unsigned x = threadIdx.x;
    for (int i = 0; i < 20000; i++) x = x * x + 1;
    out[threadIdx.x] = x;
}
__global__ void slow_together(int *spare, int *out) {
    unsigned x = blockIdx.x;
    for (int i = 0; i < 20000; i++) x = x * x + 1;
    if (threadIdx.x == 0) spare[blockIdx.x] = x;
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) out[blockIdx.x] = spare[1 - blockIdx.x];
}

int *numbers(int first) {
    int host[N], *device;
    for (int i = 0; i < N; i++) host[i] = first + i;
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
    return device;
}

void show(const int *device) {
    int host[N], sum = 0;
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    for (int value : host) sum += value;
    printf("%d\n", sum);
}

int main(int, char **argv) {
    int step = !strcmp(argv[1], "numbered"), *in = numbers(1), *out = numbers(0), *spare = numbers(9), **rows;
    if (!strcmp(argv[1], "long")) {
        for (int i = 0; i < 10000; i++) slow<<<1, N>>>(out, 0);
        void *arguments[] = {&spare, &in};
        for (int i = 0; i < 10000; i++) cudaLaunchCooperativeKernel((void *)slow_together, 2, N / 2, arguments);
        return show(out), show(in), 0;
    }
    for (int i = 0; i < 3 * TIMES; i++) {
        if (i == TIMES) cudaMemset(in + N - 1, 1, 1);
        if (i == 2 * TIMES) cudaMemcpyToSymbol(factor, &i, sizeof i);
        cudaMemset(out, 0, N * sizeof(int));
        scale<<<1, N>>>(in, out, i * step);
        add_one<<<1, N>>>(out, i * step);
        total<<<1, N>>>(in, out, i * step);
        show(out);
    }
    for (int i = 0; i < TIMES; i++) add_one<<<1, N>>>(out, i * step), total<<<1, N>>>(in, spare, i * step);
    show(out), show(spare);

    cudaMalloc(&rows, sizeof(int *));
    cudaMemcpy(rows, &spare, sizeof spare, cudaMemcpyHostToDevice);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {spare, cudaCreateChannelDesc<int>(), N * sizeof(int)};
    cudaTextureDesc sampler = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
    for (int i = 0; i < TIMES; i++) {
        if (i == TIMES - 2) cudaMemset(spare, 1, 1);
        follow<<<1, N>>>(rows, out, i * step), show(out);
        fetch<<<1, N>>>(texture, out, i * step), show(out);
    }
    cudaDestroyTextureObject(texture);

    long long *time, latest = 0;
    cudaMallocManaged(&time, sizeof *time);
    allocate<<<1, 1>>>();
    for (int i = 0; i < TIMES; i++) {
        say<<<1, 1>>>(i * step), count_in_heap<<<1, 1>>>(i * step), stamp<<<1, 1>>>(time, i * step);
        cudaDeviceSynchronize();
        puts(*time > latest ? "later" : "stopped");
        latest = *time;
    }
    release<<<1, 1>>>(out), show(out);

    // Mistakes: in every launch, in memory that holds the same zeros but has been spoilt, and after a free.
    int *zeros = numbers(0), *unset, *narrow = numbers(0);
    cudaMalloc(&unset, N * sizeof(int));
    cudaMemset(zeros, 0, N * sizeof(int)), cudaMemset(zeros, 1, 1);
    for (int i = 0; i < TIMES; i++) {
        overrun<<<1, N>>>(narrow, i * step);
        if (i == TIMES - 1) copy<<<1, N - 1>>>(unset + 1, zeros + 1, 0), cudaFree(spare);
        add_one<<<1, 1>>>(in, i * step), scale<<<1, N>>>(zeros, out, i * step), show(out);
        peek<<<1, N>>>(rows, out, i * step), show(out);
    }
}
