// A wavefront: each diagonal of the table needs the two before it.
#include "../support.cuh"

const int N = 24;

__global__ void distance(const char *a, const char *b, int *out) {
    __shared__ int table[N + 1][N + 1];
    int row = threadIdx.x;
    for (int diagonal = 0; diagonal <= 2 * N; diagonal++) {
        int column = diagonal - row;
        if (column == 0 || (row == 0 && column <= N)) {
            table[row][column] = diagonal;
        } else if (column > 0 && column <= N) {
            int replace = table[row - 1][column - 1] + (a[row - 1] != b[column - 1]);
            table[row][column] = min(replace, min(table[row - 1][column], table[row][column - 1]) + 1);
        }
        __syncthreads(); //~ without: shared-race
    }
    if (row == 0) *out = table[N][N];
}

int main() {
    DeviceArray<char> a(N, indices), b(N, [](int i) { return i + 1; });
    DeviceArray<int> out(1);
    distance<<<1, N + 1>>>(a, b, out);
    return verdict(*out.download() == 2);
}
