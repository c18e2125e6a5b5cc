// Different threads write different fields, and nothing writes the padding.
#include "../support.cuh"

struct Record {
    char grade;
    double score;
    short rank;
};

__global__ void fill(Record *records) {
    Record &record = records[threadIdx.x];
    if (blockIdx.x == 0) record.grade = 'A';
    if (blockIdx.x == 1) record.score = 0.5 * threadIdx.x;
    if (blockIdx.x == 2) record.rank = threadIdx.x;
}

__global__ void reverse(const Record *in, Record *out) { out[threadIdx.x] = in[15 - threadIdx.x]; }

int main() {
    DeviceArray<Record> records(16), reversed(16);
    fill<<<3, 16>>>(records);
    reverse<<<1, 16>>>(records, reversed);
    Record first = *reversed.download();
    return verdict(first.grade == 'A' && first.score == 7.5 && first.rank == 15);
}
