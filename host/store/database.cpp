#include "store/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>

#include "base/errors.hpp"

namespace crs::host {
namespace {

[[noreturn]] void fail(sqlite3* handle) {
  const int code = sqlite3_errcode(handle);
  const char* file = sqlite3_db_filename(handle, "main");
  std::string cause = sqlite3_errmsg(handle);
  if (code == SQLITE_FULL || sqlite3_extended_errcode(handle) == SQLITE_IOERR_SHMSIZE)
    cause = std::strerror(ENOSPC);
  else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
    cause += ". Start again with another --out";
  else if (const int number = sqlite3_system_errno(handle); number != 0)
    cause += fmt::format(" ({})", std::strerror(number));
  throw StoreError(fmt::format("cannot use the index {}: {}", file ? file : "", cause));
}

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

bool Query::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) fail(sqlite3_db_handle(statement_.get()));
  return code == SQLITE_ROW;
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}
int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
double Query::number(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string Query::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return bytes ? std::string(bytes,
                             static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column)))
               : "";
}

void Query::bind(int place, int64_t value) { sqlite3_bind_int64(statement_.get(), place, value); }
void Query::bind(int place, double value) { sqlite3_bind_double(statement_.get(), place, value); }

void Query::bind(int place, std::string_view value) {
  sqlite3_bind_text64(statement_.get(), place, value.empty() ? "" : value.data(), value.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::bind(int place, Bytes value) {
  if (value.data)
    sqlite3_bind_blob64(statement_.get(), place, value.data->data(), value.data->size(),
                        SQLITE_TRANSIENT);
  else
    sqlite3_bind_null(statement_.get(), place);
}

Database::Database(const fs::path& file) {
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  if (sqlite3_open_v2(file.c_str(), &handle_, flags, nullptr) != SQLITE_OK) {
    const std::string cause = sqlite3_errmsg(handle_);
    sqlite3_close(handle_);
    throw StoreError(fmt::format("cannot open {}: {}", file.string(), cause));
  }
  sqlite3_busy_timeout(handle_, 5000);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::script(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle_);
}

bool Database::has_changes() const { return sqlite3_get_autocommit(handle_) == 0; }

void Database::begin() {
  if (!has_changes()) script("BEGIN IMMEDIATE");
}

void Database::commit() {
  if (has_changes()) script("COMMIT");
}

int64_t Database::last_row() const { return sqlite3_last_insert_rowid(handle_); }

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (!statement && sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK)
    fail(handle_);
  return statement;
}

}  // namespace crs::host
