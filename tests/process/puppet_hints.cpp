// The public C API: scope=NAME { ... }, work=FLOPS { ... }, program=NAME { site=0 a site_end }
#include <cstdio>
#include <kernmark/scope.hpp>

#include "puppet.hpp"

namespace puppet {
namespace {

using Text = const std::string&;

void in_scope(Text name, Words block) {
  const kernmark::ScopeGuard scope(name);
  run(block);
}

void in_scope_with_work(Text flops, Words block) {
  const kernmark::ScopeGuard scope("work" + flops, std::stod(flops), 2 * std::stod(flops));
  run(block);
}

void in_program(Text name, Words block) {
  thread_local std::map<std::string, const kernmark_program*> found;
  if (!found.contains(name))
    found[name] = kernmark_program_find(name.c_str(), nullptr, std::getenv("HINTED_MAP"));
  kernmark_program_begin(found[name]);
  run(block);
  kernmark_program_end();
}

}  // namespace

Commands hint_commands() {
  return {
      {"scope", in_scope},
      {"work", in_scope_with_work},
      {"program", in_program},
      {"site", [](Text index, Words) { kernmark_site_begin(static_cast<unsigned>(std::stoul(index))); }},
      {"site_end", [](Text, Words) { kernmark_site_end(); }},
      {"unmatched",
       [](Text, Words) {
         kernmark_scope_pop();
         kernmark_site_begin(0);
         kernmark_program_end();
       }},
      {"version_of_shim", [](Text, Words) { std::puts(kernmark_version() ? kernmark_version() : "none"); }},
  };
}

}  // namespace puppet
