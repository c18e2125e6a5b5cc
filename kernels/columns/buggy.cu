// Each block adds one row of the table to the totals of the columns.
__global__ void add_rows(const int *table, int *totals) {
    int column = threadIdx.x;
    totals[column] = 0;
    atomicAdd(&totals[column], table[blockIdx.x * blockDim.x + column]);
}
