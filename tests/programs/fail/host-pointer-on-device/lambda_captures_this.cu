// The lambda names a member, and so holds a pointer to the host's object.
//@ flags: --extended-lambda
//@ cause: captured-this
#include "../../support.cuh"

template <class F> __global__ void each(F f) { f(threadIdx.x); }

template <class T> struct Scaler {
    T factor;
    void apply(T *values) const {
        each<<<1, 32>>>([=] __device__(int i) { values[i] *= factor; }); //~ host-pointer-on-device
    }
};

int main() {
    DeviceArray<int> values(32, ones);
    Scaler<int>{3}.apply(values);
    values.print();
}
