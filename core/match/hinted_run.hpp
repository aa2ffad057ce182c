#pragma once

#include "core/match/matcher.hpp"

namespace kernmark {

// One invocation that a hint began. Its sites are inferred until a site hint is given; from then on only
// hints count.
class HintedRun {
 public:
  void begin(const Route& route, std::uint64_t invocation);
  // A number that the program lacks is no site.
  void begin_site(std::size_t index);
  void end_site() { begin_site(SIZE_MAX); }

  // `aliases` are the names by which a site may call the kernel.
  Match launch(std::span<const Text* const> aliases);

  std::uint64_t invocation() const { return invocation_; }
  bool infers_sites() const { return infers_sites_; }
  const Site* site() const { return site_; }
  // What is true of all that happens in the run.
  Label base() const { return {route_->program().name, route_->common_phase()}; }
  // What is true of all that happens now: a site's range encloses its whole call, autotuning included.
  Label standing() const { return site_ ? label_of(route_->program().name, *site_) : base(); }

 private:
  const Route* route_ = nullptr;
  std::uint64_t invocation_ = 0;
  bool infers_sites_ = true;
  const Site* site_ = nullptr;
  bool site_has_launched_ = false;
  Matcher matcher_;
  KernelFacts facts_;
};

}  // namespace kernmark
