// Each of these is more often a slip than not, but no run can show that. So each is a note.
#include "../support.cuh"

__global__ void fill_row(int *cells, int n, int value) {
    if (threadIdx.x < n) cells[threadIdx.x] = value;
}

__global__ void raise(int *cells, int width) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column < width) cells[blockIdx.y * width + column] += 1;
}

__global__ void negate(double *values) { values[threadIdx.x] = -values[threadIdx.x]; }

int main() {
    DeviceArray<int> rows(4 * 32, zeros), table(5 * 30, ones);
    for (int row = 0; row < 4; row++) fill_row<<<1, 32>>>(rows, 32, row + 1); //~ note: unwritten-output
    raise<<<5, 32>>>(table, 30); //~ note: unwritten-output

    float *host = (float *)malloc(32 * sizeof(float));
    for (int i = 0; i < 32; i++) host[i] = 3;
    DeviceArray<double> values(32);
    cudaMemcpy(values, host, 32 * sizeof(float), cudaMemcpyHostToDevice); //~ note: bad-copy
    negate<<<1, 16>>>(values);
    cudaMemcpy(host, values, 32 * sizeof(float), cudaMemcpyDeviceToHost);
    return verdict(rows.download()[0] == 4 && table.download()[0] == 2 && host[1] == -3);
}
