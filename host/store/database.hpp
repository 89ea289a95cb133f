// SQLite, behind prepared statements. Every failure is a StoreError.
#pragma once

#include <crs/toolkit/files.hpp>
#include <memory>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace crs::host {

/// Binds as bytes rather than as text. Without `data`, binds NULL.
struct Bytes {
  const std::string* data;
};

/// One use of a statement.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement) : statement_(statement) {}

  /// Moves to the next row, or returns false.
  bool next();
  bool is_null(int column) const;
  int64_t integer(int column) const;
  double number(int column) const;
  std::string text(int column) const;

  void bind(int place, int64_t value);
  void bind(int place, double value);
  void bind(int place, std::string_view value);
  void bind(int place, Bytes value);

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

class Database {
 public:
  explicit Database(const fs::path& file);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// `sql` must be a literal: its address finds the prepared statement again.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    Query result(prepared(sql));
    [[maybe_unused]] int place = 0;
    (result.bind(++place, values), ...);
    return result;
  }

  /// Runs a statement inside the open transaction, opening one if need be. Returns the last
  /// inserted row.
  template <class... Values>
  int64_t change(const char* sql, const Values&... values) {
    begin();
    query(sql, values...).next();
    return last_row();
  }

  void script(const std::string& sql);
  void commit();
  bool has_changes() const;

 private:
  sqlite3_stmt* prepared(const char* sql);
  void begin();
  int64_t last_row() const;

  sqlite3* handle_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace crs::host
