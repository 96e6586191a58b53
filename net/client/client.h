#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "net/message/headers.h"
#include "net/runtime/endpoint.h"
#include "net/security/tls.h"

namespace dendro {

struct ClientRequest {
  std::string method = "GET";
  std::string target;  // The path and query, encoded.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string_view body;
  // Whether it may be sent again after an attempt that may have taken effect.
  bool repeatable = true;
};

struct Reply {
  int status = 0;
  Headers headers;
  std::string body;
  std::size_t request_bytes = 0;  // Of the body that it answers.

  bool succeeded() const { return status >= 200 && status < 300; }
  // True for the error page of a proxy, which has answered in the node's place.
  bool is_from_proxy() const;
  // What the server said, for a reply that the caller has no use for.
  Error failure() const;
};

struct ClientOptions {
  std::chrono::milliseconds connect_timeout{3'000};
  std::chrono::milliseconds stall_timeout{120'000};  // For any progress in sending or receiving.
  // Once every node has failed, how long to go on trying them, with pauses that grow.
  std::chrono::milliseconds retry_for{0};
  std::size_t first_node = 0;  // Modulo their number, so that several clients can spread their load.
  std::string token;
  std::string ca_file;  // The authorities to trust, if not the system's.
};

class ClientConnection;

// A blocking HTTP client for one thread. It keeps its connection, and stays with a node until that cannot be reached,
// breaks off, or answers 503 or 429, or its proxy 502 or 504. Then it tries the next, and fails only when all have
// failed. Other statuses are replies.
class Client {
 public:
  using Sink = std::function<Status(std::string_view piece)>;

  // Each URL is http://HOST[:PORT], https://HOST[:PORT] or HOST:PORT. The last takes the scheme of the URL before it;
  // else it is https if a token would leave this machine. A path may follow, which is put before every target.
  // Connects at the first request.
  static Result<Client> make(const std::vector<std::string>& urls, ClientOptions options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // With a sink, the body of a 2xx reply goes there as it arrives, and nothing is tried again after its first piece.
  // A reply that is cut off is an error, as is the sink's own.
  Result<Reply> send(const ClientRequest& request, const Sink& sink = {});
  // The body of a 2xx reply. Any other is an error.
  Result<std::string> fetch(const ClientRequest& request);

 private:
  struct Target {
    Endpoint endpoint;
    std::string prefix;
    std::optional<TlsClient> tls;
  };
  Client(std::vector<Target> nodes, ClientOptions options);

  std::vector<Target> nodes_;
  ClientOptions options_;
  std::size_t current_;
  std::unique_ptr<ClientConnection> connection_;
};

}  // namespace dendro
