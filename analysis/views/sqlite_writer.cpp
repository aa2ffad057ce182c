#include "analysis/views/sqlite_writer.hpp"

#include "core/base/printable.hpp"
#include "core/base/wording.hpp"

namespace kernmark {

SqliteWriter::SqliteWriter(const std::filesystem::path& file, std::string name, const char* schema)
    : name_(std::move(name)) {
  sqlite3* handle = nullptr;
  // Network file systems often refuse locks, and no other process knows of this file yet.
  const int result = sqlite3_open_v2(
      file.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none");
  database_.reset(handle);
  if (result != SQLITE_OK) fail();
  execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  execute(schema);
}

SqliteWriter::Statement SqliteWriter::prepare_insert(const std::string& table, int columns) {
  std::string places;
  for (int column = 0; column < columns; ++column) append_item(places, ", ", "?");
  const std::string query = "INSERT INTO " + table + " VALUES (" + places + ")";
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), query.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
  return {statement, sqlite3_finalize};
}

void SqliteWriter::bind(sqlite3_stmt* to, int column, std::string_view text) {
  const std::string valid = valid_utf8(text);
  sqlite3_bind_text64(to, column, valid.c_str(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void SqliteWriter::execute(const char* statements) {
  if (sqlite3_exec(database_.get(), statements, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void SqliteWriter::fail() const {
  throw std::runtime_error(name_ + ": cannot be written: " + sqlite3_errmsg(database_.get()));
}

}  // namespace kernmark
