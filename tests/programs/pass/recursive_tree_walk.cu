// Recursion through pointers that are loaded from memory.
#include "../support.cuh"

struct Node {
    Node *left, *right;
    int value;
};

__global__ void link(Node *nodes, int n) {
    int i = threadIdx.x;
    nodes[i] = {2 * i + 1 < n ? nodes + 2 * i + 1 : nullptr, 2 * i + 2 < n ? nodes + 2 * i + 2 : nullptr, i};
}

__device__ int sum(const Node *node) { return node ? sum(node->left) + node->value + sum(node->right) : 0; }

__global__ void total(const Node *root, int *out) { *out = sum(root); }

int main() {
    DeviceArray<Node> nodes(31);
    DeviceArray<int> out(1);
    link<<<1, 31>>>(nodes, 31);
    total<<<1, 1>>>(nodes, out);
    return verdict(*out.download() == 30 * 31 / 2);
}
