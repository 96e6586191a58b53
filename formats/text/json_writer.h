#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace dendro {

// A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text, bool ascii_only = false);

// Appends JSON to a string, in the order of the calls, and puts in the commas. It never looks back at the string, so a
// stream may send and clear that between calls.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& open_object() { return open('{'); }
  JsonWriter& close_object() { return close('}'); }
  JsonWriter& open_array() { return open('['); }
  JsonWriter& close_array() { return close(']'); }
  // Begins a member. Its value is what is written next.
  JsonWriter& key(std::string_view name);
  // The same, for a name that is JSON already.
  JsonWriter& raw_key(std::string_view json) { return raw(json).end_with(':'); }

  JsonWriter& value(std::string_view text);
  JsonWriter& value(std::nullptr_t) { return raw("null"); }
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  // Requires a finite one.
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return raw(number ? "true" : "false");
    } else {
      std::array<char, 20> digits{};
      return raw({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
    }
  }
  // Null for no text.
  JsonWriter& text_or_null(std::string_view text) { return text.empty() ? value(nullptr) : value(text); }
  template <class Values>
  JsonWriter& array_of(const Values& values) {
    open_array();
    for (const auto& each : values) value(each);
    return close_array();
  }
  // One value that is JSON already.
  JsonWriter& raw(std::string_view json) {
    begin_value();
    out_ += json;
    return *this;
  }

  template <class T>
  JsonWriter& member(std::string_view name, const T& its_value) {
    return key(name).value(its_value);
  }

  // Ends a whole value, as the last line of a reply or one of JSON Lines.
  void end_line() { end_with('\n'); }
  // The same, with nothing between it and the next.
  void restart() { needs_comma_ = false; }

 private:
  void begin_value() {
    if (std::exchange(needs_comma_, true)) out_ += ',';
  }
  JsonWriter& open(char bracket) {
    begin_value();
    return end_with(bracket);
  }
  JsonWriter& end_with(char mark) {
    out_ += mark;
    needs_comma_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
    return *this;
  }

  std::string& out_;
  bool needs_comma_ = false;
};

// An object with the members that `write` gives to a JsonWriter.
template <class Write>
std::string json_object(Write write) {
  std::string out;
  JsonWriter json(out);
  write(json.open_object());
  json.close_object();
  return out;
}

}  // namespace dendro
