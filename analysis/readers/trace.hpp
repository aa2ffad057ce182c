#pragma once

#include <map>
#include <stdexcept>

#include "analysis/readers/process_trace.hpp"
#include "analysis/storage/value_pool.hpp"
#include "core/formats/node_table.hpp"
#include "core/formats/op_site.hpp"

namespace kernmark {

class TraceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Owns what records point to. It outlives each single trace, since a process can go on in the next one.
struct ReadContext {
  TextPool& pool;
  // Grids and blocks make reading slower, and most views do not show them.
  bool wants_shapes = false;
  ValuePool<OperationName> names;
  ValuePool<Shape> shapes;
};

// Which part of which process a recording is.
struct Period {
  std::pair<std::uint32_t, Time> process;  // its id and its start
  std::uint32_t number = 0;
  Time start = 0;
  bool follows_on = false;  // no launch was missed since the period before
};

struct OpSiteTexts {
  const Text* source = nullptr;
  const Text* attributes = nullptr;
};

// What a reader makes of one file.
struct Trace {
  std::unordered_map<std::uint64_t, NodeTable> node_tables;
  std::unordered_map<SiteId, OpSiteTexts> op_sites;
  std::map<std::uint64_t, ProcessTrace> processes;  // those that did GPU work, by id
  std::optional<Period> period;
  // The process is known to have unloaded code, so any number of graph nodes may have an earlier kernel's
  // name.
  bool may_have_stale_names = false;
  // What the trace is known to lack, in words for the user.
  std::vector<std::string> gaps;

  // Does nothing for a text that is no op's site.
  void note_op_site(const Text* text, TextPool& pool) {
    if (const auto site = decode_op_site(view_of(text)))
      op_sites[site->id] = {pool.intern(site->source), pool.intern(site->attributes)};
  }
};

}  // namespace kernmark
