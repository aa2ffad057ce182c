#include "catch.hpp"
#include "core/map/files.hpp"
#include "core/map/kernel_name.hpp"
#include "rig.hpp"

namespace kernmark {
namespace {

std::string error_of(const std::string& json) {
  try {
    TextPool pool;
    parse_map(json, "m.json", pool);
  } catch (const MapError& error) {
    return error.what();
  }
  return "no error";
}

std::string with_site(const std::string& keys) { return R"({"kernmark":1,"kernels":[{)" + keys + "}]}"; }

TEST_CASE("the stored map of format 1 opens whole") {
  TextPool pool;
  const Map map = load_map(KERNMARK_FIXTURES "/maps/format-1.json", pool);
  const auto text = [&](const char* characters) { return pool.intern(characters); };
  const Scope* mlp = pool.child(pool.child(nullptr, text("layers.0")), text("mlp"));
  REQUIRE(map.programs.size() == 2);
  CHECK(map.programs[0].name == text("train"));
  CHECK(map.programs[0].sites ==
        std::vector<Site>{
            {text("triton_poi_fused_mul_1"), text("forward"), mlp, text("buf1 = mul"), text("model.py:12")},
            {nullptr, text("forward"), mlp, text("buf3 buf4 = addmm gelu"), nullptr, {524288, 4096}},
            {text("reduce"), text("loss")}});
  CHECK_FALSE(map.programs[0].is_hinted);
  CHECK(map.programs[1].is_hinted);
  CHECK(map.programs[1].first == std::vector<SiteIndex>{0, 1});
  CHECK(map.programs[1].flows ==
        std::map<SiteIndex, Flow>{{0, {.is_optional = true}},
                                  {1, {.repeats = true}},
                                  {2, {.next = std::vector<SiteIndex>{1, kProgramEnd}}}});
  CHECK(map.kernels == std::vector<Site>{{text("saxpy"), text("update"), nullptr, text("y")},
                                         {.kernel = text("scale"), .image = text("1a2b3c4d")},
                                         {pool.intern(kPatternMark + std::string("nccl*"))}});
}

TEST_CASE("maps are read as people save and type them") {
  const std::string json = GENERATE(
      as<std::string>{},
      "\xEF\xBB\xBF{\"kernmark\":1,\r\n\"kernels\":[{\"kernel\":\"k\",\"buffers\":[\"b\"]}]}\r\n",
      R"(/* a */ {"kernmark":1, // b
         "kernels":[{"kernel":"k","buffers":["b"]}]} // c)",
      R"({"kernels":[{"new":{"kernel":7,"a":[[1]]},"buffers":["b"],"kernel":"k"}],"":[{"x":1}],"kernmark":1.0})",
      R"({"Kernmark":1,"KERNELS":[{"Kernel":" k ","Buffers":["b"],"scope":null}],"programs":null})");
  TextPool pool;
  const Map map = parse_map(json, "m.json", pool);
  CHECK(map.kernels == std::vector<Site>{{pool.intern("k"), nullptr, nullptr, pool.intern("b")}});
}

TEST_CASE("escapes are read, and half a surrogate pair stands for a byte that was not UTF-8") {
  TextPool pool;
  const std::string site = R"("kern\u0065l":"k","buffers":["a\\udce9\udce9\ud83d\ude00"],"ops":["b\tc"])";
  CHECK(parse_map(with_site(site), "", pool).kernels[0].buffer->view == "a\\udce9\uFFFD\U0001F600 = b\tc");
}

TEST_CASE("ops without buffers stand alone") {
  TextPool pool;
  CHECK(parse_map(with_site(R"("kernel":"k","ops":["mm","add"])"), "", pool).kernels[0].buffer->view ==
        "mm add");
}

TEST_CASE("errors name the position and the cause") {
  CHECK(error_of("{\"kernmark\": 1,\n \"kernels\": [ {\"é\": 0, \"kernel\": /* x */ 7} ]}") ==
        "m.json:2:42: \"kernel\" must be a string, not a number");
  CHECK(error_of(with_site(R"("phase":"p")")) == "m.json:1:26: this site has no \"kernel\"");

  const auto [json, cause] = GENERATE(table<std::string, std::string>({
      {"", "the file is empty"},
      {"[]", "a map must be an object, not a list"},
      {"{}", "\"kernmark\" is missing"},
      {R"({"kernmark":"1"})", "must be the format's number"},
      {R"({"kernmark":0})", "must be the format's number"},
      {R"({"kernmark":2})", "format 2, newer than"},
      {R"({"programs":{"a":[1]},"kernmark":3})", "format 3, newer than"},
      {R"({"kernmark":1,"programs":[{"launches":[]}]})", "has no \"name\""},
      {R"({"kernmark":1,"kernels":["k"]})", "a site must be an object"},
      {R"({"kernmark":1,})", "trailing comma"},
      {"/ note\n{}", "1:2: comments start with //"},
      {R"({"kernmark":/1})", "1:14: comments start with //"},
      {R"({"kernmark":1/})", "1:15: comments start with //"},
      {R"({'kernmark':1})", "double quotes"},
      {"```json\n{}\n```", "Markdown fence"},
      {with_site(R"("kernel":"k","flops":NaN)"), "JSON has no NaN"},
      {with_site(R"("kernel":"k","repeat":True)"), "JSON has no True"},
      {R"({"kernmark":1} {})", "not valid JSON"},
      {std::string("{\"kernmark\":1}\0x", 16), "NUL byte"},
      {std::string("\xFF\xFE{\0}\0", 6), "UTF-16"},
      {with_site("\"kernel\":\"caf\xE9 au lait\""), "not valid UTF-8"},
      {with_site(R"("kernel":"C:\models")"), "1:39: not valid JSON: this is no valid escape"},
      {with_site(R"("kernel":"C:\users")"), "1:39: not valid JSON: this is no valid escape"},
      {with_site("\"kernel\":\"k,\n\"phase\":\"p\""),
       "1:39: not valid JSON: this string has no closing quote"},
      {with_site(R"("kernel":"")"), "has no \"kernel\""},
      {with_site(R"("kernel":"*")"), "cannot stand in \"kernels\""},
      {with_site(R"("kernel":"a\u0000b")"), "NUL character"},
      {with_site(R"("kernel":"k","scope":"mlp")"), "\"scope\" must be a list of strings, not a string"},
      {with_site(R"("kernel":"k","ops":[1])"), "each of \"ops\" must be a string"},
      {with_site(R"("kernel":"k","flops":1e999)"), "too large"},
      {with_site(R"("kernel":"k","flops":-1)"), "\"flops\" must not be negative"},
      {with_site(R"("kernel":"k","kernel":"l")"), "\"kernel\" is given twice"},
      {R"({"kernmark":1,"programs":[{"name":"p","launches":[{"kernel":"k","next":[1]}]}]})",
       "no site has this number"},
  }));
  CHECK_THAT(error_of(json), contains(cause));
  CHECK_THAT(error_of(json), contains("m.json:1:"));
}

TEST_CASE("a map that is cut off anywhere says so") {
  const std::string json =
      with_site(R"("kernel":"ké\u00e9","flops":1.5e3,"scope":["a"],"repeat":true /* c */)");
  for (std::size_t length = 1; length < json.size(); ++length) {
    CAPTURE(length);
    CHECK_THAT(error_of(json.substr(0, length)), contains("cut off"));
  }
}

TEST_CASE("limits") {
  CHECK_THAT(error_of(R"({"kernmark":1,"x":)" + std::string(1'000'000, '[')),
             contains("deeper than the limit of 64"));
  CHECK_THAT(error_of(with_site(R"("kernel":")" + std::string(kMaxTextBytes + 1, 'k') + "\"")),
             contains("limit of 1 MiB"));
  const auto scoped = [](std::size_t depth) {
    return with_site(R"("kernel":"k","scope":[)" + joined(Strings(depth, "\"s\""), ",") + "]");
  };
  CHECK(error_of(scoped(kMaxScopeDepth)) == "no error");
  CHECK_THAT(error_of(scoped(kMaxScopeDepth + 1)), contains("deeper than the limit of 256"));
}

}  // namespace
}  // namespace kernmark
