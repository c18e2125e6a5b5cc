// Copies to and from each kind of host object, and the ways to keep a buffer's pointer.
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "cases.cuh"

const cudaMemcpyKind IN = cudaMemcpyHostToDevice, OUT = cudaMemcpyDeviceToHost;
struct Day { char weekday; double rain; int hours[3]; };
struct Grid { int *cells, size; };
struct Owner {
    float *values;
    explicit Owner(int count) { cudaMalloc(&values, count * sizeof(float)); }
};
static float table[16];
__device__ int pair[2];

template <class T> T *allocate(int count) {
    void *made;
    cudaMalloc(&made, count * sizeof(T));
    return (T *)made;
}
__attribute__((noinline)) void fetch(void *to, const int *from, size_t bytes) {
    cudaMemcpy(to, from, bytes, OUT); // in-a-callee
}
__attribute__((noinline)) std::array<int, 64> zeros() { return {}; }

// An optimiser would give the temporary, and the variables of both blocks, the same bytes.
__attribute__((noinline)) void shared_slots(int *device, bool large) {
    cudaMemcpy(device, zeros().data(), 256, IN);
    int later[10];
    fetch(later, device, sizeof later);
    if (large) { int many[64]; fetch(many, device, sizeof many); } else { int few[9]; fetch(few, device, sizeof few); }
}

void fitting(int *device, int count) {
    Day day = {}, *week = new Day[7]();
    cudaMemcpy(&day, device, sizeof day, OUT);
    cudaMemcpy(&day.rain, device, sizeof day - 8, OUT);
    cudaMemcpy(week + 1, device, 6 * sizeof day, OUT);
    int *pointer, grid[4][8], varying[count];
    cudaMemcpy(&pointer, device, sizeof pointer, OUT);
    cudaMemcpy(&grid[0][0], device, sizeof grid, OUT);
    cudaMemcpy2D(&grid[0][4], 32, device, 16, 16, 4, OUT);
    cudaMemcpy(varying, device, sizeof varying, OUT);
    cudaMemcpy(table + 16, device, 0, OUT);
    // Both of these blocks are replaced inside a library.
    std::string text(20, 'x');
    text.resize(600);
    cudaMemcpy(device, text.data(), text.size(), IN);
    size_t room = 8;
    char *line = (char *)malloc(room);
    EXPECT(getline(&line, &room, fmemopen(&text[0], text.size(), "r")) == 600);
    cudaMemcpy(device, line, 600, IN);
    cudaMemcpyToSymbol(pair, &count, 4, 4);
    shared_slots(device, true), shared_slots(device, false);
}

int main(int argc, char **argv) {
    int *device, local[8], one = 1;
    cudaMalloc(&device, 1 << 20);
    cudaMemset(device, 0x7f, 1 << 20);
    CASE("fitting") fitting(device, argc + 30);
    CASE("stack") cudaMemcpy(local, device, 1 << 20, OUT); // stack
    CASE("in-a-callee") fetch(local + 1, device, sizeof local);
    CASE("static") cudaMemcpy(table, device, 16 * sizeof(double), OUT); // static
    CASE("rows") cudaMemcpy2D(local, 16, device, 8, 8, 3, OUT); // rows
    CASE("symbol") cudaMemcpyToSymbol(pair, &one, sizeof pair); // symbol
    CASE("direction") cudaMemcpyToSymbol(pair, &argc, sizeof argc, IN); // direction
    CASE("heap") {
        float *block = (float *)malloc(40);
        cudaMemcpy(block, device, 41, OUT); // heap
        free(block);
    }
    CASE("vector") {
        std::vector<int> values(100);
        cudaMemcpy(device, values.data(), 512, IN); // vector
    }
    CASE("pointer") {
        int *values = new int[4];
        cudaMemcpy(&values, device, 16, OUT); // pointer
    }
    CASE("names") {
        int *plain, *several[2], *assigned;
        Grid grid, *far = new Grid;
        cudaMalloc((void **)&plain, 4), cudaMalloc(&several[1], 4), cudaMalloc(&grid.cells, 4);
        Day *first = allocate<Day>(1), *second = allocate<Day>(1);
        assigned = allocate<int>(1);
        Owner owner(1);
        cudaMalloc(&far->cells, 4);
        for (void *each : {(void *)first, (void *)second, (void *)assigned, (void *)far->cells}) cudaFree(each);
        delete far;
    }
    printf("went on\n");
}
