// Only the launch says how much to do, and it does the first row on purpose. The host finishes a row itself,
// and a search stops at the part in which it finds its key.
#include "../support.cuh"

__global__ void first_row(int *cells) { cells[threadIdx.x] = 1; }

__global__ void upper_triangle(const int *in, int *out, int side) {
    int row = blockIdx.x, column = threadIdx.x;
    if (column >= row) out[row * side + column] = in[row * side + column];
}

__global__ void look(const int *values, int start, int n, int *place) {
    int i = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && values[i] == 40) atomicMax(place, i);
}

bool host_finishes() {
    int *row;
    cudaMallocManaged(&row, 40 * sizeof(int));
    first_row<<<1, 32>>>(row); //~ note: unwritten-output
    cudaDeviceSynchronize();
    for (int i = 32; i < 40; i++) row[i] = 1;
    return row[31] == row[32];
}

bool search_stops() {
    DeviceArray<int> values(256, indices), place(1, zeros);
    for (int start = 0; *place.download() == 0; start += 32)
        look<<<1, 32>>>(values, start, 256, place); //~ note: unread-input
    return *place.download() == 40;
}

int main() {
    DeviceArray<int> cells(256, zeros), out(256);
    first_row<<<1, 16>>>(cells);
    upper_triangle<<<16, 16>>>(cells, out, 16);
    return verdict(cells.holds([](int i) { return i < 16; }) && out.download()[15] == 1 &&
                   host_finishes() && search_stops());
}
