// Work that only NVIDIA's runtime can do.
#include "cases.cuh"

int main() {
    int *device, *host;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    OK(cudaMalloc(&device, 16));
    OK(cudaMallocHost(&host, 16));
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); // capture
    count_up<<<1, 4, 0, stream>>>(device);
    OK(cudaMemcpyAsync(host, device, 16, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph));
    OK(cudaGraphLaunch(ready, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(host[3] == 3);
    puts("OK");
}
