#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/attribution/profile.hpp"
#include "core/base/hash.hpp"

namespace kernmark {

// A level of a report: one of kernmark's, the application's own ranges, or the source line.
enum class Part : std::uint8_t { range, program, phase, scope, buffer, source, kernel };
inline constexpr std::array<std::string_view, 7> kPartNames{"range",  "program", "phase", "scope",
                                                            "buffer", "source",  "kernel"};

struct Frame {
  Part part;
  const Text* text;
  bool operator==(const Frame&) const = default;
};

// What a report adds up by: a context and a kernel, without the parts that are not asked for.
struct Group {
  Context context;
  const Text* kernel = nullptr;

  bool operator==(const Group&) const = default;
  auto fields() const { return std::tuple_cat(context.fields(), std::tuple(kernel)); }
};

class Grouping {
 public:
  // By default: every part but the source, and in trees the kernel only where there is no buffer.
  struct Options {
    std::vector<Part> parts;
    bool folds = false;
    bool always_shows_kernels = true;
  };

  Grouping(Options options, TextPool& pool);

  bool has(Part part) const;
  bool starts_with_kernels() const { return options_.parts.front() == Part::kernel; }
  Group group_of(const Context& context, const Text* kernel);
  // From the outermost in, in the order of the parts.
  std::vector<Frame> frames_of(const Group& group) const;

 private:
  const Scope* folded(const Scope* scope, Part part);
  const Text* folded_buffer(const Text* buffer);

  Options options_;
  TextPool& pool_;
  std::unordered_map<std::tuple<const Scope*, Part>, const Scope*, FieldHash> folded_scopes_;
};

std::vector<const Text*> names_in(const Scope* scope);

}  // namespace kernmark
