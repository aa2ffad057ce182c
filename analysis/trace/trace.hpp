#pragma once

#include <map>
#include <stdexcept>

#include "analysis/storage/value_pool.hpp"
#include "analysis/trace/process_trace.hpp"
#include "core/base/wording.hpp"
#include "core/formats/context.hpp"
#include "core/formats/node_table.hpp"
#include "core/formats/op_site.hpp"
#include "core/formats/process_notes.hpp"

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
  bool wants_counters = false;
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

struct ProcessNotes {
  std::optional<unsigned> rank;
  StepEnder step_ender = StepEnder::unknown;
  std::optional<std::uint64_t> end_of_steps;
  bool has_periods_of_one_step = false;
};

// What a reader makes of one file.
struct Trace {
  TraceMaker maker = TraceMaker::nsys;
  std::unordered_map<std::uint64_t, NodeTable> node_tables;
  std::unordered_map<SiteId, OpSiteTexts> op_sites;
  std::vector<Context> contexts{Context{}};         // by id, of which 0 is none
  std::map<std::uint64_t, ProcessTrace> processes;  // those that did GPU work, by id
  std::optional<Period> period;
  Time start_since_1970 = 0;  // what its times count from, if that is known and not 1970
  // The process is known to have unloaded code, so any number of graph nodes may have an earlier kernel's
  // name.
  bool may_have_stale_names = false;
  // What the trace is known to lack, in words for the user.
  std::vector<std::string> gaps;

  std::map<std::uint32_t, ProcessNotes> notes;  // by the id that each process knows itself by

  std::uint32_t add(const Context& context) {
    contexts.push_back(context);
    return static_cast<std::uint32_t>(contexts.size() - 1);
  }

  void note_untimed(std::uint64_t records) {
    if (records > 0)
      gaps.push_back("left out " + counted(records, "record") + " with no valid start or end time");
  }

  ProcessNotes notes_of(std::uint32_t process) const {
    return notes.contains(process) ? notes.at(process) : ProcessNotes{};
  }

  // Does nothing for a text that is neither an op's site nor a note about a process.
  void note_shims_text(const Text* text, TextPool& pool) {
    if (const auto site = decode_op_site(view_of(text)))
      op_sites[site->id] = {pool.intern(site->source), pool.intern(site->attributes)};
    const std::optional<ProcessNote> note = decode_process_note(view_of(text));
    if (!note) return;
    ProcessNotes& known = notes[note->process];
    if (note->key == ProcessNote::kRank) known.rank = static_cast<unsigned>(note->value);
    if (note->key == ProcessNote::kEvery) known.has_periods_of_one_step = true;
    if (note->key == ProcessNote::kEndOfSteps) known.end_of_steps = note->value;
    if (note->key == ProcessNote::kStepEnder && note->value <= static_cast<std::uint32_t>(StepEnder::program))
      known.step_ender = std::max(known.step_ender, static_cast<StepEnder>(note->value));
  }
};

}  // namespace kernmark
