// The matcher and the range stack wired together as in the shim, with text in and text out.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/map/parser.hpp"
#include "core/match/invocations.hpp"
#include "shim/sinks/granularity.hpp"
#include "shim/sinks/range_stack.hpp"

namespace kernmark {

using Strings = std::vector<std::string>;

inline Strings words_of(const std::string& text) {
  Strings words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

inline std::string joined(const Strings& parts, const std::string& separator) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : separator) + part;
  return text;
}

// A program from sites written as "kernel:buffer:scope.scope:phase"; all but the kernel may be left out.
// A "?" or "+" after the kernel makes the site optional or repeated.
inline std::string program_json(const std::string& name, const std::string& phase, const std::string& sites) {
  Strings launches;
  for (const std::string& site : words_of(sites)) {
    Strings fields(4);
    std::istringstream stream(site);
    for (std::string& field : fields) std::getline(stream, field, ':');
    std::string flow;
    if (fields[0].ends_with('?')) flow = R"(,"optional":true)";
    if (fields[0].ends_with('+')) flow = R"(,"repeat":true)";
    if (!flow.empty()) fields[0].pop_back();
    std::replace(fields[2].begin(), fields[2].end(), '.', ' ');
    launches.push_back(R"({"kernel":")" + fields[0] + R"(","buffers":[")" + fields[1] + R"("],"scope":[")" +
                       joined(words_of(fields[2]), R"(",")") + R"("],"phase":")" + fields[3] + "\"" + flow +
                       "}");
  }
  return R"({"name":")" + name + R"(","phase":")" + phase + R"(","launches":[)" + joined(launches, ",") +
         "]}";
}

inline std::string map_json(const Strings& programs, const std::string& kernels = "") {
  return R"({"kernmark":1,"programs":[)" + joined(programs, ",") + R"(],"kernels":[)" + kernels + "]}";
}

class Rig {
 public:
  explicit Rig(const std::string& json, Granularity levels = Granularity::down_to(Level::buffer))
      : levels_(levels) {
    add_map(json);
  }

  void add_map(const std::string& json) {
    catalog = catalog.with({std::make_shared<CompiledMap>(parse_map(json, "test", pool))});
    matcher.switch_to(catalog);
  }

  // The ranges that are open during the launch, as "program/phase/scope/buffer".
  std::string launch(const std::string& kernel) {
    match = matcher.launch(catalog.look_up(kernel));
    const std::uint64_t count = numbers_.number_of(
        match, [this](const Text* name, const Text* phase) -> auto& {
          return counters_[{name, phase}];
        });
    stack_.open(levels_.filter(match.label), match.transition, match.label.phase, count);
    std::string during = joined(open, "/");
    events.push_back(kernel);
    stack_.close_down_to(match.kept);
    return during;
  }

  Strings run(const std::string& kernels) {
    Strings labels;
    for (const std::string& kernel : words_of(kernels)) labels.push_back(launch(kernel));
    return labels;
  }

  // Such as "[p#1 [fwd [x a ] ] ]": pushes, launches and pops in order.
  std::string timeline(const std::string& kernels) {
    events.clear();
    run(kernels);
    return joined(events, " ");
  }

  void close_all() { stack_.close_all(); }

  TextPool pool;
  Catalog catalog;
  Matcher matcher;
  Match match;
  Strings open;
  Strings events;

 private:
  struct Sink {
    Rig* rig;
    void push(const Range& range) const {
      rig->open.emplace_back(range.text->view);
      rig->events.push_back("[" + rig->open.back() +
                            (range.level == Level::program ? "#" + std::to_string(range.payload) : ""));
    }
    void pop() const {
      if (rig->open.empty()) throw std::logic_error("a pop with no range open");
      rig->open.pop_back();
      rig->events.emplace_back("]");
    }
  };

  Granularity levels_;
  InvocationNumbers numbers_;
  std::map<std::pair<const Text*, const Text*>, InvocationCounter> counters_;
  RangeStack<Sink> stack_{Sink{this}};
};

}  // namespace kernmark
