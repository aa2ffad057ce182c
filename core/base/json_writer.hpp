#pragma once

#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/writer.h>

#include <ostream>

#include "core/base/text_pool.hpp"

namespace kernmark {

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
