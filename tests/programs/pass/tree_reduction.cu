// Two launches of one kernel, the second over the first's partial sums.
#include "../support.cuh"

template <class T> __global__ void reduce(const T *in, T *out, int n) {
    extern __shared__ unsigned char room[];
    T *part = reinterpret_cast<T *>(room);
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? in[i] : 0;
    __syncthreads(); //~ without: shared-race
    for (int d = blockDim.x / 2; d > 0; d /= 2) {
        if (t < d) part[t] += part[t + d];
        __syncthreads(); //~ without: shared-race
    }
    if (t == 0) out[blockIdx.x] = part[0];
}

int main() {
    DeviceArray<double> in(1000, indices), partial(8), out(1);
    reduce<double><<<8, 128, 128 * sizeof(double)>>>(in, partial, 1000);
    reduce<double><<<1, 128, 128 * sizeof(double)>>>(partial, out, 8);
    return verdict(*out.download() == 499500);
}
