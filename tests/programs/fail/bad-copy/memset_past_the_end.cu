// The second half is cleared with the size of the whole.
#include "../../support.cuh"

int main() {
    DeviceArray<int> data(64, ones);
    cudaMemset(data + 32, 0, 64 * sizeof(int)); //~ bad-copy
    data.print();
}
