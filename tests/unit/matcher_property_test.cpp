// Random programs, run with the truth known by construction.
#include <random>

#include "catch.hpp"
#include "rig.hpp"

namespace kernmark {
namespace {

struct TrueSite {
  std::string kernel;
  Strings label;
};
using TrueProgram = std::vector<TrueSite>;

struct Shape {
  bool own_first_kernels;  // otherwise programs may open alike, and one may be a prefix of another
  bool library_calls;
  unsigned copies = 1;  // of each program in the map
};

class World {
 public:
  World(unsigned seed, Shape shape) : random_(seed) {
    Strings json;
    for (int index = 0, count = 1 + below(4); index < count; ++index)
      json.insert(json.end(), shape.copies, add_program(index, shape));
    map = map_json(json);
  }

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  const TrueProgram& any_program() { return programs_[below(programs_.size())]; }

  std::string map;

 private:
  std::string add_program(int index, Shape shape) {
    const std::string name = "p" + std::to_string(index);
    const std::string phase = below(2) == 0 ? "forward" : "backward";
    TrueProgram& program = programs_.emplace_back();
    std::string sites;
    for (int at = 0, length = 2 + below(14); at < length; ++at) {
      std::string kernel = "k" + std::to_string(below(4));
      if (shape.library_calls && at > 0 && at + 1 < length && below(3) == 0) kernel = "*";
      if (shape.own_first_kernels && at == 0) kernel = "start_" + name;
      const Strings scope{"layer" + std::to_string(at / 3), "part" + std::to_string(below(2))};
      const std::string buffer = name + "buf" + std::to_string(at);
      program.push_back({kernel, {name, phase, scope[0], scope[1], buffer}});
      sites += joined({kernel, buffer, joined(scope, ".")}, ":") + " ";
    }
    return program_json(name, phase, sites);
  }

  std::mt19937 random_;
  std::vector<TrueProgram> programs_;
};

// Every open range is one of the true ones, in the true order.
bool is_part_of(const std::string& label, const Strings& truth) {
  std::string spaced = label;
  std::replace(spaced.begin(), spaced.end(), '/', ' ');
  auto next = truth.begin();
  for (const std::string& range : words_of(spaced)) {
    next = std::find(next, truth.end(), range);
    if (next++ == truth.end()) return false;
  }
  return true;
}

void run_checked(Rig& rig, World& world, const TrueProgram& program, bool must_be_exact) {
  for (std::size_t at = 0; at < program.size(); ++at) {
    const TrueSite& site = program[at];
    const bool is_library_call = site.kernel == "*";
    // Next to a library call, a foreign launch is by definition a part of it.
    const bool is_distinguishable = !is_library_call && (at == 0 || program[at - 1].kernel != "*");
    for (int left = is_distinguishable ? world.below(3) : 0; left > 0; --left) {
      const std::string label = rig.launch("foreign" + std::to_string(world.below(3)));
      CAPTURE(at, label);
      // Another candidate may have a library call here, but no scope or buffer is true of both.
      REQUIRE(is_part_of(label, at == 0 ? Strings{} : Strings{site.label[0], site.label[1]}));
    }
    for (int left = is_library_call ? world.below(4) : 1; left > 0; --left) {
      const std::string label = rig.launch(is_library_call ? "gemm" : site.kernel);
      CAPTURE(at, label);
      REQUIRE(is_part_of(label, site.label));
      if (must_be_exact && !is_library_call) REQUIRE(label == joined(site.label, "/"));
    }
  }
}

void require_balance(Rig& rig) {
  rig.close_all();
  const auto pushes =
      std::count_if(rig.events.begin(), rig.events.end(), [](auto& event) { return event[0] == '['; });
  REQUIRE(pushes == std::count(rig.events.begin(), rig.events.end(), "]"));
}

TEST_CASE("whatever foreign launches are mixed in, no label is wrong and the ranges balance") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    const Shape shape{.own_first_kernels = seed % 2 == 0, .library_calls = true};
    World world(seed, shape);
    CAPTURE(seed, world.map);
    Rig rig(world.map);
    for (int invocation = 0; invocation < 12; ++invocation) {
      run_checked(rig, world, world.any_program(), shape.own_first_kernels);
      if (shape.own_first_kernels) REQUIRE(rig.open.empty());
    }
    require_balance(rig);
  }
}

TEST_CASE("after any departure, the next invocation is exact") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    World world(seed, {.own_first_kernels = true, .library_calls = true});
    CAPTURE(seed, world.map);
    Rig rig(world.map);
    for (int round = 0; round < 6; ++round) {
      for (const TrueSite& site : world.any_program()) {
        for (int left = world.below(3); left > 0; --left) rig.launch(site.kernel);
        if (world.below(10) == 0) break;
      }
      for (const TrueSite& site : world.any_program()) {
        if (site.kernel != "*") REQUIRE(rig.launch(site.kernel) == joined(site.label, "/"));
      }
      REQUIRE(rig.open.empty());
    }
    require_balance(rig);
  }
}

void require_same_without_cache(const std::string& map, const Strings& kernels) {
  Rig uncached(map);
  for (const std::string& kernel : kernels) {
    // This empties the cache.
    uncached.matcher.switch_to(uncached.catalog);
    uncached.launch(kernel);
  }
  REQUIRE(Rig(map).timeline(joined(kernels, " ")) == joined(uncached.events, " "));
}

TEST_CASE("cached transitions give the same ranges among very many equal layers") {
  const std::size_t layers = Route::kMostPositionsOfKernel + 4;
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const std::string first = seed % 2 == 0 ? "s " : "";
    const std::string last = seed % 4 < 2 ? "e " : "";
    const std::string sites = joined({first, joined(Strings(layers, "a:x *:mm b:y c:z "), ""), last}, "");
    const std::string invocation = joined({first, joined(Strings(layers, "a gemm b c "), ""), last}, "");
    std::mt19937 random(seed);
    Strings kernels;
    for (const std::string& kernel : words_of(joined(Strings(4, invocation), "")))
      kernels.insert(kernels.end(), random() % 300 == 0 ? random() % 3 : 1, kernel);
    require_same_without_cache(map_json({program_json("p", "f", sites)}), kernels);
  }
}

TEST_CASE("cached transitions give the ranges that the candidates themselves would") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    World world(seed, {.own_first_kernels = seed % 2 == 0, .library_calls = true, .copies = 1 + seed % 3});
    CAPTURE(seed, world.map);
    Strings kernels;
    for (int invocation = 0; invocation < 20; ++invocation) {
      for (const TrueSite& site : world.any_program()) {
        const int times = invocation > 10 && world.below(20) == 0 ? world.below(3) : 1;
        kernels.insert(kernels.end(), static_cast<std::size_t>(times),
                       site.kernel == "*" ? "gemm" : site.kernel);
      }
    }
    require_same_without_cache(world.map, kernels);
  }
}

TEST_CASE("a skipped launch that can be noticed gives no wrong label") {
  int noticeable = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    World world(seed, {.own_first_kernels = true, .library_calls = false});
    TrueProgram program = world.any_program();
    const auto skipped = program.begin() + 1 + world.below(program.size() - 1);
    if (skipped + 1 == program.end() || skipped->kernel == (skipped + 1)->kernel) continue;
    ++noticeable;
    program.erase(skipped);
    CAPTURE(seed, world.map);
    Rig rig(world.map);
    run_checked(rig, world, program, false);
  }
  CHECK(noticeable > 500);
}

}  // namespace
}  // namespace kernmark
