// The lambda is in a member function, but what it holds is a plain pointer to the host.
//@ flags: --extended-lambda
//@ cause: none
#include "../../support.cuh"

template <class F> __global__ void each(F f) { f(threadIdx.x); }

struct Copier {
    void apply(int *to, const int *from) {
        each<<<1, 32>>>([=] __device__(int i) { to[i] = from[i]; }); //~ host-pointer-on-device
    }
};

int main() {
    int host[32] = {};
    DeviceArray<int> values(32);
    Copier{}.apply(values, host);
    values.print();
}
