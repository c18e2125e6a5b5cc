// Each record is a one-byte tag and then an int.
#include "../../support.cuh"

__global__ void unpack(const char *records, int *out) {
    out[threadIdx.x] = *(const int *)(records + 5 * threadIdx.x + 1); //~ misaligned-access
}

int main() {
    DeviceArray<char> records(5 * 8, ones);
    DeviceArray<int> out(8);
    unpack<<<1, 8>>>(records, out);
    out.print();
}
