#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "analysis/account/costs.hpp"
#include "analysis/account/peaks.hpp"

namespace kernmark {

// Adds up kernels by their site, and compares each site's time with what the device could do.
class Roofline {
 public:
  void add(const Launch& launch, const Measured& measured);
  // A library call may begin with a memset or a copy. Its work then goes to its first kernel.
  void pass(const Launch& transfer);
  // Fills the account's places of compute.
  void fill(Account& account, const Peaks& peaks) const;

 private:
  struct Sums {
    Time ns = 0;
    std::uint64_t launches = 0;
    std::uint64_t runs = 0;
    Time longest = 0;
    const Text* longest_kernel = nullptr;
    Measured measured;
  };

  // In order of their first launch, so that sums of fractions come out the same in every run.
  std::vector<std::tuple<Where, const SiteDetails*, Sums>> sites_;
  boost::unordered_flat_map<std::pair<Where, const SiteDetails*>, std::size_t> positions_;
  boost::unordered_flat_map<const SiteDetails*, const Text*> first_kernels_;
  boost::unordered_flat_set<const SiteDetails*> begun_by_transfer_;
};

}  // namespace kernmark
