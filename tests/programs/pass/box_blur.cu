// Neighbours outside the image are skipped.
#include "../support.cuh"

const int WIDTH = 30, HEIGHT = 18;

__global__ void blur(const unsigned char *in, unsigned char *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= WIDTH || y >= HEIGHT) return;
    int sum = 0, count = 0;
    for (int row = y - 1; row <= y + 1; row++)
        for (int column = x - 1; column <= x + 1; column++) {
            if (row < 0 || row >= HEIGHT || column < 0 || column >= WIDTH) continue; //~ without: out-of-bounds
            sum += in[row * WIDTH + column];
            count++;
        }
    out[y * WIDTH + x] = sum / count;
}

int main() {
    auto grey = [](int) { return 200; };
    DeviceArray<unsigned char> in(WIDTH * HEIGHT, grey), out(WIDTH * HEIGHT);
    blur<<<dim3(2, 2), dim3(16, 16)>>>(in, out);
    return verdict(out.holds(grey));
}
