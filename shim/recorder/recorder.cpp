#include "shim/recorder/recorder.hpp"

#include <dlfcn.h>

#include <utility>

#include "core/formats/recorder_control.hpp"
#include "shim/cupti/search.hpp"
#include "shim/recorder/host.hpp"

namespace kernmark::recording {

Recorder::Recorder(const Cupti& cupti, const std::string& stem) : cupti_(cupti), periods_(stem, captures_) {}

Recorder* Recorder::attach(const std::string& stem) {
  const int release = driver_release();
  std::string reason = "no CUPTI for CUDA " + std::to_string(release) +
                       " was found; pip install nvidia-cuda-cupti" + (release < 13 ? "-cu12" : "") +
                       ", or name a libcupti.so in KERNMARK_CUPTI";
  for (const std::string& path : cupti_candidates(release)) {
    const std::optional<Cupti> cupti = Cupti::load(path);
    if (!cupti) continue;
    std::unique_ptr<Recorder> recorder(new Recorder(*cupti, stem));
    CUptiResult result = recorder->subscription_.begin();
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) throw Refusal{true, "another profiler"};
    if (result == CUPTI_SUCCESS && (result = recorder->activity_.connect()) != CUPTI_SUCCESS)
      recorder->subscription_.end();
    if (result != CUPTI_SUCCESS) {
      reason = path + " gave " + cupti->name_of(result) + "; name another in KERNMARK_CUPTI";
      continue;
    }
    Recorder* self = recorder.release();
    self->writer_.emplace([self](bool is_woken) {
      if (!is_woken && self->activity_.may_flush_routinely()) self->activity_.flush();
      self->collect();
    });
    return self;
  }
  throw Refusal{false, reason};
}

void Recorder::collect() {
  // In this order, every operation's call is known before the operation.
  Activity::Delivery delivery = activity_.take_delivery();
  periods_.store(Host::instance().take_process_ranges());
  periods_.store(Host::instance().take_batches());
  periods_.discard_work_from(tracing_.take_paused_calls());
  periods_.store(std::move(delivery), activity_);
  periods_.write();
}

void Recorder::begin_period(Time since, bool follows_on) {
  writer_->run([&] {
    if (!follows_on) periods_.discard_work_from(tracing_.take_paused_calls());
    periods_.begin(++period_, since, follows_on);
  });
  Host::instance().begin_period(period_);
}

std::string Recorder::end_period(std::uint32_t period, Ending ending) {
  activity_.flush();
  std::string file;
  writer_->run([&] {
    collect();
    if (period != 0) file = periods_.end(period, ending);
  });
  return file;
}

void Recorder::start(Time since) {
  if (std::exchange(is_recording_, true)) return;
  tell_shim();
  subscription_.follow_launches();
  begin_period(since, false);
  if (const CUptiResult result = tracing_.begin_recording(); result != CUPTI_SUCCESS)
    throw Refusal{false, "CUPTI gave " + cupti_.name_of(result)};
}

std::string Recorder::next_period() {
  if (!is_recording_) return {};
  begin_period(now(), true);
  return end_period(period_ - 1, Ending::whole);
}

std::string Recorder::stop() {
  if (!std::exchange(is_recording_, false)) return {};
  tracing_.end_recording();
  Host::instance().period = 0;
  tell_shim();
  return end_period(period_, Ending::whole);
}

void Recorder::wait_for_late_records() {
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries && activity_.has_lent_buffers(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kTries));
    end_period(0, Ending::whole);
  }
}

void Recorder::tell_shim() const {
  const auto changed = reinterpret_cast<void (*)(bool)>(dlsym(RTLD_DEFAULT, kChangeSymbol));
  changed ? changed(is_recording_) : static_cast<void>(dlerror());
}

void Recorder::detach(Ending ending) {
  const bool was_recording = std::exchange(is_recording_, false);
  tracing_.turn_off();
  Host::instance().period = 0;
  activity_.disconnect();
  end_period(was_recording ? period_ : 0, ending);
  writer_->stop();
  subscription_.end();
  periods_.report_losses();
}

}  // namespace kernmark::recording
