#include "core/base/guarded.hpp"
#include "shim/hooks/loader.hpp"

// For kernmark's own Python package, which must load the extension that was built with this shim.
extern "C" [[gnu::visibility("default")]] const char* kernmark_python_extension() {
  const char* file = nullptr;
  kernmark::guarded([&] {
    static const auto* const path = new std::string(kernmark::beside_shim("kernmark_extension.abi3.so"));
    file = path->c_str();
  });
  return file;
}
