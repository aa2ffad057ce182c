#include "analysis/attribution/folding.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/wording.hpp"

namespace kernmark {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Words are lower case, with a space on either side.
constexpr std::string_view kCountedWords =
    " layer block stage expert step iter iteration it epoch batch microbatch minibatch round trial request "
    "frame chunk ";
constexpr std::string_view kWordsOfNames =
    " f fp bf tf float bfloat int uint i u s complex nvfp mxfp sm conv fc ln bn norm layernorm l log exp "
    "expm atan relu fft"
    " rfft ifft irfft resnet vgg gpt llama qwen ";

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }
bool is_among(std::string_view words, const std::string& word) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

// A run of digits that ends a word.
struct Number {
  std::string word;  // the letters that it follows, in lower case
  char separator;    // what stands before the digits, if that is no letter
};

Number number_after(std::string_view before) {
  const char separator = before.empty() ? ' ' : is_letter(before.back()) ? '\0' : before.back();
  if (separator != '\0' && !before.empty()) before.remove_suffix(1);
  std::size_t start = before.size();
  // A capital begins a word in TrainStep, but not in STEP.
  const auto begins_word = [&](std::size_t at) {
    return at + 1 < before.size() && std::isupper(static_cast<unsigned char>(before[at])) != 0 &&
           std::islower(static_cast<unsigned char>(before[at + 1])) != 0;
  };
  while (start > 0 && is_letter(before[start - 1]) && !begins_word(start)) --start;
  return {normalised_word(before.substr(start)), separator};
}

template <class Counts>
std::string with_stars(std::string_view text, Counts counts) {
  std::string result;
  for (std::size_t done = 0; done < text.size();) {
    const std::size_t start = std::min(text.find_first_of(kDigits, done), text.size());
    const std::size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
    // As in conv2d, 3x3 and e4m3.
    const bool is_inside_word = (end < text.size() && is_letter(text[end])) ||
                                (done > 0 && std::ranges::all_of(text.substr(done, start - done), is_letter));
    const bool is_count = start < end && !is_inside_word && counts(number_after(text.substr(0, start)));
    result += text.substr(done, (is_count ? start : end) - done);
    if (is_count) result += '*';
    done = end;
  }
  return result;
}

bool stands_apart(const Number& number) {
  return number.separator != '\0' && number.separator != '_' && number.separator != '-';
}

bool ends_no_name(const Number& number) {
  return stands_apart(number) || !is_among(kWordsOfNames, number.word);
}

// Words end at anything but a letter, and before a capital that follows a small letter.
bool has_any_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const auto is_upper = [](char c) { return std::isupper(static_cast<unsigned char>(c)) != 0; };
  for (std::size_t start = 0, end = 0; start < name.size(); start = std::max(end, start + 1)) {
    for (end = start; end < name.size() && is_letter(name[end]);) {
      if (++end < name.size() && is_upper(name[end]) && !is_upper(name[end - 1])) break;
    }
    if (std::ranges::count(words, normalised_word(name.substr(start, end - start))) > 0) return true;
  }
  return false;
}

// Such as a request's id. The dashes of a UUID are part of it.
std::string without_ids(std::string_view name) {
  constexpr std::size_t kShortestId = 8;
  constexpr std::string_view kHexadecimal = "0123456789abcdefABCDEF";
  const auto is_in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  std::string result;
  for (std::size_t start = 0; start < name.size();) {
    const std::size_t end = std::find_if_not(name.begin() + start, name.end(), is_in_word) - name.begin();
    const std::string_view word = name.substr(start, std::max<std::size_t>(end - start, 1));
    const bool goes_on = result.ends_with("*-") && word.size() >= 4;
    const bool is_id = (word.size() >= kShortestId || goes_on) &&
                       word.find_first_not_of(kHexadecimal) == std::string_view::npos;
    result += is_id ? "*" : word;
    start += word.size();
  }
  return result;
}

}  // namespace

std::string fold_scope(std::string_view name) {
  return with_stars(name, [](Number number) {
    if (number.word.ends_with('s')) number.word.pop_back();
    const auto ends_with = [&](std::string_view word) { return number.word.ends_with(word); };
    return stands_apart(number) || is_among(kCountedWords, number.word) || ends_with("layer") ||
           ends_with("block") || ends_with("step");
  });
}

std::string fold_range(std::string_view name) { return with_stars(without_ids(name), ends_no_name); }

std::string fold_program(std::string_view name) {
  return name.starts_with("graph_") ? "graph_*" : std::string(name.substr(0, name.find(" #")));
}

bool names_steps(std::string_view name) {
  return has_any_word(name, {"step", "steps", "timestep", "iter", "iteration", "it"});
}

bool counts_passes(std::string_view name) {
  return names_steps(name) || has_any_word(name, {"batch", "microbatch", "minibatch", "epoch", "request",
                                                  "frame", "round", "token"});
}

std::string fold_buffer(std::string_view text) {
  const std::size_t ops = text.find(" = ");
  // A collective's size, as in "allreduce 25.0 MiB", is one number.
  if (const std::size_t space = text.find(' ');
      ops == std::string_view::npos && text.ends_with("iB") && space < text.rfind(' '))
    return std::string(text.substr(0, space)).append(" *").append(text.substr(text.rfind(' ')));
  if (ops != std::string_view::npos) {
    const auto counts = [](const Number& number) { return number.separator != '\0' || ends_no_name(number); };
    return with_stars(text.substr(0, ops), counts).append(text.substr(ops));
  }
  // A library's op, such as "_vllm_fa3_C::fwd".
  if (text.find("::") != std::string_view::npos) return std::string(text);
  // The text is buffers alone, or ops alone, such as a Triton kernel's "scale f32 BLOCK=128".
  return with_stars(text, [](const Number& number) {
    return number.separator != '=' && number.separator != '#' && ends_no_name(number);
  });
}

}  // namespace kernmark
