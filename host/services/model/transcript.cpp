#include "services/model/transcript.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <crs/toolkit/text.hpp>
#include <cstring>

namespace crs::host::model {
namespace {

json::object members_of(const json::value& request, std::initializer_list<const char*> names) {
  json::object members;
  for (const char* name : names)
    if (const json::value& value = member(request, name); !value.is_null()) members[name] = value;
  return members;
}

/// What may change from one call of a conversation to the next.
json::object settings_of(const json::value& request) {
  return members_of(request, {"max_tokens", "thinking", "require_call"});
}

/// A line that a killed run left unfinished is passed over.
json::array read_lines(const fs::path& path) {
  json::array lines;
  if (!fs::exists(path)) return lines;
  const std::string text = read_file(path);
  json::parse_options options;
  options.max_depth = 160;
  for (const std::string_view line : lines_of(text)) {
    boost::system::error_code error;
    json::value parsed = json::parse(line, error, {}, options);
    if (!error && member(parsed, "reply").is_object()) lines.push_back(std::move(parsed));
  }
  return lines;
}

/// One write, so that lines from several threads do not mix.
void append_line(const fs::path& path, const std::string& line) {
  fs::create_directories(path.parent_path());
  const int file = open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  char last = '\n';
  const bool is_torn = pread(file, &last, 1, lseek(file, 0, SEEK_END) - 1) == 1 && last != '\n';
  const std::string bytes = (is_torn ? "\n" : "") + line + "\n";
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  const int cause = errno;
  close(file);
  if (!is_whole)
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(cause)));
}

}  // namespace

Transcript::Transcript(const fs::path& folder, const std::string& model, const json::value& request)
    : request_(request), opening_(members_of(request, {"scope", "system", "tools"})) {
  opening_["model"] = model;
  std::string key = compact_json(opening_);
  for (const json::value& message : array_at(request, "messages"))
    keys_.push_back(key = sha256(key + compact_json(message)));
  path_ = folder / (keys_.front().substr(0, 24) + ".jsonl");
  lines_ = read_lines(path_);
}

const json::value* Transcript::line_with(const char* name, const std::string& key) const {
  for (const json::value& line : lines_)
    if (text_at(line, name) == key) return &line;
  return nullptr;
}

std::optional<json::object> Transcript::recall() const {
  for (const json::value& line : lines_) {
    if (text_at(line, "key") != keys_.back()) continue;
    if (object_at(line, "settings") != settings_of(request_)) continue;
    json::object reply = object_at(line, "reply");
    reply["replayed"] = true;
    if (const json::value* next = line_with("after", keys_.back()))
      if (const json::array& added = array_at(*next, "messages"); added.size() == 1)
        reply["followed_by"] = added.front();
    return reply;
  }
  return std::nullopt;
}

void Transcript::record(const json::object& reply) const {
  const json::array& messages = array_at(request_, "messages");
  json::object line = {{"key", keys_.back()}, {"settings", settings_of(request_)}};
  size_t known = messages.size() - 1;
  const json::value* earlier = nullptr;
  while (known > 0 && !(earlier = line_with("key", keys_[known - 1]))) --known;
  if (earlier) {
    line["after"] = keys_[known - 1];
    if (messages[known] == member(member(*earlier, "reply"), "message")) ++known;
  } else {
    line["opening"] = opening_;
  }
  line["messages"] = json::array(messages.begin() + known, messages.end());
  line["reply"] = reply;
  append_line(path_, compact_json(line));
}

}  // namespace crs::host::model
