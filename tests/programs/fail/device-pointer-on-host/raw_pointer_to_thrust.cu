// Thrust takes a raw pointer for host memory.
//@ cause: raw-pointer-to-thrust
#include <thrust/reduce.h>

#include "../../support.cuh"

using thrust::reduce;

int main() {
    DeviceArray<int> values(64, ones);
    int *first = values;
    printf("%d\n", reduce(first, first + 64)); //~ device-pointer-on-host
}
