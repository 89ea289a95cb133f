// A task and its artifacts, as a C++ plugin sees them. plugin.h specifies every call.
#pragma once

#include <crs/plugin.h>

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// Fails the task with this message, as any other exception does.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Ends the task as unfinished, so that the next run takes it up again.
struct Stopped {};

/// From `prepare`: the step has no part in this run.
struct Skipped {
  std::string reason;
};

/// Labels, references or environment variables.
using Pairs = std::map<std::string, std::string>;

namespace detail {

/// Holds structs together with the NULL-ended list of pointers to them that the ABI takes.
template <class T>
class List {
 public:
  void add(const T& item) { items_.push_back(item); }

  const T* const* get() {
    pointers_.clear();
    for (const T& item : items_) pointers_.push_back(&item);
    pointers_.push_back(nullptr);
    return pointers_.data();
  }

 private:
  std::vector<T> items_;
  std::vector<const T*> pointers_;
};

inline List<crs_pair_t> list_of(const Pairs& pairs) {
  List<crs_pair_t> list;
  for (const auto& [name, value] : pairs)
    list.add({sizeof(crs_pair_t), name.c_str(), value.c_str()});
  return list;
}

inline std::vector<const char*> list_of(const std::vector<std::string>& strings) {
  std::vector<const char*> list;
  list.reserve(strings.size() + 1);
  for (const std::string& text : strings) list.push_back(text.c_str());
  list.push_back(nullptr);
  return list;
}

inline Pairs pairs_of(const crs_pair_t* const* list) {
  Pairs pairs;
  for (; list && *list; ++list) pairs.emplace((*list)->name, (*list)->value);
  return pairs;
}

inline std::string value_in(const crs_pair_t* const* list, std::string_view name) {
  for (; list && *list; ++list)
    if ((*list)->name == name) return (*list)->value;
  return {};
}

/// Turns a failed host call into an exception.
template <class T>
T checked(T result, const crs_host_t* host, const crs_task_t* task) {
  if (!result) throw Error(host->last_error(task));
  return result;
}

}  // namespace detail

/// A cheap handle, valid until the task ends.
class Artifact {
 public:
  Artifact(const crs_host_t* host, const crs_task_t* task, const crs_artifact_t* raw)
      : host_(host), task_(task), raw_(raw) {}

  std::string id() const { return raw_->id; }
  std::string type() const { return raw_->type; }
  std::string digest() const { return raw_->digest; }
  uint64_t size() const { return raw_->bytes; }
  bool is_folder() const { return raw_->is_folder; }
  Pairs labels() const { return detail::pairs_of(raw_->labels); }
  Pairs references() const { return detail::pairs_of(raw_->references); }

  /// Empty when there is no such label.
  std::string label(std::string_view name) const { return detail::value_in(raw_->labels, name); }

  /// The artifact that a reference names, if there is such a reference.
  std::optional<Artifact> follow(std::string_view name) const {
    const std::string id = detail::value_in(raw_->references, name);
    if (id.empty()) return std::nullopt;
    return Artifact(host_, task_, detail::checked(host_->find(task_, id.c_str()), host_, task_));
  }

  std::string_view read() const {
    return {detail::checked(host_->read(task_, raw_), host_, task_), raw_->bytes};
  }

  std::filesystem::path path() const {
    return detail::checked(host_->path(task_, raw_), host_, task_);
  }

 private:
  const crs_host_t* host_;
  const crs_task_t* task_;
  const crs_artifact_t* raw_;
};

/// One call of a step. Safe to share between threads. A failed host call throws Error.
class Task {
 public:
  Task(const crs_host_t* host, const crs_task_t* raw) : host_(host), raw_(raw) {}

  const crs_host_t* host() const { return host_; }
  const crs_task_t* raw() const { return raw_; }

  std::string target() const { return raw_->target; }
  std::filesystem::path origin() const { return raw_->origin; }
  unsigned cores() const { return raw_->cores; }
  unsigned jobs() const { return raw_->jobs; }
  unsigned round() const { return raw_->round; }
  double seconds() const { return raw_->seconds; }
  double spent() const { return raw_->spent; }

