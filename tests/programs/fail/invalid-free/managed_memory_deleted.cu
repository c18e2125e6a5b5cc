// Managed memory looks like any array on the host, but `delete` does not own it.
int main() {
    float *values;
    cudaMallocManaged(&values, 64 * sizeof(float));
    values[0] = 1;
    delete[] values; //~ invalid-free
}
