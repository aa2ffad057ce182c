#include "catch.hpp"
#include "rig.hpp"

namespace kernmark {
namespace {

std::string one_program(const std::string& sites, const std::string& kernels = "") {
  return map_json({program_json("p", "f", sites)}, kernels);
}

TEST_CASE("equal layers get their own sites, in every invocation") {
  Rig rig(one_program("a:x0 b:y0 a:x1 b:y1"));
  for (int invocation = 0; invocation < 3; ++invocation) {
    CHECK(rig.run("a b a b") == Strings{"p/f/x0", "p/f/y0", "p/f/x1", "p/f/y1"});
    CHECK(rig.open.empty());
  }
}

TEST_CASE("the example in docs/internals/matching.md") {
  Rig rig(map_json(
      {program_json("train", "forward", "embed::tokens norm::layer0 *::layer0 norm::layer1 loss::head"),
       program_json("score", "inference", "embed::tokens pool::head")}));
  CHECK(rig.run("embed norm gemm norm loss") == Strings{"tokens", "train/forward/layer0",
                                                        "train/forward/layer0", "train/forward/layer1",
                                                        "train/forward/head"});
  CHECK(rig.open.empty());
}

TEST_CASE("ranges span consecutive sites and close right after their last") {
  Rig rig(one_program("a:x:l0.mlp b:y:l0.mlp c:y:l0.norm d:z:l1:g"));
  CHECK(rig.timeline("a b c") == "[p#1 [f [l0 [mlp [x a ] [y b ] ] [norm [y c ] ] ] ]");
  CHECK(rig.timeline("d a") == "[g [l1 [z d ] ] ] ] [p#2 [f [l0 [mlp [x a ]");
}

TEST_CASE("a library call is one range over any number of launches") {
  Rig rig(one_program("a:x *:mm b:mm"));
  CHECK(rig.timeline("a gemm reduce b") == "[p#1 [f [x a ] [mm gemm reduce ] [mm b ] ] ]");
  CHECK(rig.timeline("a b") == "[p#2 [f [x a ] [mm b ] ] ]");
}

TEST_CASE("adjacent library calls get only what they share") {
  Rig rig(one_program("a:x *:mm1:l0.q *:mm2:l0.k b:y"));
  rig.run("a");
  CHECK(rig.launch("gemm") == "p/f/l0");
  CHECK(rig.match.certainty == Certainty::partial);
  CHECK(rig.run("gemm b") == Strings{"p/f/l0", "p/f/y"});
}

TEST_CASE("library calls at a program's ends are not labelled") {
  Rig rig(one_program("*:first a:x *:last"));
  CHECK(rig.timeline("gemm a gemm") == "gemm [p#1 [f [x a ] ] ] gemm");
}

TEST_CASE("a program is recognised only at its first named site") {
  Rig rig(one_program("a:x b:y c:z"));
  CHECK(rig.run("b c a") == Strings{"", "", "p/f/x"});
}

TEST_CASE("continuing wins over starting") {
  Rig rig(map_json({program_json("p", "f", "a:x b:y c:z"), program_json("q", "g", "b:other")}));
  CHECK(rig.run("a b c b") == Strings{"p/f/x", "p/f/y", "p/f/z", "q/g/other"});
}

TEST_CASE("several candidates give each level only where they agree") {
  SECTION("the phase and a prefix of the scope") {
    Rig rig(map_json({program_json("p", "f", "a:x:m.u b:y"), program_json("q", "f", "a:w:m.v c:z")}));
    CHECK(rig.timeline("a c") == "[f [m a ] ] [q#1 [f [z c ] ] ]");
  }
  SECTION("the program and the buffer") {
    Rig rig(map_json({program_json("p", "f", "a:x b:y"), program_json("p", "g", "a:x c:z")}));
    CHECK(rig.run("a b") == Strings{"p/x", "p/f/y"});
  }
  SECTION("nothing, where one of them may have ended") {
    Rig rig(map_json({program_json("p", "f", "a:x"), program_json("p", "f", "a:x *:mm b:y")}));
    CHECK(rig.run("a gemm b") == Strings{"p/f/x", "", "p/f/y"});
  }
  SECTION("everything, for a map given twice") {
    Rig rig(map_json({program_json("p", "f", "a:x b:y"), program_json("p", "f", "a:x b:y")}));
    CHECK(rig.timeline("a b") == "[p#1 [f [x a ] [y b ] ] ]");
    CHECK(rig.match.certainty == Certainty::exact);
  }
}

TEST_CASE("a launch that fits nowhere gets no scope or buffer and keeps the position") {
  Rig rig(one_program("a:x:m b:y:m c:z:m"));
  CHECK(rig.timeline("a foreign b c") == "[p#1 [f [m [x a ] ] foreign [m [y b ] [z c ] ] ] ]");
  CHECK(rig.run("a c b c") == Strings{"p/f/m/x", "p/f", "p/f/m/y", "p/f/m/z"});
}

TEST_CASE("a named kernel is never taken for a library call") {
  Rig rig(map_json({program_json("p", "f", "a:x *:mm b:y"), program_json("q", "g", "c:v d:w")}));
  CHECK(rig.run("a d gemm b") == Strings{"p/f/x", "p/f", "p/f/mm", "p/f/y"});
}

TEST_CASE("after an exception the next invocation is exact") {
  Rig rig(one_program("s:in a:x0 b:y0 a:x1 b:y1"));
  rig.run("s a");
  CHECK(rig.timeline("s") == "] ] [p#2 [f [in s ]");
  CHECK(rig.run("a b a b") == Strings{"p/f/x0", "p/f/y0", "p/f/x1", "p/f/y1"});
}

TEST_CASE("after a skipped launch no layer is guessed") {
  Rig rig(one_program("s:in a:x0 b:y0 a:x1 b:y1 a:x2 b:y2 e:out"));
  CHECK(rig.run("s b a b a b e") == Strings{"p/f/in", "p/f", "p/f", "p/f", "p/f", "p/f", "p/f/out"});
  CHECK(rig.run("s a b a") == Strings{"p/f/in", "p/f/x0", "p/f/y0", "p/f/x1"});
}

TEST_CASE("a skipped launch among very many equal layers") {
  constexpr std::size_t kLayers = 2 * Route::kMostPositionsOfKernel;
  std::string layers;
  std::string launches;
  for (std::size_t layer = 0; layer < kLayers; ++layer) {
    layers += "a:x" + std::to_string(layer) + " *:mm b:y ";
    if (layer > 0) launches += " a b";
  }
  const Strings vague(2 * kLayers - 1, "p/f");

  SECTION("leaves the program and the phase, until a rare kernel gives the position") {
    Rig rig(one_program("s:in " + layers + "n:norm a:last e:out"));
    rig.run("s");
    CHECK(rig.run("b" + launches) == vague);
    CHECK(rig.run("gemm n a e") == Strings{"p/f", "p/f/norm", "p/f/last", "p/f/out"});
    CHECK(rig.open.empty());
  }
  SECTION("does not hide the next invocation") {
    Rig rig(one_program("s:in " + layers));
    rig.run("s");
    CHECK(rig.run("b" + launches) == vague);
    CHECK(rig.launch("foreign").empty());
    CHECK(rig.timeline("s a") == "[p#2 [f [in s ] [x0 a ]");
  }
  SECTION("does not claim a kernel that may begin another program") {
    Rig rig(map_json({program_json("p", "f", "s " + layers), program_json("q", "g", "a:w c:z")}));
    CHECK(rig.run("s b a c") == Strings{"p/f", "p/f", "", "q/g/z"});
  }
}

TEST_CASE("a skipped launch with one explanation costs one label") {
  Rig rig(one_program("a:w b:x c:y d:z"));
  CHECK(rig.timeline("a c d") == "[p#1 [f [w a ] c [z d ] ] ]");
}

TEST_CASE("an autotuner's cache flushes are not taken for the next library call") {
  Rig rig(one_program("a:x k:y *:mm b:z"));
  rig.run("a k k k");
  CHECK(rig.run("flush k flush k b") == Strings{"p/f", "p/f", "p/f", "p/f", "p/f/z"});
  CHECK(rig.run("a k gemm b") == Strings{"p/f/x", "p/f/y", "p/f/mm", "p/f/z"});
}

TEST_CASE("a program goes on after another ran inside it") {
  Rig rig(map_json({program_json("p", "f", "a:x b:y"), program_json("q", "g", "c:z")}));
  CHECK(rig.timeline("a c b") == "[p#1 [f [x a ] ] ] [q#1 [g [z c ] ] ] [p#1 [f [y b ] ] ]");
}

TEST_CASE("programs of one name count their invocations by phase") {
  Rig rig(map_json({program_json("p", "f", "a"), program_json("p", "g", "b")}));
  CHECK(rig.timeline("a b a") == "[p#1 [f a ] ] [p#1 [g b ] ] [p#2 [f a ] ]");
}

TEST_CASE("unordered kernels") {
  const std::string listed =
      R"({"kernel":"saxpy","phase":"update","buffers":["y"]},{"kernel":"b","buffers":["loose"]})";
  Rig rig(one_program("a:x *:mm b:z", listed));
  SECTION("are wrapped one launch at a time") {
    CHECK(rig.timeline("saxpy saxpy") == "[update [y saxpy ] ] [update [y saxpy ] ]");
  }
  SECTION("lose to a program's site") { CHECK(rig.run("b a b") == Strings{"loose", "p/f/x", "p/f/z"}); }
  SECTION("keep their label inside a program") {
    CHECK(rig.run("a saxpy gemm b") == Strings{"p/f/x", "p/update/y", "p/f/mm", "p/f/z"});
  }
  SECTION("that disagree get what they share") {
    rig.add_map(map_json({}, R"({"kernel":"saxpy","phase":"update","buffers":["other"]})"));
    CHECK(rig.launch("saxpy") == "update");
  }
}

TEST_CASE("patterns cover a template's instances, and lose to the very name") {
  Rig rig(map_json(
      {}, R"({"kernel":"nccl*","pattern":true,"buffers":["comm"]},{"kernel":"ncclSend","buffers":["send"]},
                          {"kernel":"ns::tile<?, *>","pattern":true,"buffers":["tile"]},{"kernel":"a*","buffers":["literal"]})"));
  CHECK(rig.run("ncclAllReduce ncclSend _ZN2ns4tileILj4ELb1EEEvPi _ZN2ns4tileILj44ELb1EEEvPi ab") ==
        Strings{"comm", "send", "tile", "", ""});
}

TEST_CASE("a new map does not disturb the program in progress") {
  Rig rig(one_program("a:x b:y"));
  rig.run("a");
  rig.add_map(map_json({program_json("q", "g", "b:other")}));
  CHECK(rig.run("b b") == Strings{"p/f/y", "q/g/other"});
}

TEST_CASE("optional and repeated sites") {
  Rig rig(one_program("a?:w b:x c+:y d?:z e:out"));
  CHECK(rig.timeline("b c c e") == "[p#1 [f [x b ] [y c ] [y c ] [out e ] ] ]");
  CHECK(rig.run("a b c d e") == Strings{"p/f/w", "p/f/x", "p/f/y", "p/f/z", "p/f/out"});
}

TEST_CASE("loops and branches") {
  Rig rig(R"({"kernmark":1,"programs":[{"name":"p","launches":[
    {"kernel":"init"},
    {"kernel":"step","buffers":["u"],"next":[2,3]},
    {"kernel":"even","buffers":["e"],"next":[1,"end"]},
    {"kernel":"odd","buffers":["o"],"next":[1,"end"]}]}]})");
  CHECK(rig.timeline("init step odd step even") == "[p#1 init [u step ] [o odd ] [u step ] [e even ]");
  CHECK(rig.timeline("foreign init") == "] foreign [p#2 init");
}

TEST_CASE("a program with too many ways through it is refused") {
  std::string sites;
  for (int count = 0; count < 5000; ++count) sites += "a? ";
  CHECK_THROWS_WITH(Rig(one_program(sites)), contains("than the limit for one map allows"));
}

}  // namespace
}  // namespace kernmark