  std::vector<Artifact> inputs(const std::string& type) const {
    std::vector<Artifact> artifacts;
    for (auto list = checked(host_->inputs(raw_, type.c_str(), nullptr)); *list; ++list)
      artifacts.emplace_back(host_, raw_, *list);
    return artifacts;
  }

  /// The newest input of a type, if there is any.
  std::optional<Artifact> optional_input(const std::string& type) const {
    size_t count = 0;
    const auto* list = checked(host_->inputs(raw_, type.c_str(), &count));
    if (count == 0) return std::nullopt;
    return Artifact(host_, raw_, list[count - 1]);
  }

  /// The newest input of a required type.
  Artifact input(const std::string& type) const {
    if (auto artifact = optional_input(type)) return *artifact;
    throw Error("the task has no input of type " + type);
  }

  Artifact find(const std::string& id) const {
    return {host_, raw_, checked(host_->find(raw_, id.c_str()))};
  }

  /// Emits bytes and returns the artifact's id.
  std::string emit(const std::string& type, std::string_view bytes, const Pairs& labels = {},
                   const Pairs& references = {}) const {
    return send(type, bytes.empty() ? "" : bytes, nullptr, labels, references);
  }

  /// Emits a copy of a file or folder and returns the artifact's id.
  std::string emit_path(const std::string& type, const std::filesystem::path& path,
                        const Pairs& labels = {}, const Pairs& references = {}) const {
    return send(type, {}, path.c_str(), labels, references);
  }

  /// All options as a JSON object.
  std::string_view options() const { return raw_->options; }

  /// A string option as it is, any other as JSON; empty when it has no value.
  std::string option(const std::string& name) const {
    const char* value = host_->option(raw_, name.c_str());
    return value ? value : "";
  }

  std::filesystem::path scratch() const { return folder(CRS_FOLDER_SCRATCH); }
  std::filesystem::path cache() const { return folder(CRS_FOLDER_CACHE); }
  std::filesystem::path data() const { return folder(CRS_FOLDER_DATA); }

  void declare_fact(const std::string& name, const std::string& value) const {
    checked(host_->declare_fact(raw_, name.c_str(), value.c_str()));
  }

  std::string_view describe(const std::string& subject) const {
    return checked(host_->describe(raw_, subject.c_str()));
  }

  template <class Table>
  const Table& service(const char* name) const {
    return *static_cast<const Table*>(checked(host_->service(raw_, name)));
  }

  void debug(const std::string& text) const { host_->log(raw_, CRS_LOG_DEBUG, text.c_str()); }
  void log(const std::string& text) const { host_->log(raw_, CRS_LOG_INFO, text.c_str()); }
  void warn(const std::string& text) const { host_->log(raw_, CRS_LOG_WARNING, text.c_str()); }

  template <class Number>
  void progress(const char* metric, Number value, uint32_t kind = CRS_METRIC_SUM) const {
    host_->progress(raw_, metric, static_cast<double>(value), kind);
  }

  bool should_stop() const { return host_->should_stop(raw_); }

  void throw_if_stopped() const {
    if (should_stop()) throw Stopped{};
  }

  /// Returns the result of a host or service call, or throws the reason why it failed.
  template <class T>
  T checked(T result) const {
    return detail::checked(result, host_, raw_);
  }

 private:
  std::filesystem::path folder(uint32_t kind) const { return checked(host_->folder(raw_, kind)); }

  std::string send(const std::string& type, std::string_view bytes, const char* path,
                   const Pairs& labels, const Pairs& references) const {
    auto label_list = detail::list_of(labels);
    auto reference_list = detail::list_of(references);
    crs_output_t output{};
    output.size = sizeof output;
    output.type = type.c_str();
    output.data = bytes.data();
    output.bytes = bytes.size();
    output.path = path;
    output.labels = label_list.get();
    output.references = reference_list.get();
    return checked(host_->emit(raw_, &output));
  }

  const crs_host_t* host_;
  const crs_task_t* raw_;
};

}  // namespace crs
