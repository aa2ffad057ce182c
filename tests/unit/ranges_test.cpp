#include <set>

#include "catch.hpp"
#include "core/base/printable.hpp"
#include "core/formats/colours.hpp"
#include "rig.hpp"

namespace kernmark {
namespace {

std::string timeline_at(const std::string& levels) {
  std::string complaint;
  Rig rig(map_json({program_json("p", "f", "a:x:m b:y:m")}), Granularity::parse(levels, complaint).value());
  return rig.timeline("a b");
}

TEST_CASE("one level brings the coarser ones, and a list only its own") {
  CHECK(timeline_at("off") == "a b");
  CHECK(timeline_at("program") == "[p#1 a b ]");
  CHECK(timeline_at(" Scope\t") == "[p#1 [f [m a b ] ] ]");
  CHECK(timeline_at("BUFFER, phase") == "[f [x a ] [y b ] ]");
  CHECK(timeline_at("buffer,") == "[x a ] [y b ]");
}

TEST_CASE("a wrong level is named, with the right ones") {
  std::string complaint;
  CHECK_FALSE(Granularity::parse(" ", complaint));
  CHECK(complaint.empty());
  CHECK_FALSE(Granularity::parse("phase,bufer", complaint));
  CHECK_THAT(complaint, contains("'bufer'") && contains("program, phase, scope, buffer, kernel"));
}

TEST_CASE("colours are stable and tell phases apart") {
  CHECK(range_colour(phase_colour("forward"), Level::program) == 0xFF2E9E4F);
  const Strings phases{"", "forward", "backward", "inference", "recompute", "update", "loss", "init"};
  for (const Level level : kLevels) {
    std::set<std::uint32_t> colours;
    for (const std::string& phase : phases) colours.insert(range_colour(phase_colour(phase), level));
    CHECK(colours.size() == phases.size());
  }
}

TEST_CASE("control characters are spelled out") {
  CHECK(printable("a\x1b[2J\n\xC2\x9B é") == "a\\x1b[2J\\x0a\\x9b é");
}

}  // namespace
}  // namespace kernmark
