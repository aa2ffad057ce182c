#include <random>

#include "catch.hpp"
#include "core/base/checksum.hpp"
#include "shim/recorder/call_periods.hpp"
#include "shim/recorder/thread_log.hpp"

using namespace kernmark;
using namespace kernmark::recording;

namespace {

std::vector<Event> events_in(const std::vector<Batch>& batches) {
  std::vector<Event> events;
  for (const Batch& batch : batches) {
    for (const HostRecord& record : batch.records) events.push_back(record.event);
  }
  return events;
}

void launch(ThreadLog& log) {
  log.begin_call(1);
  log.end_call(Expected::kernel);
}

}  // namespace

TEST_CASE("the checksum is zlib's") {
  CHECK(crc32("") == 0);
  CHECK(crc32("123456789") == 0xCBF43926);
  CHECK(crc32("The quick brown fox jumps over the lazy dog") == 0x414FA339);
}

TEST_CASE("a thread that was kept from running across a cut loses no call its period") {
  CallPeriods periods;
  periods.note(1, 1);
  periods.note(100'000, 2);
  for (std::uint32_t call = 10; call < 100'000; ++call) periods.note(call, 2);
  CHECK(periods.period_of(9) == 1);
  CHECK(periods.period_of(10) == 2);
  CHECK(periods.period_of(100'000) == 2);
}

TEST_CASE("calls keep their periods, in any order and across the ids' wrap-around") {
  std::mt19937 random(7);
  for (const std::uint32_t first : {1U, 0xFFFFFF00U}) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> calls;
    calls.reserve(500);
    // Around each cut, threads disagree about the period.
    for (std::uint32_t call = 0; call < 500; ++call)
      calls.emplace_back(first + call, 1 + (call + random() % 8) / 50);
    std::shuffle(calls.begin(), calls.end(), random);
    CallPeriods periods;
    for (const auto& [id, period] : calls) periods.note(id, period);
    for (const auto& [id, period] : calls) REQUIRE(periods.period_of(id) == period);
  }
}

TEST_CASE("a thread that outruns the writer counts what it drops, and starts afresh") {
  const std::atomic<std::uint32_t> period{1};
  ThreadLog log(1, period);
  log.open({.text = "outer"});
  const std::size_t launches = ThreadLog::kMostPendingBytes / sizeof(HostRecord);
  for (std::size_t done = 0; done < launches; ++done) launch(log);
  const std::vector<Batch> full = log.take_batches();
  REQUIRE(full.size() == 1);
  CHECK(full[0].records.size() <= launches + 2);
  CHECK(static_cast<std::size_t>(std::ranges::count(full[0].records, Event::call, &HostRecord::event)) +
            full[0].dropped ==
        launches);

  launch(log);
  const std::vector<Batch> after = log.take_batches();
  CHECK(events_in(after) ==
        std::vector{Event::restart, Event::open_application, Event::call, Event::call_end});
  CHECK(after[0].records[1].time > full[0].records.back().time);
}

TEST_CASE("each call has its own context, in whichever period it falls") {
  std::atomic<std::uint32_t> period{1};
  ThreadLog log(1, period);
  log.begin_call(1, {{.node_table = 41}});
  log.end_call(Expected::graph);
  period = 2;
  log.begin_call(2, {{.node_table = 42}});
  log.end_call(Expected::graph);
  launch(log);
  const std::vector<Batch> batches = log.take_batches();
  REQUIRE(batches.size() == 2);
  CHECK(events_in({batches[1]}) == std::vector{Event::restart, Event::call_site, Event::call, Event::call_end,
                                               Event::call, Event::call_end});
  CHECK(batches[1].contexts.at(batches[1].records[1].detail).node_table == 42);
}

TEST_CASE("ranges that are never closed give way to newer ones") {
  const std::atomic<std::uint32_t> period{0};
  ThreadLog log(1, period);
  const int deepest = ThreadLog::kDeepestApplicationRange;
  for (int depth = 0; depth < deepest + 5; ++depth) REQUIRE(log.open({}) == (depth < deepest ? depth : -1));
  for (int depth = deepest + 4; depth >= 0; --depth)
    REQUIRE(log.close(nullptr) == (depth < deepest ? depth : -1));
  CHECK(log.close(nullptr) == -1);
  CHECK(log.take_batches().empty());
}
