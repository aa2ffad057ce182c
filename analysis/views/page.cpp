#include "analysis/views/page.hpp"

#include <sstream>

#include "analysis/views/page_texts.hpp"

namespace kernmark {

void print_page(std::ostream& out, std::string_view page,
                const std::function<void(JsonWriter&)>& write_data) {
  std::ostringstream data;
  JsonWriter json(data);
  write_data(json);

  constexpr std::string_view kSlot = "DATA_AS_JSON";
  const std::size_t slot = page.find(kSlot);
  out << page.substr(0, slot);
  // With no "<" in it, no label can end the script element.
  for (const char c : data.str()) c == '<' ? out << "\\u003c" : out << c;
  out << page.substr(slot + kSlot.size());
}

void print_flame_page(std::ostream& out, std::string_view measure,
                      const std::function<void(JsonWriter&)>& write_root) {
  print_page(out, kFlameGraphPage, [&](JsonWriter& json) {
    json.object([&] {
      json.key("measure").text(measure);
      write_root(json.key("root"));
    });
  });
}

}  // namespace kernmark
