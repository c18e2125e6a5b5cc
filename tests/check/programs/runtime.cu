// Correct uses of the runtime's calls. Each case checks its own results.
#include <cooperative_groups.h>
#include <thread>
#include <vector>

#include "cases.cuh"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int tally = 5;

struct Mixed {
    char small;
    double large;
};

__global__ void scale() { table[threadIdx.x] *= factor; }
__global__ void bump() { atomicAdd(&tally, 1); }
__global__ void mix(char a, Mixed b, short c, int *out) { *out = a + b.small + b.large + c; }
__global__ void greet() { printf("from the kernel\n"); }
__global__ void exchange(int *out) {
    out[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    out[2 + blockIdx.x] = out[1 - blockIdx.x];
}

template <class T> T *allocate(size_t count) {
    T *made;
    OK(cudaMalloc(&made, count * sizeof(T)));
    return made;
}

int last(const int *device, cudaStream_t stream = 0) {
    int host[4];
    OK(cudaMemcpyAsync(host, device, sizeof host, cudaMemcpyDefault, stream));
    OK(cudaStreamSynchronize(stream));
    return host[3];
}

int main(int, char **argv) {
    int *out = allocate<int>(4);
    count_up<<<1, 4>>>(out); // launch
    EXPECT(last(out) == 3);

    CASE("names") {
        int *left, *right;
        cudaMalloc((void **)&left, 4); cudaMalloc((void **)&right, 4);
        cudaFree(left), cudaFree(right);
    }
    CASE("symbols") {
        int three = 3, host[2];
        size_t size;
        void *address;
        OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
        scale<<<1, 4>>>();
        OK(cudaMemcpyFromSymbol(host, table, sizeof host, 8));
        OK(cudaGetSymbolSize(&size, table));
        OK(cudaGetSymbolAddress(&address, table));
        EXPECT(host[0] == 9 && size == 16 && last((int *)address) == 12);
    }
    CASE("managed-variable") {
        tally += 1;
        bump<<<1, 4>>>();
        int host;
        OK(cudaMemcpyFromSymbol(&host, tally, sizeof host));
        OK(cudaDeviceSynchronize());
        EXPECT(host == 10 && tally == 10);
    }
    CASE("pitched") {
        char *rows, host[3][5], back[3][5];
        size_t pitch;
        memset(host, 1, sizeof host);
        OK(cudaMallocPitch(&rows, &pitch, 5, 3));
        OK(cudaMemcpy2D(rows, pitch, host, 5, 5, 3, cudaMemcpyHostToDevice));
        OK(cudaMemset2D(rows + pitch, pitch, 7, 2, 2));
        OK(cudaMemcpy2D(back, 5, rows, pitch, 5, 3, cudaMemcpyDeviceToHost));
        EXPECT(back[0][0] == 1 && back[2][1] == 7 && back[2][2] == 1);
    }
    CASE("volume") {
        char host[2][2][3] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, back[3][4][5];
        cudaPitchedPtr volume;
        OK(cudaMalloc3D(&volume, make_cudaExtent(5, 4, 3)));
        OK(cudaMemset3D(volume, 0, make_cudaExtent(5, 4, 3)));
        cudaMemcpy3DParms up = {}, down = {};
        up.srcPtr = make_cudaPitchedPtr(host, 3, 3, 2), up.dstPtr = volume, up.dstPos = make_cudaPos(2, 1, 1);
        up.extent = make_cudaExtent(3, 2, 2), up.kind = cudaMemcpyHostToDevice;
        down.srcPtr = volume, down.dstPtr = make_cudaPitchedPtr(back, 5, 5, 4);
        down.extent = make_cudaExtent(5, 4, 3), down.kind = cudaMemcpyDeviceToHost;
        OK(cudaMemcpy3D(&up));
        OK(cudaMemcpy3D(&down));
        EXPECT(back[1][1][2] == 1 && back[2][2][4] == 12 && back[2][3][4] == 0);
    }
    CASE("streams") {
        cudaStream_t first, second;
        cudaEvent_t start, done;
        int *pooled, called = 0;
        float elapsed = -1;
        OK(cudaStreamCreateWithPriority(&first, cudaStreamNonBlocking, -1));
        unsigned flags;
        int priority;
        OK(cudaStreamGetFlags(first, &flags));
        OK(cudaStreamGetPriority(first, &priority));
        EXPECT(flags == cudaStreamNonBlocking && priority == -1);
        OK(cudaStreamCreate(&second));
        OK(cudaEventCreate(&start));
        OK(cudaEventCreate(&done));
        OK(cudaEventRecord(start, first));
        OK(cudaMallocAsync(&pooled, 16, first));
        count_up<<<1, 4, 0, first>>>(pooled);
        OK(cudaEventRecord(done, first));
        OK(cudaStreamWaitEvent(second, done));
        OK(cudaLaunchHostFunc(second, [](void *flag) { *(int *)flag = 1; }, &called));
        EXPECT(last(pooled, second) == 3 && called);
        OK(cudaFreeAsync(pooled, second));
        OK(cudaEventElapsedTime(&elapsed, start, done));
        EXPECT(elapsed >= 0);
    }
    CASE("launches") {
        char a = 1;
        Mixed b = {2, 30};
        short c = 400;
        int *end = out + 3;
        void *arguments[] = {&a, &b, &c, &end}, *only[] = {&out};
        OK(cudaLaunchKernel((void *)mix, 1, 1, arguments));
        EXPECT(last(out) == 433);
        cudaLaunchConfig_t configuration = {1, 4};
        OK(cudaLaunchKernelEx(&configuration, count_up, out));
        EXPECT(last(out) == 3);
        OK(cudaLaunchCooperativeKernel((void *)exchange, 2, 1, only));
        EXPECT(last(out) == 1);
    }
    CASE("queries") {
        cudaDeviceProp device;
        cudaFuncAttributes kernel;
        cudaPointerAttributes pointer;
        int count, processors, grid, block;
        size_t available, total;
        OK(cudaGetDeviceCount(&count));
        OK(cudaGetDeviceProperties(&device, 0));
        OK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
        EXPECT(count == 1 && device.name[0] && device.warpSize == 32 && device.maxThreadsDim[2] == 64);
        EXPECT(device.major >= 7 && device.multiProcessorCount == processors && device.sharedMemPerBlock == 49152);
        char bus[16];
        OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
        EXPECT(bus[4] == ':');
        OK(cudaFuncGetAttributes(&kernel, count_up));
        OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count_up));
        EXPECT(kernel.maxThreadsPerBlock == 1024 && kernel.ptxVersion == 75 && block >= 512 && grid >= processors);
        OK(cudaPointerGetAttributes(&pointer, out + 1));
        OK(cudaMemGetInfo(&available, &total));
        EXPECT(pointer.type == cudaMemoryTypeDevice && available < total);
    }
    CASE("errors") {
        EXPECT(cudaDeviceEnablePeerAccess(1, 0) == cudaErrorInvalidDevice);
        EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
        EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice);
        EXPECT(!strcmp(cudaGetErrorString(cudaGetLastError()), "no error"));
        EXPECT(!strcmp(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue"));
        EXPECT(cudaMalloc((void **)nullptr, 4) == cudaErrorInvalidValue);
    }
    CASE("mapped") {
        int *host, *mapped;
        OK(cudaHostAlloc(&host, 16, cudaHostAllocMapped));
        OK(cudaHostGetDevicePointer(&mapped, host, 0));
        count_up<<<1, 4>>>(mapped);
        OK(cudaDeviceSynchronize());
        EXPECT(host[3] == 3);
        OK(cudaFreeHost(host));
    }
    CASE("threads") {
        std::vector<std::thread> threads(4);
        for (auto &thread : threads)
            thread = std::thread([] {
                int *own = allocate<int>(4);
                for (int round = 0; round < 50; round++) {
                    count_up<<<1, 4>>>(own);
                    EXPECT(last(own) == 3);
                }
            });
        for (auto &thread : threads) thread.join();
    }
    CASE("printf") {
        greet<<<1, 1>>>();
        OK(cudaDeviceSynchronize());
    }
    OK(cudaDeviceReset());
    puts("OK");
}
