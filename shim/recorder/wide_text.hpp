#pragma once

#include <rapidjson/encodings.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace kernmark::recording {

template <class Character>
std::string utf8_of(std::basic_string_view<Character> text) {
  rapidjson::StringBuffer bytes;
  for (const Character code : text)
    rapidjson::UTF8<>::Encode(bytes, std::min(static_cast<unsigned>(code), 0x10FFFFU));
  return bytes.GetString();
}

}  // namespace kernmark::recording
