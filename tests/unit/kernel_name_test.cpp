#include "core/map/kernel_name.hpp"

#include <algorithm>

#include "catch.hpp"

namespace kernmark {
namespace {

bool names(const std::string& in_map, const std::string& in_driver) {
  const auto aliases = name_aliases(in_driver);
  return std::find(aliases.begin(), aliases.end(), canonical_name(in_map)) != aliases.end();
}

TEST_CASE("only C++ names are demangled") {
  CHECK(demangle("_Z5saxpyifPKfPf") == "saxpy(int, float, float const*, float*)");
  CHECK(demangle("f") == "f");
  CHECK(demangle("_Zbroken") == "_Zbroken");
}

TEST_CASE("a map may name a kernel in any of its spellings") {
  for (const char* name :
       {"_Z5saxpyifPKfPf", "saxpy", "saxpy(int, float, float const*, float*)",
        "saxpy(int, float, const float *, float *)", "void saxpy(int,float,const float*,float*)"}) {
    CAPTURE(name);
    CHECK(names(name, "_Z5saxpyifPKfPf"));
  }
  for (const char* name :
       {"ns::tile<4u, true>", "void ns::tile<(unsigned int)4, (bool)1>(int *)", "ns::tile<4,true>"}) {
    CAPTURE(name);
    CHECK(names(name, "_ZN2ns4tileILj4ELb1EEEvPi"));
  }
  CHECK(names("<unnamed>::fill", "_ZN12_GLOBAL__N_14fillEv"));
}

TEST_CASE("other kernels' names do not match") {
  CHECK_FALSE(names("saxp", "_Z5saxpyifPKfPf"));
  CHECK_FALSE(names("saxpy(int, float, float*, float*)", "_Z5saxpyifPKfPf"));
  CHECK_FALSE(names("ns::tile<8, true>", "_ZN2ns4tileILj4ELb1EEEvPi"));
  CHECK_FALSE(names("tile<4, true>", "_ZN2ns4tileILj4ELb1EEEvPi"));
}

TEST_CASE("a pattern knows only * and ?") {
  for (const char* pattern : {"*", "a*", "*c", "a*b*c", "a?b[c", "*b*", "**", "aab[c*", "*ab[?"}) {
    INFO(pattern);
    CHECK(fits_pattern(pattern, "aab[c"));
  }
  for (const char* pattern : {"", "a", "*b", "?aab[c", "aab[c?", "[a]*", "a*a*a*", "aab\\[c"}) {
    INFO(pattern);
    CHECK_FALSE(fits_pattern(pattern, "aab[c"));
  }
}

}  // namespace
}  // namespace kernmark
