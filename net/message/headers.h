#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// The headers of a received message, in their order. Views last until the next add() or clear().
class Headers {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
  };

  void add(std::string_view name, std::string_view value);
  void clear();
  std::size_t size() const { return places_.size(); }
  Field operator[](std::size_t index) const;
  // The first with this name, in any case.
  std::optional<std::string_view> find(std::string_view name) const;

 private:
  struct Place {
    std::uint32_t offset, name_size, value_size;
  };
  std::string text_;
  std::vector<Place> places_;
};

// What precedes a body.
struct MessageHead {
  std::string method;  // Of a request,
  std::string target;  // and its path and query, still encoded.
  int status = 0;      // Of a response.
  bool http_1_1 = true;
  bool keep_alive = false;
  std::optional<std::uint64_t> content_length;
  Headers headers;
};

// Appends "name: value" and a line end. Control characters become spaces, so no value can add a header of its own.
void append_header(std::string& out, std::string_view name, std::string_view value);

// "text/csv" of "text/csv; charset=utf-8". Compare it ignoring case.
std::string_view media_type(std::string_view content_type);

// The index of the offered media type that an Accept header likes best; of equals, the first. Empty if it takes none.
std::optional<std::size_t> negotiate(std::optional<std::string_view> accept, std::span<const std::string_view> offers);

// "Sat, 02 Jan 2027 02:44:45 GMT", from nanoseconds since 1970. The view lasts until this thread's next call.
std::string_view http_date(std::int64_t time);

}  // namespace dendro
