// Bodies pass through shared memory a tile at a time. Their pulls on one another cancel.
#include "../support.cuh"

const int N = 128, TILE = 64;

__global__ void accelerate(const float4 *bodies, float3 *acceleration) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float4 me = bodies[i];
    float3 sum = {0, 0, 0};
    for (int start = 0; start < N; start += TILE) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads(); //~ without: shared-race
        for (const float4 &other : tile) {
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = other.w * inverse * inverse * inverse;
            sum.x += dx * pull, sum.y += dy * pull, sum.z += dz * pull;
        }
        __syncthreads(); //~ without: shared-race
    }
    acceleration[i] = sum;
}

int main() {
    DeviceArray<float4> bodies(N, [](int i) { return make_float4(i % 8, i / 8 % 4, i / 32, 1); });
    DeviceArray<float3> acceleration(N);
    accelerate<<<N / TILE, TILE>>>(bodies, acceleration);
    const float3 *result = acceleration.download();
    float net = 0;
    for (int i = 0; i < N; i++) net += result[i].x + result[i].y + result[i].z;
    return verdict(fabsf(net) < 0.01f && result[0].x > 1);
}
