#include "shim/pytorch/functions.hpp"

#include <algorithm>

#include "core/formats/source_line.hpp"
#include "shim/python/gil_helper.hpp"
#include "shim/pytorch/source_lines.hpp"

namespace kernmark::pytorch {
namespace {

std::size_t longest_match(const std::vector<std::string>& starts, const std::string& file) {
  std::size_t longest = 0;
  for (const std::string& start : starts) {
    if (file.starts_with(start)) longest = std::max(longest, start.size());
  }
  return longest;
}

Role role_of(const std::string& file, const std::string& name) {
  const auto rule = std::ranges::find_if(settings.rules, [&](const RoleRule& each) {
    return file.starts_with(each.file) && (each.function.empty() || each.function == name);
  });
  return rule == settings.rules.end() ? Role::none : rule->role;
}

python::Slot parameter_of(PyObject* code, std::string_view name) {
  constexpr int kMostTried = 6;
  for (int position = 0; position < kMostTried; ++position) {
    if (const python::Slot slot = python::slot_of(code, position, name); slot.index >= 0) return slot;
  }
  return {};
}

}  // namespace

const SourceLine* Function::source(python::StackFrame frame, const SourceLine* users) {
  const auto [known, is_new] = sources_by_offset.try_emplace({frame.offset(), users});
  if (const int line = is_new ? frame.line() : 0; line > 0) known->second = source_line(file, line, users);
  return known->second;
}

Function* Functions::learn(PyObject* code) {
  Function* function = nullptr;
  python::with_gil([&] { function = add(code); });
  return function;
}

Function* Functions::add(PyObject* code) {
  if (by_code_.size() >= prunes_at_) {
    erase_if(by_code_, [](const auto& entry) { return !entry.second->code.get(); });
    prunes_at_ = std::max(prunes_at_, 2 * by_code_.size());
  }
  const std::string name = python::text_of(python::attribute(code, "co_name").get());
  const std::string file = python::text_of(python::attribute(code, "co_filename").get());
  const Role role = role_of(file, name);
  // An engine often runs from a checkout, and is no more the user's code for that.
  const bool is_of_engine = longest_match(settings.engine_paths, file) > 0;
  auto function = std::make_unique<Function>(Function{
      .code = python::WeakReference(code),
      .serial = ++made_,
      .self = python::slot_of(code, 0, "self"),
      .layer = is_of_engine ? parameter_of(code, "layer") : python::Slot{},
      .closure = python::slot_of(code, 1, "closure"),
      .optimizer =
          role == Role::optimizer && name == "wrapper" ? python::slot_of(code, "self") : python::Slot{},
      .role = role,
      .is_users = longest_match(settings.internal_paths, file) <= longest_match(settings.package_paths, file),
      .is_of_package = is_of_engine || is_of_package(file),
      .defines_model = longest_match(settings.model_paths, file) > 0,
      .is_module_call = name == "forward" || name == "__call__" || name.ends_with("_call_impl"),
      .is_constructor = name == "__init__",
      .file = file,
  });
  return (by_code_[code] = std::move(function)).get();
}

}  // namespace kernmark::pytorch
