// Loops nest: kernels in layers, layers in micro-batches, those in steps, and steps in epochs. The search
// begins with the innermost, and moves outwards for as long as the next loop adds something that belongs to
// every iteration.
#include "analysis/steps/main_loop.hpp"

#include <algorithm>

#include "analysis/attribution/folding.hpp"

namespace kernmark {
namespace {

// What is rarer than one in ten is occasional, as a stall is.
constexpr double kMostTripsOfAPart = 10;
// Nobody logs or validates this often.
constexpr double kFewTrips = 4.5;
constexpr double kMostLayers = 128;
// Work matters if it has this share of a loop, or this many different kernels.
constexpr double kNotableShare = 0.02;
constexpr std::size_t kManyKernels = 4;
// With this share, it matters however seldom or irregularly it comes.
constexpr double kLargeShare = 0.25;

// How an outer loop stands to one inside it.
class Nesting {
 public:
  Nesting(const Outline& outline, const Loop& outer, const Loop& inner)
      : outline_(outline), outer_(outer), inner_(inner) {
    count_trips();
    describe_own_work();
  }

  bool is_same_level() const { return trips_ < 1.5 && own_share_ < 0.1; }
  bool is_outer_the_main_loop() const;
  double trips() const { return trips_; }

 private:
  void count_trips();
  void describe_own_work();
  std::optional<bool> by_marks_and_training() const;
  bool is_rollout() const;
  bool surrounds_inner_loop() const;
  bool has_own_input_and_output() const;
  bool is_range_around_inner_loop() const;
  bool inner_has(Traits traits) const { return has_any(inner_.traits, traits); }

