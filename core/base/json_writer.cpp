#include "core/base/json_writer.hpp"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <cmath>
#include <utility>

#include "core/base/printable.hpp"

namespace kernmark {

std::ostream& JsonWriter::next() { return std::exchange(needs_comma_, true) ? out_ << ',' : out_; }

void JsonWriter::open(char bracket) {
  next() << bracket;
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  out_ << bracket;
  needs_comma_ = true;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_ << ':';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  next() << boost::json::serialize(boost::json::string_view(valid_utf8(value)));
}

void JsonWriter::text_or_null(const Text* value) { value ? text(value->view) : null(); }

void JsonWriter::number(double value) {
  if (!std::isfinite(value)) return null();
  next() << (value == std::floor(value) ? fmt::format("{:.1f}", value) : fmt::format("{}", value));
}

}  // namespace kernmark
