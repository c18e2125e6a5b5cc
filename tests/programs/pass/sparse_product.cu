// A warp for each row of a compressed matrix. Row r has r entries.
#include "../support.cuh"

const int ROWS = 40, ENTRIES = ROWS * (ROWS - 1) / 2;

__global__ void multiply(const int *start, const int *column, const float *value, const float *x, float *y, int rows) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return; //~ without: out-of-bounds
    float sum = 0;
    for (int e = start[row] + lane; e < start[row + 1]; e += 32) sum += value[e] * x[column[e]];
    for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
    if (lane == 0) y[row] = sum;
}

int main() {
    DeviceArray<int> start(ROWS + 1, [](int r) { return r * (r - 1) / 2; });
    DeviceArray<int> column(ENTRIES, [](int e) { return scattered(e) % ROWS; });
    DeviceArray<float> value(ENTRIES, ones), x(ROWS, ones), y(ROWS);
    multiply<<<14, 96>>>(start, column, value, x, y, ROWS);
    return verdict(y.holds(indices));
}
