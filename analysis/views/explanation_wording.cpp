#include "analysis/views/explanation_wording.hpp"

#include <fmt/format.h>

#include "analysis/views/table.hpp"
#include "core/base/wording.hpp"

namespace kernmark {

std::string how_the_program_ended(const Explanation& explanation) {
  const Explanation::Run& run = explanation.run();
  if (run.has_failed())
    return fmt::format("The program failed, with status {}.", run.exit_status.value_or(0));
  return run.ends_in_first_forward && !run.exit_status
             ? "The run ended in its first forward pass, so the program may have failed."
             : "";
}

std::string what_profiling_added(const KindOfStep& kind) {
  const Account& account = kind.account;
  if (kind.profiling.basis == ProfilingCost::Basis::unknown) {
    const bool waits_for_host =
        10 * (account.of(Use::waits_for_launch) + account.of(Use::after_sync)) > account.wall();
    return waits_for_host ? "That is under the profiler, which slows the host down; this trace does not show "
                            "by how much."
                          : "";
  }
  if (100 * account.of(Use::profiler) < account.wall()) return "";
  return fmt::format("That is without the profiler, {}. Profiled, it took {}.",
                     kind.profiling.basis == ProfilingCost::Basis::timed_steps
                         ? "from the steps that were only timed"
                         : "as an estimate",
                     duration_text(kind.wall_ns()));
}

std::string why_there_is_no_finding(const Explanation& explanation, const KindOfStep& kind) {
  if (const std::string doubt = explanation.doubt(); !doubt.empty())
    return "There is no advice, since " + doubt + ".";
  const Account& account = kind.account;
  // That is the time between launches that the host had made in time, or else many small causes.
  const bool is_mostly_compute = 10 * account.of(Use::compute) >= 8 * account.unprofiled();
  return is_mostly_compute
             ? "No fix that kernmark knows would save 3% of the step."
             : fmt::format("No finding explains the {} of the step that is not compute.",
                           percent_text(static_cast<double>(account.unprofiled() - account.of(Use::compute)),
                                        static_cast<double>(account.unprofiled())));
}

std::string how_steps_were_found(const Explanation& explanation) {
  constexpr std::array kBySource{
      "Steps are marked by the optimizer, kernmark.step() or the map.",
      "Steps are the program's numbered NVTX ranges.",
      "Steps are found from the calls of the model.",
      "Steps are found from the way the launches repeat.",
      "The launches do not repeat. Record more iterations, or end each with kernmark.step().",
      "Steps are the serving engine's own, after its start-up."};
  const Explanation::Run& run = explanation.run();
  std::string text = run.step_ender == StepEnder::profiler
                         ? "Steps are marked by torch.profiler's step()."
                         : kBySource.at(static_cast<std::size_t>(run.source));
  if (run.left_out > 0 && run.source != StepSource::engine)
    text += fmt::format(" Left out: {} at the start, with {}.", counted(run.left_out, "step"),
                        duration_text(static_cast<double>(run.left_out_ns)));
  return text;
}

std::vector<std::string> what_limits_serving(const Serving& serving) {
  std::vector<std::string> sentences;
  const auto text_of = [](Time ns) { return duration_text(static_cast<double>(ns)); };
  if (serving.held_up_ns > 0) {
    sentences.push_back(fmt::format(
        "Prefills hold up decoding for {} of that time, and a token by at most {}.",
        percent_text(static_cast<double>(serving.held_up_ns), static_cast<double>(serving.busy_ns)),
        text_of(serving.longest_hold_up_ns)));
  }
  if (serving.least_decode_ns > 0) {
    sentences.push_back(
        fmt::format("A decode step must read {} of weights and KV cache, so it cannot take under {}.",
                    rate_text(serving.read_bytes, "B"), duration_text(serving.least_decode_ns)));
  }
  if (100 * serving.idle_ns > serving.busy_ns)
    sentences.push_back(fmt::format("For {} more, there was no request.", text_of(serving.idle_ns)));
  return sentences;
}

std::string what_the_fix_gains(const Finding& finding, const KindOfStep& kind) {
  if (finding.ns_per_step == 0) return "no time to gain.";
  const double step_ns = kind.unprofiled_ns();
  // Rounding must not hide a small gain.
  const auto text_of = 10 * finding.saves.likely < step_ns ? duration_text : rough_duration_text;
  const auto after = [&](double saved) { return text_of(std::max(step_ns - saved, 0.0)); };
  const std::string likely =
      fmt::format("{} → about {}", duration_text(step_ns), after(finding.saves.likely));
  if (finding.uncertainty.empty()) return likely + ".";
  return fmt::format("{}; anything from {} to {}, since {}.", likely, after(finding.saves.most),
                     after(finding.saves.least), finding.uncertainty);
}

std::string advice_of(const Remedy& remedy) {
  constexpr std::array<std::string_view, kNumericsNames.size()> kByNumerics{
      "", " Results change by rounding.", " This lowers the precision."};
  return fmt::format("{}{}", remedy.advice, kByNumerics.at(static_cast<std::size_t>(remedy.numerics)));
}

}  // namespace kernmark
