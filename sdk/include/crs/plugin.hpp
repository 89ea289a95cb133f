// Writes a plugin in C++20 with nothing but the standard library.
//
//   void count(const crs::Task& task) { ... }
//
//   CRS_PLUGIN({.name = "counter", .version = "1.0",
//               .steps = {{.name = "count", .consumes = {crs::each("note/1")},
//                          .produces = {"count/1"}, .run = count}}})
#pragma once

#include <crs/sandbox.hpp>
#include <crs/task.hpp>
#include <deque>
#include <functional>

namespace crs {

struct Input {
  std::string type;
  uint32_t mode = CRS_EACH;
  uint32_t batch = 0;
  bool is_optional = false;

  Input optional() const { return {type, mode, batch, true}; }
};

inline Input each(std::string type, uint32_t batch = 1) {
  return {std::move(type), CRS_EACH, batch};
}
inline Input all(std::string type) { return {std::move(type), CRS_ALL}; }
inline Input earlier(std::string type) { return {std::move(type), CRS_EARLIER}; }

/// Returning is success. Throw Stopped, Skipped or any exception for the other statuses.
using Callback = std::function<void(const Task&)>;

/// The members of crs_step_t.
struct Step {
  std::string name;
  std::string description = {};
  std::vector<Input> consumes = {};
  std::vector<std::string> produces = {};
  uint32_t flags = 0;
  uint32_t cores = 0;
  uint32_t max_cores = 0;
  uint32_t memory_mb = 0;
  uint32_t timeout_seconds = 0;
  Callback prepare = {};
  Callback run = {};
};

struct Type {
  std::string descriptor;
  std::string schema = {};
};

/// The members of crs_plugin_t.
struct Plugin {
  std::string name;
  std::string version;
  std::string role = {};
  std::string description = {};
  std::string options = {};
  std::vector<Type> types = {};
  std::vector<Step> steps = {};
  std::vector<std::string> environment = {};
};

namespace detail {

inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

template <Callback Step::* Member>
int32_t call(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) noexcept {
  try {
    (static_cast<const Step*>(step->plugin_data)->*Member)(Task(host, task));
    return CRS_OK;
  } catch (const Stopped&) {
    return CRS_STOPPED;
  } catch (const Skipped& skipped) {
    host->explain(task, skipped.reason.c_str());
    return CRS_SKIPPED;
  } catch (const std::exception& error) {
    host->explain(task, error.what());
  } catch (...) {
    host->explain(task, "threw something that is not a std::exception");
  }
  return CRS_FAILED;
}

/// Owns a Plugin and the C structs that point into it.
class Descriptor {
 public:
  explicit Descriptor(Plugin plugin) : plugin_(std::move(plugin)) {
    for (const Type& type : plugin_.types)
      types_.add({sizeof(crs_type_t), type.descriptor.c_str(), or_null(type.schema)});
    for (Step& step : plugin_.steps) steps_.add(describe(step));
    raw_.size = sizeof raw_;
    raw_.abi_major = CRS_ABI_MAJOR;
    raw_.abi_minor = CRS_ABI_MINOR;
    raw_.name = plugin_.name.c_str();
    raw_.version = plugin_.version.c_str();
    raw_.role = or_null(plugin_.role);
    raw_.description = plugin_.description.c_str();
    raw_.options = or_null(plugin_.options);
    raw_.types = types_.get();
    raw_.steps = steps_.get();
    raw_.environment = strings_.emplace_back(list_of(plugin_.environment)).data();
  }

  const crs_plugin_t* get() const { return &raw_; }

 private:
  crs_step_t describe(Step& step) {
    List<crs_input_t>& inputs = inputs_.emplace_back();
    for (const Input& input : step.consumes)
      inputs.add(
          {sizeof(crs_input_t), input.mode, input.type.c_str(), input.batch, input.is_optional});
    crs_step_t raw{};
    raw.size = sizeof raw;
    raw.flags = step.flags;
    raw.name = step.name.c_str();
    raw.description = step.description.c_str();
    raw.consumes = inputs.get();
    raw.produces = strings_.emplace_back(list_of(step.produces)).data();
    raw.cores = step.cores;
    raw.max_cores = step.max_cores;
    raw.memory_mb = step.memory_mb;
    raw.timeout_seconds = step.timeout_seconds;
    raw.prepare = step.prepare ? call<&Step::prepare> : nullptr;
    raw.run = step.run ? call<&Step::run> : nullptr;
    raw.plugin_data = &step;
    return raw;
  }

  Plugin plugin_;
  List<crs_type_t> types_;
  List<crs_step_t> steps_;
  std::deque<List<crs_input_t>> inputs_;
  std::deque<std::vector<const char*>> strings_;
  crs_plugin_t raw_{};
};

}  // namespace detail
}  // namespace crs

/// Defines crs_entry from a crs::Plugin. The descriptor is never destroyed, because a plugin's
/// threads may outlive static destructors.
#define CRS_PLUGIN(...)                                                                        \
  extern "C" const crs_plugin_t* crs_entry(void) {                                             \
    static const auto* const crs_self = new crs::detail::Descriptor(crs::Plugin(__VA_ARGS__)); \
    return crs_self->get();                                                                    \
  }
