#include <kernmark/map_writer.hpp>

#include "catch.hpp"
#include "core/map/files.hpp"

namespace kernmark {
namespace {

TEST_CASE("what the public writer saves, the loader reads") {
  const std::string odd = "é \"quoted\" \\ \n\x1f";
  const map_writer::Site first{.kernel = "k",
                               .scope = {"a", odd},
                               .buffers = {"x", "y"},
                               .ops = {"mul"},
                               .source = "m.c:1",
                               .flops = 123456789012345,
                               .bytes = 0.5,
                               .repeat = true,
                               .next = {1, map_writer::kEnd}};
  const map_writer::Map written{
      .programs = {{"p", "forward", {first, {map_writer::kLibraryCall}}, {0, 1}, true}},
      .kernels = {{.kernel = "loose", .phase = "update", .image = "0badf00d"}}};
  const auto path = std::filesystem::temp_directory_path() / ("kernmark-writer-" + std::to_string(getpid()));
  REQUIRE_FALSE(map_writer::save(written, path));
  TextPool pool;
  const Map read = load_map(path, pool);
  std::filesystem::remove(path);

  const auto text = [&](const std::string& characters) { return pool.intern(characters); };
  const Scope* scope = pool.child(pool.child(nullptr, text("a")), text(odd));
  REQUIRE(read.programs.size() == 1);
  CHECK(read.programs[0].sites ==
        std::vector<Site>{
            {text("k"), text("forward"), scope, text("x y = mul"), text("m.c:1"), {123456789012345, 0.5}},
            {nullptr, text("forward")}});
  CHECK(read.programs[0].is_hinted);
  CHECK(read.programs[0].first == std::vector<SiteIndex>{0, 1});
  CHECK(read.programs[0].flows.at(0) == Flow{false, true, std::vector<SiteIndex>{1, kProgramEnd}});
  CHECK(read.kernels ==
        std::vector<Site>{{.kernel = text("loose"), .phase = text("update"), .image = text("0badf00d")}});
  CHECK(map_writer::save(written, path / "in a folder that is not there") ==
        std::errc::no_such_file_or_directory);
}

}  // namespace
}  // namespace kernmark
