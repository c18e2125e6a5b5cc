// The upload takes the pointer, and its neighbours on the stack, in place of the array.
#include "../../support.cuh"

int main() {
    int *values = (int *)calloc(16, sizeof(int));
    DeviceArray<int> copy(16);
    cudaMemcpy(copy, &values, 16 * sizeof(int), cudaMemcpyHostToDevice); //~ bad-copy
    copy.print();
}