  const Outline& outline_;
  const Loop& outer_;
  const Loop& inner_;
  // Of the inner loop: the median in one outer iteration, and those before the first outer anchor and after
  // the last.
  double trips_ = 0;
  bool are_trips_constant_ = false;
  double trips_before_ = 0;
  double trips_after_ = 0;
  // Of the outer loop's own work, which is what the inner one lacks.
  Traits own_traits_ = 0;
  double own_share_ = 0;
  std::size_t own_kernels_ = 0;
  bool has_prologue_ = false;  // the run begins with some of it, and does not end with that
  bool has_epilogue_ = false;
  bool begins_with_inference_ = false;
  bool begins_with_copy_ = false;  // from or to the host
  bool ends_with_copy_ = false;
};

void Nesting::count_trips() {
  std::vector<std::ptrdiff_t> trips;
  auto reached = std::ranges::lower_bound(inner_.anchors, outer_.anchors.front());
  trips_before_ = static_cast<double>(reached - inner_.anchors.begin());
  for (const Position anchor : std::span(outer_.anchors).subspan(1)) {
    const auto next = std::lower_bound(reached, inner_.anchors.end(), anchor);
    trips.push_back(next - std::exchange(reached, next));
  }
  trips_after_ = static_cast<double>(inner_.anchors.end() - reached);
  const auto middle = trips.begin() + std::ssize(trips) / 2;
  std::ranges::nth_element(trips, middle);
  trips_ = static_cast<double>(*middle);
  are_trips_constant_ = 4 * std::ranges::count(trips, *middle) >= 3 * std::ssize(trips);
}

void Nesting::describe_own_work() {
  // Its anchor may be a copy or a mark that other code has too, so its heaviest region stands for the inner
  // loop.
  const auto weight_in_inner = [&](const Loop::BodyRegion& each) {
    return inner_.has(each.region) ? each.weight : -1;
  };
  const Loop::BodyRegion& core = *std::ranges::max_element(outer_.body, {}, weight_in_inner);
  for (const Loop::BodyRegion& each : outer_.body) {
    const Traits traits = outline_.regions()[each.region].traits;
    // With sizes that vary, each matmul comes now and then.
    if (inner_.has(each.region) || (has_any(traits, trait::matmul) && !are_trips_constant_)) continue;
    own_share_ += each.weight / std::max(outer_.explained, 1e-30);
    if (!each.is_regular) continue;
    own_traits_ |= traits;
    const bool comes_first = each.first < core.first;
    const bool comes_last = each.last > core.last;
    if (has_any(traits, trait::talks_to_host)) {
      begins_with_copy_ = begins_with_copy_ || (comes_first && !comes_last);
      ends_with_copy_ = ends_with_copy_ || (comes_last && !comes_first);
    }
    if (!has_any(traits, trait::kernel)) continue;
    ++own_kernels_;
    if (inner_.occasional_regions.contains(each.region)) continue;
    has_prologue_ = has_prologue_ || (comes_first && !comes_last);
    has_epilogue_ = has_epilogue_ || (comes_last && !comes_first);
    begins_with_inference_ =
        begins_with_inference_ || (comes_first && !comes_last && has_any(traits, trait::inference));
  }
}

// In reinforcement learning, inference makes the data for the updates that follow. Validation follows them,
// or computes a loss, and is a small part.
bool Nesting::is_rollout() const {
  return begins_with_inference_ && own_share_ >= 0.2 && !has_any(own_traits_, trait::scores);
}

// An embedding comes before the layers, and a head after them. Logging comes on one side only. A trace that
// begins or ends among the layers shows that by a part of their number.
bool Nesting::surrounds_inner_loop() const {
  const bool begins_inside = are_trips_constant_ && trips_before_ > 1 && trips_before_ < trips_ - 1;
  const bool ends_inside = are_trips_constant_ && trips_after_ > 0 && trips_after_ < trips_ &&
                           (begins_inside || own_kernels_ >= kManyKernels);
  // A benchmark runs its whole loop a few times, with a set-up and a check.
  const bool are_layers = are_trips_constant_ && trips_ <= kMostLayers && !inner_has(trait::model_call);
  return own_kernels_ >= 2 && (has_prologue_ || begins_inside) && (has_epilogue_ || ends_inside) &&
         outer_.anchors.size() >= (are_layers ? 2U : 4U);
}

// A frame is uploaded, goes through its passes, and is downloaded. A solver's snapshot is only downloaded.
bool Nesting::has_own_input_and_output() const {
  return are_trips_constant_ && begins_with_copy_ && ends_with_copy_ && outer_.anchors.size() >= 4 &&
         !inner_has(trait::talks_to_host | trait::model_call);
}

bool Nesting::is_range_around_inner_loop() const {
  const Text* name = outline_.symbols()[outer_.anchor].range;
  if (!name || has_any(outer_.anchor_traits, trait::epoch_name)) return false;
  return std::ranges::any_of(inner_.body, [&](const Loop::BodyRegion& each) {
    const Frame* frame = each.is_regular ? outline_.symbol_at(each.last).frame : nullptr;
    while (frame && !(is_applications(frame->kind) && fold_range(frame->name->view) == name->view))
      frame = frame->parent;
    return frame != nullptr;
  });
}

// Nothing where neither loop is known for a step.
std::optional<bool> Nesting::by_marks_and_training() const {
  const bool adds_optimizer = has_any(own_traits_, trait::optimizer) && !inner_has(trait::optimizer);
  if (has_any(outer_.anchor_traits, trait::step_name | trait::iteration_mark)) return true;
  if (has_any(inner_.anchor_traits, trait::step_name) && !has_any(inner_.anchor_traits, trait::restarts))
    return adds_optimizer;
  if (inner_.trains()) {
    // As in a GAN. The shim's marks have taken that into account.
    const bool trains_another = !inner_has(trait::iteration_mark) && are_trips_constant_ &&
                                trips_ <= kMostTripsOfAPart &&
                                has_any(own_traits_, trait::backward | trait::optimizer);
    return trains_another || is_rollout();
  }
  const bool is_numbered =
      has_any(outer_.anchor_traits, trait::counts_up) && !has_any(outer_.anchor_traits, trait::epoch_name);
  if (adds_optimizer || (is_numbered && is_range_around_inner_loop())) return true;
  const bool validates = inner_has(trait::backward) && !has_any(own_traits_, trait::backward) &&
                         has_any(own_traits_, trait::inference | trait::scores) && trips_ > kFewTrips;
  return validates ? std::optional(false) : std::nullopt;
}

bool Nesting::is_outer_the_main_loop() const {
  if (const std::optional<bool> known = by_marks_and_training()) return *known;
  const bool adds_model = has_any(own_traits_, trait::model_call);
  if (adds_model && !inner_has(trait::model_call) && has_any(inner_.anchor_traits, trait::in_program))
    return true;
  if (outer_.anchors.size() < 3)
    return surrounds_inner_loop() || (own_share_ > 0.5 && !inner_.has_inner_loop) ||
           is_range_around_inner_loop();
  // A token or a batch: the model's call has an input or a result of its own.
  const bool serves = inner_has(trait::model_call) && inner_has(trait::samples | trait::talks_to_host);
  if (own_share_ > 0.5 ||
      (are_trips_constant_ && trips_ <= kFewTrips && own_kernels_ > 0 && (adds_model || !serves)))
    return true;
  if (serves) return false;
  if (is_range_around_inner_loop() || surrounds_inner_loop() || has_own_input_and_output()) return true;
  if (trips_ < kMostTripsOfAPart) return own_share_ >= (are_trips_constant_ ? kNotableShare : kLargeShare);
  if (inner_.has_inner_loop) return false;
  // People log at round intervals, and a model seldom has a round number of layers.
  const bool are_layers = are_trips_constant_ && trips_ <= kMostLayers && static_cast<int>(trips_) % 5 != 0 &&
                          !inner_has(trait::model_call);
  return own_share_ >= kLargeShare ||
         (are_layers && (own_share_ >= kNotableShare || own_kernels_ >= kManyKernels));
}

bool is_inside(const Outline& outline, const Loop& inner, const Loop& outer) {
  return outer.has(outline.symbols()[inner.anchor].region) && inner.anchors.front() < outer.extent.end &&
         outer.extent.begin <= inner.anchors.back();
}

// Of two loops that are not inside one another.
bool is_more_likely_main(const Loop& a, const Loop& b) {
  if (a.trains() != b.trains()) return a.trains();
  const bool is_a_later = a.anchors.front() > b.anchors.back();
  const Loop& later = is_a_later ? a : b;
  const Loop& earlier = is_a_later ? b : a;
  // An autotuner's trials are as regular as steps, and in a short run there are more of them.
  const bool follows_set_up = later.anchors.front() > earlier.anchors.back() && later.anchors.size() >= 3 &&
                              !is_comparable(earlier, later.launches) &&
                              later.explained > 0.03 * earlier.explained;
  return follows_set_up ? is_a_later : a.explained > b.explained;
}

int standing_as_anchor(const Loop& loop) {
  const Traits traits = loop.anchor_traits;
  return has_any(traits, trait::iteration_mark)                 ? 2
         : has_any(traits, trait::step_name | trait::counts_up) ? 1
                                                                : 0;
}

// Takes the place of the loops inside it, stands beside them, or is dropped.
void place_among(std::vector<Loop>& outermost, Loop loop, const Outline& outline) {
  const auto is_in_it = [&](const Loop& each) { return is_inside(outline, each, loop); };
  Loop* inner = nullptr;
  for (Loop& each : outermost) {
    if (is_in_it(each) && (!inner || is_more_likely_main(each, *inner))) inner = &each;
  }
  if (inner) {
    const Nesting nesting(outline, loop, *inner);
    const int standing = standing_as_anchor(loop) - standing_as_anchor(*inner);
    const double gain = loop.explained / std::max(inner->explained, 1e-30);
    const bool is_same_level = nesting.is_same_level();
    const bool is_better = !is_same_level  ? gain > 0.6 && nesting.is_outer_the_main_loop()
                           : standing == 0 ? loop.repeated > inner->repeated
                                           : gain > (standing > 0 ? 0.9 : 1.1);
    if (!is_better) {
      for (const Loop::BodyRegion& each : loop.body) {
        if (!is_same_level && gain > 0.6 && each.is_regular && nesting.trips() >= 2)
          inner->occasional_regions.insert(each.region);
      }
      return;
    }
    loop.has_inner_loop = inner->has_inner_loop || (nesting.trips() >= 3 && inner->launches >= 2);
    std::erase_if(outermost, is_in_it);
  }
  outermost.push_back(std::move(loop));
}

bool is_convincing(const Outline& outline, const Loop& loop, Stretch stretch) {
  if (has_any(loop.anchor_traits, trait::iteration_mark | trait::step_name)) return true;
  if (loop.anchors.size() < 3 && !loop.has_inner_loop &&
      !has_any(loop.traits, trait::model_call | trait::range))
    return false;
  const double share = loop.explained / std::max(outline.weight_in(stretch), 1e-30);
  const Stretch after{loop.extent.end, stretch.end};
  // These are the layers of a single step, or the making of a model's weights.
  const Traits missed = outline.traits_in({loop.anchors.back(), stretch.end}) & ~loop.traits;
  if ((share < 0.8 || has_any(missed, trait::forward)) &&
      has_any(missed, trait::model_call | trait::optimizer) && !loop.trains())
    return false;
  // Steps go on to the end, however long the set-up was. Otherwise they must be most of the run.
  const bool reaches_end = outline.weight_in(after) <= 0.1 * loop.explained;
  return share >= (reaches_end ? 0.05 : 0.5) || loop.trains();
}

}  // namespace

bool is_comparable(const Loop& other, double launches_in_main_iteration) {
  return has_any(other.traits, trait::model_call | trait::graph) ||
         4 * other.launches > launches_in_main_iteration;
}

std::optional<Loop> find_main_loop(const Outline& outline, LoopReader& reader, Stretch stretch) {
  std::vector<Loop> outermost;
  for (const LoopReader::Anchor& anchor : reader.anchors_in(stretch))
    place_among(outermost, reader.read(anchor, stretch), outline);
  std::erase_if(outermost, [&](const Loop& loop) { return !is_convincing(outline, loop, stretch); });
  if (outermost.empty()) return std::nullopt;
  Loop* main = outermost.data();
  for (Loop& loop : outermost) main = is_more_likely_main(loop, *main) ? &loop : main;
  if (standing_as_anchor(*main) == 0) reader.thin_anchors(*main);
  return std::move(*main);
}

}  // namespace kernmark
