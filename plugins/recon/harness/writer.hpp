// Writes calls: finds a value for each parameter, and takes care of what comes back.
#pragma once

#include <optional>

#include "harness/catalog.hpp"
#include "harness/draft.hpp"

namespace crs::recon {

/// A call cannot be written without guessing at its contract.
struct Unsupported {
  std::string reason;
};

/// An object that the harness has.
struct Held {
  ApiType type;
  std::string variable;
  bool is_pointer = false;
  bool is_const = false;
  /// It has been run to its end, and is in no state for further steps, only for questions.
  bool is_spent = false;
  std::vector<std::string> rival_prefixes;  ///< As from the catalog.

  std::string pointer() const { return is_pointer ? variable : "&" + variable; }
  std::string value() const { return is_pointer ? "*" + variable : variable; }
  std::string member() const { return variable + (is_pointer ? "->" : "."); }
};

/// How much a draft dares. Each step down gives up something that can be a misuse.
enum class Caution {
  none,
  /// The input ends in a NUL even where a length is given, and every option is at its default.
  plain_input,
  /// And nothing is set up beyond creating the object.
  bare,
  /// And what the entry point hands out is not freed, as it may only be lent.
  borrowing
};

/// Copy one to try something, and assign it back if that worked.
class Writer {
 public:
  Writer(const Catalog& catalog, const Habits& habits, const Callable& entry, bool is_cxx,
         Caution caution);

  /// Writes the call and what it needs, and opens a block for its success where that can be told.
  /// Returns the objects that it made or filled, the main one first. In a `loop`, failure ends it.
  std::vector<Held> call(const Callable& function, const std::optional<Held>& subject,
                         bool loop = false);
  /// Calls a function that takes the input before the entry point does.
  void call_earlier_stage(const Callable& function, const Held& subject);

  /// Creates or initialises an object, and defers its destruction.
  Held create(const ApiType& type, const Callable& user);
  /// The C expression that says `call` succeeded; empty when that is not known.
  std::string success_test(const Callable& function, const std::string& call) const;

  void defer_release(const Held& held, const Callable& maker);
  /// The call as an expression, for one that leaves nothing to deal with.
  std::string plain_call(const Callable& function, const Held& subject);

  // iteration.cpp
  /// Opens a loop over the indexes or keys that a function takes, if it takes any.
  void open_each(const Callable& function, const Held& subject);
  /// Calls a function that fills a buffer until it gives no more, a few times at most.
  void read_repeatedly(const Callable& function, const Held& subject);
  /// Calls the entry point, which encodes its input, and prints what comes out.
  void show_output();

  // spelling.cpp
  std::string variable(const std::string& hint);
  void add_helper(const std::string& name, const std::string& definition);

  // fields.cpp
  /// A zeroed struct, for a type that no function initialises.
  Held create_plain(const ApiType& type);
  /// Stores the input, and room for output, in the entry point's struct.
  void fill_fields(const Held& held);
  /// Opens a block after setjmp, if the library jumps to a buffer that its caller can reach.
  void catch_jump(const std::optional<Held>& handle);

  Draft draft;
  /// A parsed object that a later stage may read beside its own.
  std::optional<Held> earlier;
  /// Optional calls must not change the layout of the input, so they get no bytes of it.
  bool may_choose = true;

 private:
  /// What a call's arguments leave to be dealt with after it.
  struct Aftermath {
    std::vector<Held> filled;
    std::vector<Held> pointers;
    std::string capacity;
    std::string output;
    std::string length;  ///< The variable that the call stores a size in.
  };

  // writer.cpp
  std::string expression(const Callable& function, const std::optional<Held>& subject,
                         Aftermath& after);
  std::optional<Held> keep_result(const Callable& function, const std::string& call,
                                  const Aftermath& after, bool loop);
  void test_success(const Callable& function, const std::string& call, bool loop);
  Held create_with(const Callable& creator, const ApiType& type);
  Held zeroed(const ApiType& type, const std::string& hint);
  /// A struct for the caller to provide, as its init function and earlier stages leave it.
  Held prepared(const Callable& function, const Parameter& parameter);
  std::string object_argument(const Callable& function, const Parameter& parameter,
                              Aftermath& after);

  // arguments.cpp
  std::string argument(const Callable& function, const Parameter& parameter, Aftermath& after);
  std::string input_argument(const Parameter& parameter);
  /// A zeroed block that is freed with the scope. Returns the expression for its address.
  std::string allocate(const std::string& element, const std::string& count,
                       const std::string& hint);
  std::string bytes_argument(const Parameter& parameter);
  std::string room_argument(const ApiType& type);
  std::string file_argument(const Parameter& parameter);
  std::string size_argument(const Parameter& parameter, const std::string& size);
  std::string output_argument(const Callable& function, const Parameter& parameter,
                              Aftermath& after);
  std::string number_argument(const Parameter& parameter);
  /// An expression that is one of the values, as the input chooses.
  std::string one_of(const std::vector<std::string>& values);
  std::string enum_argument(const Parameter& parameter);
  std::string result_argument(const Parameter& parameter, Aftermath& after);
  /// The expression for the input's next unused byte.
  std::string next_choice() { return "data[" + std::to_string(draft.choice_bytes++) + "]"; }
  bool chooses() const { return may_choose && caution_ == Caution::none; }

  // fields.cpp
  void open_jump(const std::string& buffer);
  std::string jump_argument(const ApiType& type);
  bool catch_jump_in(const Held& held);

  /// Fills the callbacks and flags in a struct of settings.
  void fill_settings(const Held& held);

  // callbacks.cpp
  std::string callback(const ApiType& type, const std::string& hint);
  std::string reader(const ApiType& type);
  /// One that goes with the reader, such as a seek or a test for the end.
  std::string source_callback(const ApiType& type, const std::string& hint);
  std::string source_success(const ApiType& result);
  std::string parameter_list(const std::vector<ApiType>& types,
                             const std::vector<std::string>& names) const;
  std::string callback_result(const ApiType& result);

  // spelling.cpp
  std::string variable_for(const ApiType& type);
  std::string type_text(CXType type) const;
  std::string pointee_text(const ApiType& type) const;
  std::string cast(const ApiType& type, const std::string& value) const;
  std::string null() const { return draft.is_cxx ? "nullptr" : "NULL"; }

  const Catalog* catalog_;
  const Habits* habits_;
  const Callable* entry_;
  Caution caution_;
  std::set<std::string> variables_;
  std::string input_;        ///< The expression that the buffer was passed as.
  std::string stream_;       ///< The stream or file that the entry point read from.
  std::string index_, key_;  ///< Of the loop that open_each opened.
  int nesting_ = 0;
  int stages_ = 0;  ///< How many calls deep it is in the stages before the entry point.
};

/// "char *" and "text" give "char *text".
std::string declaration(const std::string& type, const std::string& name);
/// The names of an enum's values as code spells them, without its counters and sentinels.
std::vector<std::string> enumerators(const ApiType& type, bool is_cxx);
/// Defines write_input, which puts the input into a file and returns its path.
const char* write_input_helper();
/// Whether `function` reads on from the stream or file that `entry` began, as after a header.
bool reads_on(const Callable& function, const Callable& entry);
bool is_getter(const Callable& function);

}  // namespace crs::recon
