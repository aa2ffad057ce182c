#include <initializer_list>

// Its peak is the grid, and both buffers of the last solve.
__global__ void touch(char* data) { data[0] = 1; }

[[gnu::noinline]] char* make_grid() {
  char* grid = nullptr;
  cudaMalloc(&grid, 3'000'000);
  return grid;
}

[[gnu::noinline]] void solve(size_t size) {
  char* buffers[2];
  for (char*& buffer : buffers) cudaMalloc(&buffer, size);
  touch<<<1, 1>>>(buffers[0]);
  for (char* buffer : buffers) cudaFree(buffer);
}

int main() {
  char* grid = make_grid();
  for (const size_t size : {2'000'000, 6'000'000}) solve(size);
  return cudaFree(grid);
}
