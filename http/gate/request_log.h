#pragma once

#include <string_view>

#include "base/runtime.h"

namespace dendro {

struct Context;
struct Route;

struct RequestLogOptions {
  Duration slow = std::chrono::seconds(1);  // Zero for no log of slow requests.
  bool all = false;
};

// Logs the requests of one loop that were slow, denied or failed, or all of them. It leaves out keys, headers and most
// parameters, as any of those may be a secret.
class RequestLog {
 public:
  struct Entry {
    std::string_view id;
    const Route* route = nullptr;
    Duration took{};
    std::string_view failure;
    bool cut_off = false;
  };

  explicit RequestLog(RequestLogOptions options) : options_(options) {}

  // Call it once the request has been answered.
  void note(const Context& context, const Entry& entry);

 private:
  // Null if all went well.
  const char* trouble_with(int status, const Entry& entry) const;
  // Keeps a flood of bad requests from flooding the log.
  bool has_room(Duration now);

  RequestLogOptions options_;
  Duration second_began_{};
  std::size_t lines_this_second_ = 0;
  std::int64_t left_out_ = 0;
};

}  // namespace dendro
