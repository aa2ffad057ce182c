#pragma once

#include <functional>

#include "analysis/attribution/profile.hpp"
#include "analysis/attribution/warm_up.hpp"

namespace kernmark {

struct ProfileSources {
  std::vector<std::string> traces;  // files, or folders from `kernmark run`
  std::vector<std::string> maps;
  WarmUpRule warm_up;
  // Of one rank, while the others may still be writing: see owner_of.
  std::string only_files_named;

  // Every file that will be read.
  std::vector<std::string> files() const;
};

// One process or period at a time, so that memory follows the largest trace and not their sum. Throws
// TraceError and MapError.
void for_each_profile(const ProfileSources& sources, TextPool& pool,
                      const std::function<void(const Profile&)>& visit);

}  // namespace kernmark
