#pragma once

#include <string>
#include <string_view>

#include "http/server/exchange.h"

namespace dendro {

// A response that is made piece by piece. It begins only when there is too much to send whole, so that a request that
// fails early still gets its status.
class LateResponse {
 public:
  LateResponse(Exchange& exchange, int status, std::string_view content_type)
      : exchange_(exchange), status_(status), content_type_(content_type) {}

  // Both are done with the text when they end.
  Task<Status> put(std::string_view text);
  Task<Status> finish(std::string_view text);

 private:
  Exchange& exchange_;
  int status_;
  std::string_view content_type_;
  std::string held_;
};

}  // namespace dendro
