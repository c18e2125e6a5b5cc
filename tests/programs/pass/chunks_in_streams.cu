// Each stream uploads, changes and downloads its own part of the same buffers.
#include "../support.cuh"

const int STREAMS = 4, CHUNK = 100;

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

int main() {
    int *values;
    cudaMallocHost(&values, STREAMS * CHUNK * sizeof(int));
    for (int i = 0; i < STREAMS * CHUNK; i++) values[i] = i;
    DeviceArray<int> data(STREAMS * CHUNK);
    cudaStream_t streams[STREAMS];
    for (int s = 0; s < STREAMS; s++) {
        cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking);
        int start = s * CHUNK;
        cudaMemcpyAsync(data + start, values + start, CHUNK * sizeof(int), cudaMemcpyHostToDevice, streams[s]);
        twice<<<1, CHUNK, 0, streams[s]>>>(data + start);
        cudaMemcpyAsync(values + start, data + start, CHUNK * sizeof(int), cudaMemcpyDeviceToHost, streams[s]);
    }
    bool right = true;
    for (int s = 0; s < STREAMS; s++) {
        cudaStreamSynchronize(streams[s]); //~ without: missing-sync
        for (int i = s * CHUNK; i < (s + 1) * CHUNK; i++) right &= values[i] == 2 * i;
        cudaStreamDestroy(streams[s]);
    }
    cudaFreeHost(values);
    return verdict(right);
}
