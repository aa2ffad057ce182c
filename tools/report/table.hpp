// Pieces that the text, CSV and JSON outputs share.
#pragma once

#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/writer.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.hpp"

namespace kernmark {

// Three significant digits and a unit, such as "1.25 ms" or "48.0 TFLOP/s".
std::string duration_text(double nanoseconds);
std::string rate_text(double per_second, std::string_view unit);
std::string percent_text(double part, double whole);
// At most a line's worth of a kernel's name.
std::string shortened(std::string_view name);

using Cells = std::vector<std::string>;

// For a terminal. All columns but the last are right-aligned; one with only a heading is left out.
void print_table(std::ostream& out, const std::vector<Cells>& rows_with_heading);

// A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_text(std::string_view text);
void print_csv_line(std::ostream& out, const Cells& cells);

class JsonWriter {
 public:
  explicit JsonWriter(std::ostream& out) : stream_(out) {}

  template <class Fill>
  void object(Fill fill) {
    writer_.StartObject();
    fill();
    writer_.EndObject();
  }
  template <class Items, class Write>
  void list(const Items& items, Write write) {
    writer_.StartArray();
    for (const auto& item : items) write(item);
    writer_.EndArray();
  }
  JsonWriter& key(const char* name) {
    writer_.Key(name);
    return *this;
  }

  void text(std::string_view value);
  void text_or_null(const Text* value);
  void integer(std::int64_t value) { writer_.Int64(value); }
  void count(std::uint64_t value) { writer_.Uint64(value); }
  void number(double value);
  void boolean(bool value) { writer_.Bool(value); }

 private:
  rapidjson::OStreamWrapper stream_;
  rapidjson::Writer<rapidjson::OStreamWrapper> writer_{stream_};
};

}  // namespace kernmark
