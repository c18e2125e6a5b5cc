// One program holds many cases, so that it is compiled once. Its first argument names the one to run.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CASE(name) if (!strcmp(argv[1], name))
#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) EXPECT((call) == cudaSuccess)

static __global__ void count_up(int *out) { out[threadIdx.x] = threadIdx.x; }
