// Each thread adds up four neighbouring numbers.
__global__ void add_fours(const int *in, int *out) {
    const int *mine = in + 4 * threadIdx.x;
    int4 v = *reinterpret_cast<const int4 *>(mine);
    out[threadIdx.x] = v.x + v.y + v.z + v.w;
}
