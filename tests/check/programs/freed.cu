// Programs that free so many buffers that the older ones are forgotten.
#include <unistd.h>

#include "cases.cuh"

constexpr int N = 32, MANY = 3000;

__global__ void add(const int *in, int *sum) { sum[threadIdx.x] += in[threadIdx.x]; }
__global__ void fill(float *out, float value) { out[threadIdx.x] = value; }
__global__ void add_root(const float *in, float *sum) { sum[threadIdx.x] += sqrtf(in[threadIdx.x]); } // root
__global__ void unwanted(int *out) { out[threadIdx.x] = 7; }

static int *sum, host[N];

static void churn(int times) {
    for (int *scratch; times--; cudaFree(scratch)) {
        cudaMalloc(&scratch, sizeof host);
        count_up<<<1, N>>>(scratch);
        add<<<1, N>>>(scratch, sum);
    }
}

// Makes and frees a buffer of each kind. One holds a result that nobody reads, and one is read unwritten.
static void use_each_kind(cudaStream_t stream) {
    int *buffer;
    churn(1);
    cudaMallocManaged(&buffer, sizeof host), count_up<<<1, N>>>(buffer), cudaFree(buffer);
    cudaMallocHost(&buffer, sizeof host), cudaMemcpy(buffer, sum, sizeof host, cudaMemcpyDefault), cudaFreeHost(buffer);
    cudaHostRegister(host, sizeof host, 0), cudaMemcpy(host, sum, sizeof host, cudaMemcpyDefault), cudaHostUnregister(host);
    cudaMallocAsync(&buffer, sizeof host, stream), count_up<<<1, N, 0, stream>>>(buffer), cudaFreeAsync(buffer, stream);
    cudaMalloc(&buffer, sizeof host), add<<<1, N>>>(buffer, sum), cudaFree(buffer);
}

static long resident_bytes() {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

int main(int, char **argv) {
    cudaMalloc(&sum, sizeof host), cudaMemset(sum, 0, sizeof host);
    CASE("memory") {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        for (int i = 0; i < MANY; i++) use_each_kind(stream);
        long before = resident_bytes();
        for (int i = 0; i < 10 * MANY; i++) use_each_kind(stream);
        printf("%ld", (resident_bytes() - before) / (10 * MANY * 6));
    }
    CASE("nan") {
        float *total, *scratch, result[N];
        cudaMalloc(&total, sizeof result), cudaMemset(total, 0, sizeof result);
        for (int i = 0; i < 2 * MANY; i++) {
            cudaMalloc(&scratch, sizeof result);
            fill<<<1, N>>>(scratch, i == MANY ? -1 : 1);
            add_root<<<1, N>>>(scratch, total);
            cudaFree(scratch);
        }
        cudaMemcpy(result, total, sizeof result, cudaMemcpyDeviceToHost);
    }
    CASE("dropped") {
        int *dropped;
        churn(MANY);
        cudaMalloc(&dropped, sizeof host), unwanted<<<1, N>>>(dropped), cudaFree(dropped); // unwanted
        churn(MANY);
    }
    CASE("copied") {
        int *source, *copy;
        churn(MANY);
        cudaMalloc(&source, sizeof host), cudaMalloc(&copy, sizeof host), cudaMemset(source, 1, sizeof host);
        cudaMemcpy(copy, source, sizeof host, cudaMemcpyDeviceToDevice), cudaFree(source);
        churn(MANY);
        cudaMemcpy(host, copy, sizeof host, cudaMemcpyDeviceToHost);
    }
    CASE("list") {
        static int *nodes[2 * MANY];
        for (int *&node : nodes) cudaMallocManaged(&node, sizeof host);
        for (int *node : nodes) cudaFree(node);
        return nodes[MANY][0]; // stale
    }
    cudaMemcpy(host, sum, sizeof host, cudaMemcpyDeviceToHost);
}
