#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/text_pool.hpp"

namespace kernmark {

// What a terminal shows of each kernel in one report. A template's name can run to a thousand characters, and
// what tells it from the others is mostly in the middle. So a long name becomes its function's name and the
// rarest words of its template arguments, such as "elementwise_kernel<128, 4, direct_copy_kernel_cuda,
// BFloat16>". No two titles are equal.
class KernelTitles {
 public:
  // The names may repeat, or be null.
  explicit KernelTitles(const std::vector<const Text*>& names);

  std::string_view operator()(std::string_view name) const;

 private:
  std::map<std::string_view, std::string> titles_;  // of the long names
};

}  // namespace kernmark
