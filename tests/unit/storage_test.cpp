#include <numeric>
#include <random>

#include "analysis/storage/paged_table.hpp"
#include "analysis/storage/recent_map.hpp"
#include "analysis/storage/sorted_records.hpp"
#include "catch.hpp"

using namespace kernmark;

namespace {

struct Record {
  std::int64_t time;
  std::uint64_t noise;

  std::int64_t key() const { return time; }
  bool operator==(const Record&) const = default;
};

}  // namespace

TEST_CASE("records come back as a stable sort would give them, however they were ordered") {
  const std::int64_t count = GENERATE(0, 1, 1000, 1001, 5000);
  const std::int64_t disorder = GENERATE(1, 3, 100'000);
  std::mt19937_64 random(1);
  std::vector<Record> expected;
  SortedRecords<Record, 1000> records;
  for (std::int64_t index = 0; index < count; ++index)
    records.add(expected.emplace_back(
        Record{index / 4 - static_cast<std::int64_t>(random() >> 1U) % disorder, random()}));
  std::ranges::stable_sort(expected, {}, &Record::time);

  for (int pass = 0; pass < 2; ++pass) {
    std::vector<Record> found;
    for (auto cursor = records.read(); cursor.get(); cursor.advance()) found.push_back(*cursor.get());
    CHECK(found == expected);
  }
}

TEST_CASE("a store gives back the blocks that went to its file, and those that did not") {
  std::mt19937_64 random(2);
  RecordStore store(16);
  std::vector<std::pair<RecordStore::Block, std::vector<std::uint64_t>>> blocks;
  for (int index = 0; index < 300; ++index) {
    std::vector<std::uint64_t> words(2000);
    std::ranges::generate(words, std::ref(random));
    blocks.emplace_back(store.write(std::as_bytes(std::span(words))), words);
  }
  for (const auto& [block, words] : blocks) {
    std::vector<std::uint64_t> found(words.size());
    store.read(block, std::as_writable_bytes(std::span(found)));
    REQUIRE(found == words);
  }
}

TEST_CASE("a paged table keeps edits to entries that have left memory") {
  std::mt19937_64 random(3);
  PagedTable<std::uint64_t, 2> table;
  std::vector<std::uint64_t> expected;
  for (std::uint32_t index = 0; index < 3000; ++index) {
    REQUIRE(table.add(expected.emplace_back(random())) == index);
    const auto earlier = static_cast<std::uint32_t>(random() % expected.size());
    ++table.edit(earlier);
    ++expected[earlier];
  }
  for (std::uint32_t index = 0; index < table.size(); ++index) REQUIRE(table[index] == expected[index]);
}

TEST_CASE("a recent map keeps a key that is in use, and forgets one that is not") {
  RecentMap<int, int, 4> map;
  int made = 0;
  const auto number_of = [&](int key) { return map.find_or_add(key, [&] { return ++made; }); };
  REQUIRE(number_of(-1) == 1);
  for (int key = 0; key < 20; ++key) {
    number_of(key);
    REQUIRE(number_of(-1) == 1);
  }
  CHECK(number_of(0) == 22);
}
