// The host code that most of these programs share, so that each shows little but its kernel.
#pragma once

#include <stdio.h>
#include <stdlib.h>

inline int zeros(int) { return 0; }
inline int ones(int) { return 1; }
inline int indices(int i) { return i; }
inline int scattered(int i) { return (i * 7919 + 13) % 1009; }

template <class T> class DeviceArray {
  public:
    explicit DeviceArray(int count) : count(count), host((T *)calloc(count, sizeof(T))) {
        cudaMalloc(&device, count * sizeof(T));
    }

    // Element i starts as value(i).
    template <class F> DeviceArray(int count, F value) : DeviceArray(count) {
        for (int i = 0; i < count; i++) host[i] = value(i);
        cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
    }

    DeviceArray(const DeviceArray &) = delete;

    ~DeviceArray() {
        cudaFree(device);
        free(host);
    }

    operator T *() const { return device; }

    const T *download() {
        cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost);
        return host;
    }

    // Whether element i is expected(i), for every i.
    template <class F> bool holds(F expected) {
        download();
        for (int i = 0; i < count; i++)
            if (host[i] != expected(i)) return false;
        return true;
    }

    void print() {
        download();
        printf("%g ... %g\n", (double)host[0], (double)host[count - 1]);
    }

  private:
    int count;
    T *host;
    T *device;
};

inline int verdict(bool right) {
    right = right && cudaGetLastError() == cudaSuccess;
    puts(right ? "OK" : "WRONG");
    return right ? 0 : 1;
}

// What the mutation test puts in place of atomics.
template <class T, class U> __device__ T plainAdd(T *target, U value) {
    T old = *target;
    *target = old + value;
    return old;
}

template <class T> __device__ T plainMax(T *target, T value) {
    T old = *target;
    if (value > old) *target = value;
    return old;
}
