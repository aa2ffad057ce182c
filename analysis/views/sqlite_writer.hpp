#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "core/base/text_pool.hpp"

namespace kernmark {

// Fills a new database in one transaction. It keeps no journal, since a file that fails is thrown away.
// Failures throw.
class SqliteWriter {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  SqliteWriter(const std::filesystem::path& file, std::string name, const char* schema);

  Statement prepare_insert(const std::string& table, int columns);
  // Values are bound, so no text can become SQL. A null text and an empty optional are NULL. Gives the row's
  // id.
  template <class... Values>
  std::int64_t insert(const Statement& statement, const Values&... values) {
    int column = 0;
    (bind(statement.get(), ++column, values), ...);
    if (sqlite3_step(statement.get()) != SQLITE_DONE) fail();
    sqlite3_reset(statement.get());
    return sqlite3_last_insert_rowid(database_.get());
  }
  void commit() { execute("COMMIT"); }

 private:
  static void bind(sqlite3_stmt* to, int column, std::nullopt_t) { sqlite3_bind_null(to, column); }
  static void bind(sqlite3_stmt* to, int column, std::integral auto value) {
    sqlite3_bind_int64(to, column, static_cast<std::int64_t>(value));
  }
  static void bind(sqlite3_stmt* to, int column, double value) { sqlite3_bind_double(to, column, value); }
  static void bind(sqlite3_stmt* to, int column, std::string_view text);
  static void bind(sqlite3_stmt* to, int column, const Text* text) {
    text ? bind(to, column, text->view) : bind(to, column, std::nullopt);
  }
  template <class Value>
  static void bind(sqlite3_stmt* to, int column, const std::optional<Value>& value) {
    value ? bind(to, column, *value) : bind(to, column, std::nullopt);
  }

  void execute(const char* statements);
  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close_v2};
};

}  // namespace kernmark
