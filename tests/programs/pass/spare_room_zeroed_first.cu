// No run can tell this from a kernel that is given too small a count, so it gets a note.
#include <cstdio>

const int ROOM = 64, USED = 20;

__global__ void count(int *out, int n) {
    if (threadIdx.x < n) out[threadIdx.x] = threadIdx.x + 1; //~ note: unwritten-output
}

int main() {
    int values[ROOM], *out;
    cudaMalloc(&out, sizeof values);
    cudaMemset(out, 0, sizeof values);
    count<<<1, ROOM>>>(out, USED);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    cudaFree(out);
    puts(values[USED - 1] == USED && values[USED] == 0 ? "OK" : "WRONG");
}
