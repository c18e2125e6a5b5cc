// The kernel leaves the border unwritten, and the host ignores it.
#include "../support.cuh"

__global__ void slope(const int *in, int *out, int side) {
    int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1) out[y * side + x] = in[y * side + x + 1] - in[y * side + x - 1];
}

__global__ void transpose(const int *in, int *out, int side) {
    int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    out[x * side + y] = in[y * side + x];
}

int main() {
    DeviceArray<int> in(256, indices), slopes(256), out(256);
    slope<<<dim3(2, 2), dim3(8, 8)>>>(in, slopes, 16);
    transpose<<<dim3(2, 2), dim3(8, 8)>>>(slopes, out, 16);
    return verdict(slopes.download()[17] == 2 && out.download()[17] == 2);
}
