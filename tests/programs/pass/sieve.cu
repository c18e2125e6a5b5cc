// Threads strike out the same numbers, always with the same value.
#include "../support.cuh"

const int N = 500;

__global__ void strike(bool *composite) {
    int factor = threadIdx.x + 2;
    for (int multiple = factor * factor; multiple < N; multiple += factor) composite[multiple] = true; //~ note: global-race
}

int main() {
    DeviceArray<bool> composite(N, zeros);
    strike<<<1, 32>>>(composite);
    return verdict(composite.holds([](int n) {
        for (int d = 2; d < n; d++)
            if (n % d == 0) return true;
        return false;
    }));
}
