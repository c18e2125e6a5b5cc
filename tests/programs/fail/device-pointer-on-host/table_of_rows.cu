// cudaMalloc stores each row's address on the host, and the table is on the device.
#include <stdio.h>

int main() {
    float **rows;
    cudaMalloc(&rows, 4 * sizeof(float *));
    for (int r = 0; r < 4; r++) cudaMalloc(&rows[r], 16 * sizeof(float)); //~ device-pointer-on-host
    puts("allocated");
}
