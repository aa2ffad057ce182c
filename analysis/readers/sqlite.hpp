#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kernmark {

class Rows {
 public:
  Rows(sqlite3* database, const std::string& query);

  bool next();
  bool is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }
  // These give 0 or the empty string for NULL.
  std::int64_t integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
  std::uint64_t id(int column) const { return static_cast<std::uint64_t>(integer(column)); }
  std::uint32_t small_id(int column) const { return static_cast<std::uint32_t>(integer(column)); }
  std::string_view text(int column) const;

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
};

// A database that is only read: not even a lock or a journal is written. Failures throw TraceError.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  bool has_table(const std::string& table) const;
  bool has_column(const std::string& table, std::string_view column) const;
  // Near enough for a progress line, and found without a scan.
  std::uint64_t estimate_rows(const std::string& table) const;
  // No rows if the table is missing. A column written "name?" is NULL where the table lacks it.
  Rows select(const std::string& table, const std::vector<std::string_view>& columns,
              const std::string& condition = "1") const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

}  // namespace kernmark
