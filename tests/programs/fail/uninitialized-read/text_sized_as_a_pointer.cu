// The kernel leaves alone what is no small letter, so only garbage that looks like text changes what it stores.
//@ cause: size-of-pointer
#include "../../support.cuh"

__global__ void shout(char *text) {
    if (text[threadIdx.x] >= 'a' && text[threadIdx.x] <= 'z') text[threadIdx.x] -= 32;
}

int main() {
    char line[] = "quite a bit longer than a pointer", *text = line;
    DeviceArray<char> letters(sizeof line);
    cudaMemcpy(letters, text, sizeof(text), cudaMemcpyHostToDevice); //~ uninitialized-read
    shout<<<1, sizeof line>>>(letters);
    puts(letters.download());
}
