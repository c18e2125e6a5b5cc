// The guards are only for safety: the last samples fill no window, and the launch alone sizes the rectangle.
#include "../support.cuh"

__global__ void window_sums(const int *in, int *sums, int hop, int n) {
    __shared__ int part[32];
    int i = blockIdx.x * hop + threadIdx.x;
    part[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    int sum = 0;
    for (int value : part) sum += value;
    sums[blockIdx.x] = sum;
}

__global__ void paint(int *picture, int width, int height, int left, int top) {
    int x = left + blockIdx.x * blockDim.x + threadIdx.x, y = top + blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) picture[y * width + x] = 9;
}

int main() {
    DeviceArray<int> in(200, ones), sums(11), picture(96 * 64, ones);
    window_sums<<<11, 32>>>(in, sums, 16, 200); //~ note: unread-input
    paint<<<dim3(2, 1), dim3(16, 16)>>>(picture, 96, 64, 20, 10); //~ note: unwritten-output
    auto painted = [](int i) { return i % 96 >= 20 && i % 96 < 52 && i / 96 >= 10 && i / 96 < 26 ? 9 : 1; };
    return verdict(sums.holds([](int) { return 32; }) && picture.holds(painted));
}
