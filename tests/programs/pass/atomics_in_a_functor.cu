// Each call writes its own element, and counts with an atomic.
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include "../support.cuh"

struct Count {
    int *bins, *squares;
    __device__ void operator()(int i) const {
        squares[i] = i * i;
        atomicAdd(&bins[i % 4], 1);
    }
};

int main() {
    DeviceArray<int> bins(4, zeros), squares(400);
    thrust::for_each_n(thrust::device, thrust::counting_iterator<int>(0), 400, Count{bins, squares});
    return verdict(*bins.download() == 100 && squares.holds([](int i) { return i * i; }));
}
