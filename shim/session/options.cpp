#include "shim/session/options.hpp"

#include <array>
#include <cstdlib>

#include "core/base/wording.hpp"
#include "core/map/files.hpp"

namespace kernmark {
namespace {

// Each gives a complaint, or the empty string.
std::string read_map(std::string_view value, Options& options) {
  options.map_paths = split_path_list(value);
  return {};
}

std::string read_granularity(std::string_view value, Options& options) {
  std::string complaint;
  options.granularity = Granularity::parse(value, complaint);
  return complaint;
}

std::string read_log(std::string_view value, Options& options) {
  const std::string word = normalised_word(value);
  if (word == "info") options.log = LogLevel::info;
  if (word == "debug") options.log = LogLevel::debug;
  if (options.log != LogLevel::quiet || word.empty() || word == "off") return {};
  return "'" + word + "' is not a log level; use off, info or debug";
}

template <bool Options::*IsOn>
std::string read_switch(std::string_view value, Options& options) {
  const std::string word = normalised_word(value);
  if (word == "on" || word == "1") {
    options.*IsOn = true;
  } else if (word == "off" || word == "0") {
    options.*IsOn = false;
  } else if (!word.empty()) {
    return "'" + word + "' is neither on nor off";
  }
  return {};
}

std::string read_steps(std::string_view value, Options& options) {
  options.steps = parse_step_range(value);
  return options.steps || value.empty() ? "" : "'" + std::string(value) + "' is not A:B with A below B";
}

std::string read_every(std::string_view value, Options& options) {
  const std::string word = normalised_word(value);
  std::uint64_t every = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), every);
  const bool is_good = error == std::errc() && end == word.data() + word.size() && every > 0;
  if (is_good) options.every = every;
  return is_good || word.empty() ? "" : "'" + word + "' is no whole number above 0";
}

struct Variable {
  const char* name;
  std::string (*read)(std::string_view, Options&);
};

constexpr std::array kVariables{
    Variable{"KERNMARK_MAP", read_map},
    Variable{"KERNMARK_GRANULARITY", read_granularity},
    Variable{"KERNMARK_LOG", read_log},
    Variable{"KERNMARK_CALLERS", read_switch<&Options::finds_callers>},
    Variable{"KERNMARK_PATCH", read_switch<&Options::patches_static_runtime>},
    Variable{"KERNMARK_SOURCE_TOOLTIPS", read_switch<&Options::sends_sources>},
    Variable{"KERNMARK_STEPS", read_steps},
    Variable{"KERNMARK_HOST_SAMPLES", read_switch<&Options::samples_host>},
    Variable{"KERNMARK_EVERY", read_every},
    Variable{"KERNMARK_MEMORY", read_switch<&Options::follows_memory>},
};

}  // namespace

Options read_options() {
  Options options;
  for (const Variable& variable : kVariables) {
    const char* value = std::getenv(variable.name);
    if (!value) continue;
    const std::string complaint = variable.read(value, options);
    if (!complaint.empty()) {
      options.complaints.push_back(variable.name + (": " + complaint) + ". The default applies.");
    }
  }
  return options;
}

}  // namespace kernmark
