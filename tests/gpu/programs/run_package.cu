// Runs an AOTInductor package three times, with no Python. It has no device code, and is built as C++.
#include <ATen/ops/ones.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdio>

int main(int, char** argv) {
  torch::inductor::AOTIModelPackageLoader model(argv[1]);
  const at::Tensor input = at::ones({32, 64}).cuda();
  for (int step = 0; step < 3; ++step)
    std::printf("result %a\n", model.run({input})[0].cpu().sum().item<double>());
}
