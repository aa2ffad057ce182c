#include "core/base/json_writer.hpp"

#include <cmath>

#include "core/base/printable.hpp"

namespace kernmark {

void JsonWriter::text(std::string_view value) {
  const std::string valid = valid_utf8(value);
  writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void JsonWriter::text_or_null(const Text* value) {
  if (value) return text(value->view);
  writer_.Null();
}

void JsonWriter::number(double value) { std::isfinite(value) ? writer_.Double(value) : writer_.Null(); }

}  // namespace kernmark
