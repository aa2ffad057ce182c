#include "analysis/account/roofline.hpp"

#include <cmath>

namespace kernmark {

void Roofline::pass(const Launch& transfer) {
  if (transfer.starts_work && !transfer.work().empty()) begun_by_transfer_.insert(transfer.site);
}

void Roofline::add(const Launch& launch, const Measured& measured) {
  const bool starts_work = begun_by_transfer_.erase(launch.site) > 0 || launch.starts_work;
  Where where = Where::of(launch);
  // The work of a library call is that of all its kernels together, so they count under the first one's name.
  if (where.kernel && launch.site && !launch.site->work.empty()) {
    const Text*& first = first_kernels_[launch.site];
    if (starts_work || !first) first = where.kernel;
    where.kernel = first;
  }
  const auto [position, is_new] = positions_.try_emplace({where, launch.site}, sites_.size());
  if (is_new) sites_.emplace_back(where, launch.site, Sums{});
  Sums& sums = std::get<Sums>(sites_[position->second]);
  sums.ns += launch.duration();
  ++sums.launches;
  sums.measured.add(measured);
  sums.runs += starts_work ? 1 : 0;
  if (launch.duration() < sums.longest) return;
  sums.longest = launch.duration();
  sums.longest_kernel = launch.name->readable;
}

void Roofline::fill(Account& account, const Peaks& peaks) const {
  for (const auto& [where, site, sums] : sites_) {
    Cost cost{.ns = sums.ns, .count = sums.launches, .main = {false, sums.ns, sums.longest_kernel}};
    if (site)
      cost.main = {site->work.flops > 0, sums.ns, sums.longest_kernel, site->attributes, site->operands};
    const auto runs = static_cast<double>(sums.runs);
    double least = 0;
    if (site && !site->work.empty()) {
      cost.work = {runs * site->work.flops, runs * site->work.bytes};
      cost.ns_with_work = sums.ns;
      least = runs * peaks.least_ns(site->work, site->operands);
    }
    cost.measured = sums.measured;
    if (sums.measured.covers(sums.ns) && peaks.bytes > 0) {
      const double share = static_cast<double>(sums.measured.ns) / static_cast<double>(sums.ns);
      least = peaks.least_ns(share * cost.work.flops, cost.main.operands, sums.measured) / share;
    }
    cost.ns_with_roofline = least > 0 ? sums.ns : 0;
    cost.count_with_roofline = least > 0 ? sums.launches : 0;
    // Whole numbers give one sum in any order.
    cost.least_ns = std::round(least);
    account.places[static_cast<std::size_t>(Use::compute)][where].add(cost);
  }
}

}  // namespace kernmark
