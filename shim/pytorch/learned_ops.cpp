#include "shim/pytorch/learned_ops.hpp"

#include <algorithm>

#include "shim/pytorch/op_switch.hpp"

namespace kernmark::pytorch {
namespace {

// About 40 MiB. A program that has more keeps the op hooks.
constexpr std::size_t kMostLessons = 200'000;

}  // namespace

void LearnedOps::move_to(std::size_t occasion) {
  std::shift_right(history_.begin(), history_.end(), 1);
  history_[0] = occasion;
  key_ = boost::hash_value(history_);
  learned_ = nullptr;
}

const Lesson* LearnedOps::recall() const {
  const auto known = lessons_.find(key_);
  return known == lessons_.end() || known->second.is_ambiguous ? nullptr : &known->second;
}

// A missed occasion teaches nothing, so one that comes in every hundredth step would be missed each time.
std::chrono::steady_clock::duration LearnedOps::note_miss() {
  const auto now = std::chrono::steady_clock::now();
  return 2 * (now - std::exchange(missed_at_.try_emplace(key_, now).first->second, now));
}

bool LearnedOps::is_new_range(std::string_view name) {
  std::size_t hash = 0;
  for (const char letter : name) {
    if (letter < '0' || letter > '9') boost::hash_combine(hash, letter);
  }
  return ranges_.size() < kMostLessons && ranges_.insert(hash).second;
}

void LearnedOps::learn(const Answer& answer, const Workload* collective) {
  if (const auto known = lessons_.find(key_); known != lessons_.end()) {
    learned_ = &known->second;
    learned_->is_ambiguous = learned_->is_ambiguous || learned_->answer != answer;
    return learned_->is_ambiguous ? op_switch::note_surprise(false) : op_switch::note_foreseen();
  }
  if (lessons_.size() < kMostLessons)
    learned_ = &(lessons_[key_] = {answer, collective ? std::make_unique<Workload>(*collective) : nullptr});
  op_switch::note_surprise(learned_ != nullptr);
}

}  // namespace kernmark::pytorch
