// memcpy cannot reach the device.
#include <string.h>
#include <stdio.h>

int main(int count, char **arguments) {
    char *d_name;
    cudaMalloc(&d_name, 4096);
    memcpy(d_name, arguments[0], strlen(arguments[0])); //~ device-pointer-on-host
    cudaFree(d_name);
}
