#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <chrono>
#include <memory>

#include "shim/pytorch/code_location.hpp"

namespace kernmark::pytorch {

// What the op hooks have shown of one occasion, in a form that holds for the next step too.
struct Answer {
  Label label;
  const SourceLine* source = nullptr;
  const Text* counted_phase = nullptr;
  bool is_watched = false;
  bool is_in_op = false;
  bool begins_op = false;
  // The op is a range of `record_function`. Those are always followed, so the label has no buffer.
  bool is_in_range = false;
  bool is_in_call = false;
  bool begins_call = false;
  bool is_inferring = false;
  Module* called = nullptr;  // if it begins the call of a model
  // Of autograd's nodes that the thread has made since the occasion before.
  std::vector<CodeLocation> new_nodes;

  bool operator==(const Answer&) const = default;
};

struct Lesson {
  Answer answer;
  std::unique_ptr<Workload> collective;
  // The same series of occasions has had another answer too.
  bool is_ambiguous = false;
  // Whether the op, and the call of the model or the phase, have ever ended before the next occasion.
  bool ends_op = false;
  bool ends_call = false;
};

// One thread's lessons. Each is found by its occasion and the three before it, which tell apart the ops of
// one line or node, and one op's several launches from several ops.
class LearnedOps {
 public:
  static constexpr std::size_t kHistory = 4;

  // Takes a hash of all that can be seen of the next occasion without the op hooks. The rest is about that.
  void move_to(std::size_t occasion);
  std::size_t history() const { return key_; }

  // Null if the answer is not certain.
  const Lesson* recall() const;
  // How long the hooks must stay on to see this occasion come round again, if it has been missed before.
  std::chrono::steady_clock::duration note_miss();
  // Tells the switch whether the answer could have been recalled.
  void learn(const Answer& answer, const Workload* collective);

  // True once for each name. Its numbers do not count.
  bool is_new_range(std::string_view name);

  void note_end_of_op() {
    if (learned_) learned_->ends_op = true;
  }
  void note_end_of_call() {
    if (learned_) learned_->ends_call = true;
  }

 private:
  std::array<std::size_t, kHistory> history_{};
  std::size_t key_ = 0;
  Lesson* learned_ = nullptr;
  boost::unordered_flat_map<std::size_t, Lesson> lessons_;
  boost::unordered_flat_map<std::size_t, std::chrono::steady_clock::time_point> missed_at_;
  boost::unordered_flat_set<std::size_t> ranges_;
};

}  // namespace kernmark::pytorch
