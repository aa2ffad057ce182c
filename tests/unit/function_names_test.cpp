#include "core/symbols/function_names.hpp"

#include "catch.hpp"

namespace kernmark {
namespace {

TEST_CASE("A function's short name has its namespaces and classes, and nothing else") {
  const auto [symbol, expected] = GENERATE(table<std::string, std::string>({
      {"main", "main"},
      {"f", "f"},
      {"smooth.constprop.0", "smooth"},
      {"main._omp_fn.2", "main"},
      {"__grid_MOD_relax", "grid::relax"},
      {"_ZN6solver6smoothIfEEvRNS_5LevelIT_EE.isra.0", "solver::smooth"},
      {"_ZN12_GLOBAL__N_14stepEv", "step"},
      {"_ZNK5LevelIfE4normEv", "Level::norm"},
      {"_ZN5LevelIfED2Ev", "Level::~Level"},
      {"_Z4nameB5cxx11v", "name"},
      {"_Z4makeIiESt6vectorIT_SaIS1_EEv", "make"},
      {"_Z4pickIiEPKT_v", "pick"},
      {"_ZZ4mainENKUlvE_clEv", "main::lambda"},
      {"_ZZ4mainENK3$_0clEv", "main::lambda"},
      {"_ZN4GridclEi", "Grid::operator()"},
      {"_ZN4GridixEi", "Grid::operator[]"},
      {"_ZN4GridpLERKS_", "Grid::operator+="},
      {"_ZN4GridlsIiEEvT_", "Grid::operator<<"},
      {"_ZN6thrust23THRUST_300001_SM_900_NS4sortIPiEEvT_S3_", "thrust::sort"},
      {"sort<thrust::device_ptr<int> >", "sort"},
      {"<", "<"},
  }));
  CHECK(short_function_name(symbol) == expected);
}

}  // namespace
}  // namespace kernmark
