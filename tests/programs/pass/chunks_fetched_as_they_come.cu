// The whole buffer is copied back after each chunk, and the chunks run backwards.
#include "../support.cuh"

__global__ void number(int *out, int first, int n) {
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;
}

int main() {
    DeviceArray<int> forwards(300, zeros), backwards(300);
    for (int first = 0; first < 300; first += 128) {
        number<<<2, 64>>>(forwards, first, 300);
        forwards.download();
    }
    for (int first = 256; first >= 0; first -= 128) number<<<2, 64>>>(backwards, first, 300);
    return verdict(forwards.holds(indices) && backwards.holds(indices));
}
