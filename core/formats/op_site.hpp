// The call site of an eager op. No map has it, so the shim hands it to `kernmark report` inside the trace, as
// a registered string. The op's range has the id as its payload.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "core/map/model.hpp"

namespace kernmark {

inline constexpr std::string_view kOpSitePrefix = "kernmark-site-1 ";

struct OpSite {
  SiteId id = 0;
  std::string_view source;
  std::string_view attributes;  // a JSON object on one line
};

inline std::string encode_op_site(const OpSite& site) {
  return std::string(kOpSitePrefix) + std::to_string(site.id) + " " + std::string(site.source) + "\n" +
         std::string(site.attributes);
}

// Gives nothing for any other text. The result points into `text`.
inline std::optional<OpSite> decode_op_site(std::string_view text) {
  if (!text.starts_with(kOpSitePrefix)) return std::nullopt;
  OpSite site;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + kOpSitePrefix.size(), end, site.id);
  if (error != std::errc{} || rest == end || *rest != ' ') return std::nullopt;
  const std::string_view lines(rest + 1, end);
  const std::size_t last_break = lines.rfind('\n');
  if (last_break == std::string_view::npos) return std::nullopt;
  site.source = lines.substr(0, last_break);
  site.attributes = lines.substr(last_break + 1);
  return site;
}

}  // namespace kernmark
