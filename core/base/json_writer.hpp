#pragma once

#include <ostream>

#include "core/base/text_pool.hpp"

namespace kernmark {

// Writes JSON to a stream as it goes, so that a large report needs no document in memory. Numbers are in
// plain decimals, where Boost.JSON's own writer would give 1.6E7.
class JsonWriter {
 public:
  explicit JsonWriter(std::ostream& out) : out_(out) {}

  template <class Fill>
  void object(Fill fill) {
    open('{');
    fill();
    close('}');
  }
  template <class Items, class Write>
  void list(const Items& items, Write write) {
    open('[');
    for (const auto& item : items) write(item);
    close(']');
  }
  JsonWriter& key(std::string_view name);

  void text(std::string_view value);
  void text_or_null(const Text* value);
  void integer(std::int64_t value) { next() << value; }
  void count(std::uint64_t value) { next() << value; }
  void number(double value);
  void boolean(bool value) { next() << (value ? "true" : "false"); }
  void null() { next() << "null"; }

 private:
  // Writes the comma, if one is due.
  std::ostream& next();
  void open(char bracket);
  void close(char bracket);

  std::ostream& out_;
  bool needs_comma_ = false;
};

}  // namespace kernmark
