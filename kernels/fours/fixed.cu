// Each thread adds up four neighbouring numbers.
__global__ void add_fours(const int *in, int *out) {
    const int *mine = in + 4 * threadIdx.x;
    int4 v = make_int4(mine[0], mine[1], mine[2], mine[3]);
    out[threadIdx.x] = v.x + v.y + v.z + v.w;
}
