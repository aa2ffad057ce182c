#pragma once

#include <kernmark/kernmark.h>

#include <string>

namespace kernmark {

// Labels the launches that this thread makes while it lives. Without the shim it does nothing.
class ScopeGuard {
 public:
  explicit ScopeGuard(const char* name, double flops = 0, double bytes = 0) {
    kernmark_scope_push(name, flops, bytes);
  }
  explicit ScopeGuard(const std::string& name, double flops = 0, double bytes = 0)
      : ScopeGuard(name.c_str(), flops, bytes) {}
  ScopeGuard(const ScopeGuard&) = delete;
  ScopeGuard& operator=(const ScopeGuard&) = delete;
  ~ScopeGuard() { kernmark_scope_pop(); }
};

}  // namespace kernmark
