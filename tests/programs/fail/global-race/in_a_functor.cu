// Thrust calls the functor for many elements at once.
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include "../../support.cuh"

struct Count {
    int *bins;
    __device__ void operator()(int i) const { bins[i % 4]++; } //~ global-race
};

int main() {
    DeviceArray<int> bins(4, zeros);
    thrust::for_each_n(thrust::device, thrust::counting_iterator<int>(0), 400, Count{bins});
    return verdict(*bins.download() == 100);
}
