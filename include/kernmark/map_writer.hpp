// Lets a compiler write a kernmark map. It needs C++17 and POSIX, and nothing else: copy it if you like.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

namespace kernmark::map_writer {

inline constexpr const char* kLibraryCall = "*";
inline constexpr int kEnd = -1;

// The members are the map's keys. Empty ones are left out; texts are UTF-8.
struct Site {
  std::string kernel;
  std::vector<std::string> scope = {};
  std::vector<std::string> buffers = {};
  std::vector<std::string> ops = {};
  std::string source = {};
  std::string phase = {};
  double flops = 0;
  double bytes = 0;
  std::string image = {};
  bool pattern = false;
  bool optional = false;
  bool repeat = false;
  std::vector<int> next = {};  // site numbers, or kEnd
  std::map<std::string, std::string> attributes = {};
};

struct Program {
  std::string name;
  std::string phase = {};
  std::vector<Site> launches = {};
  std::vector<int> first = {};
  bool hinted = false;
};

struct Map {
  std::vector<Program> programs = {};
  std::vector<Site> kernels = {};
};

namespace detail {

inline void write(std::ostream& out, const Site& site);
inline void write(std::ostream& out, const Program& program);
inline void write(std::ostream& out, bool /*is_true*/) { out << "true"; }
inline void write(std::ostream& out, double amount) { out << amount; }
inline void write(std::ostream& out, int site) { out << (site == kEnd ? "\"end\"" : std::to_string(site)); }

inline void write(std::ostream& out, const std::string& text) {
  out << '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out << '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      out << "\\u00"
          << "01"[c / 16] << "0123456789abcdef"[c % 16];
    } else {
      out << c;
    }
  }
  out << '"';
}

inline void write(std::ostream& out, const std::map<std::string, std::string>& members) {
  out << '{';
  for (auto entry = members.begin(); entry != members.end(); ++entry) {
    write(out << (entry == members.begin() ? "" : ", "), entry->first);
    write(out << ": ", entry->second);
  }
  out << '}';
}

template <class Item>
void write(std::ostream& out, const std::vector<Item>& items) {
  out << '[';
  for (const Item& item : items) write(out << (&item == items.data() ? "" : ", "), item);
  out << ']';
}

template <class Value>
void member(std::ostream& out, const char* key, const Value& value, bool is_present) {
  if (is_present) write(out << ", \"" << key << "\": ", value);
}

template <class Container>
void member(std::ostream& out, const char* key, const Container& value) {
  member(out, key, value, !value.empty());
}

inline void write(std::ostream& out, const Site& site) {
  write(out << "\n  {\"kernel\": ", site.kernel);
  member(out, "phase", site.phase);
  member(out, "scope", site.scope);
  member(out, "buffers", site.buffers);
  member(out, "ops", site.ops);
  member(out, "source", site.source);
  member(out, "flops", site.flops, site.flops > 0 && std::isfinite(site.flops));
  member(out, "bytes", site.bytes, site.bytes > 0 && std::isfinite(site.bytes));
  member(out, "image", site.image);
  member(out, "pattern", true, site.pattern);
  member(out, "optional", true, site.optional);
  member(out, "repeat", true, site.repeat);
  member(out, "next", site.next);
  member(out, "attributes", site.attributes);
  out << '}';
}

inline void write(std::ostream& out, const Program& program) {
  write(out << "\n {\"name\": ", program.name);
  member(out, "phase", program.phase);
  member(out, "hinted", true, program.hinted);
  member(out, "first", program.first);
  member(out, "launches", program.launches);
  out << '}';
}

}  // namespace detail

inline std::string to_json(const Map& map) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::setprecision(17) << "{\"kernmark\": 1";
  detail::member(out, "programs", map.programs);
  detail::member(out, "kernels", map.kernels);
  out << "}\n";
  return out.str();
}

// A running program sees the old file or the new one, never half of it. Throws nothing of its own.
[[nodiscard]] inline std::error_code save(const Map& map, const std::filesystem::path& path) {
  static std::atomic<unsigned> saves{0};
  const std::string unique =
      std::to_string(gethostid()) + "-" + std::to_string(getpid()) + "-" + std::to_string(saves++);
  const std::filesystem::path staged = path.parent_path() / ("." + unique + ".tmp");
  std::ofstream file(staged, std::ios::binary);
  file << to_json(map);
  file.close();
  std::error_code error =
      file ? std::error_code() : std::error_code(errno != 0 ? errno : EIO, std::generic_category());
  if (!error) std::filesystem::rename(staged, path, error);
  if (error) unlink(staged.c_str());
  return error;
}

}  // namespace kernmark::map_writer
