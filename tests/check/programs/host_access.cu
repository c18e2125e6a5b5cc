// Host code that touches memory which a kernel has been given.
#include <fstream>

#include "cases.cuh"

__managed__ int variable[4];

__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }

int main(int, char **argv) {
    int *managed, *pinned, *device;
    cudaMallocManaged(&managed, 4096);
    cudaMallocHost(&pinned, 4096);
    cudaMalloc(&device, 4096);
    memset(managed, 0, 4096);
    memset(pinned, 0, 4096);
    volatile int seen = 3;
    volatile size_t size = 16;

    CASE("read-early") {
        count_up<<<1, 4>>>(managed);
        seen = managed[3]; // read-early
    }
    CASE("write-early") {
        copy<<<1, 4>>>(managed, pinned);
        pinned[2] = 1; // write-early
    }
    CASE("copy-pending") {
        count_up<<<1, 4>>>(device);
        cudaMemcpyAsync(pinned, device, 16, cudaMemcpyDeviceToHost);
        seen = pinned[3]; // copy-pending
    }
    CASE("after-neighbours") {
        count_up<<<1, 4>>>(managed);
        for (int i = 512; i < 1024; i++) managed[i] = i;
        seen = managed[3]; // after-neighbours
    }
    CASE("neighbours") {
        cudaMemcpyAsync(device, pinned, 16, cudaMemcpyHostToDevice);
        for (int round = 0; round < 100; round++)
            for (int i = 512; i < 1024; i++) pinned[i] += pinned[0] + 1;
        EXPECT(pinned[1023] == 100);
        count_up<<<1, 4>>>(managed);
    }
    CASE("file-beside") {
        cudaMemcpyAsync(device, pinned, 16, cudaMemcpyHostToDevice);
        FILE *zeros = fopen("/dev/zero", "rb");
        setbuf(zeros, nullptr);
        EXPECT(fread(pinned + 512, 1, 2048, zeros) == 2048);
        count_up<<<1, 4>>>(managed);
    }
    CASE("saved-early") {
        std::ofstream file("/dev/null");
        count_up<<<1, 4>>>(managed);
        file.write((char *)managed, 4096); // saved-early
    }
    CASE("registered-stack") {
        int local[4] = {};
        OK(cudaHostRegister(local, sizeof local, 0));
        count_up<<<1, 4>>>(device);
        cudaMemcpyAsync(local, device, 16, cudaMemcpyDeviceToHost);
        cudaDeviceSynchronize();
        seen = local[3];
        OK(cudaHostUnregister(local));
    }
    CASE("variable") {
        count_up<<<1, 4>>>(variable);
        seen = variable[3]; // variable
    }
    CASE("device") {
        count_up<<<1, 4>>>(device);
        seen = device[3]; // device
    }
    CASE("device-in-memcpy") {
        count_up<<<1, 4>>>(device);
        memcpy(pinned, device, size); // device-in-memcpy
    }
    cudaDeviceSynchronize();
    puts("went on");
}
