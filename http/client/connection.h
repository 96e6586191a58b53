#pragma once

#include "http/client/client.h"
#include "http/message/parser.h"
#include "http/runtime/address.h"

namespace dendro {

// One blocking connection to one node. After a failure it is of no more use.
class ClientConnection {
 public:
  static Result<std::unique_ptr<ClientConnection>> open(const Endpoint& node, const ClientOptions& options);
  ClientConnection(Descriptor socket, std::string host, std::chrono::milliseconds stall_timeout)
      : socket_(std::move(socket)), host_(std::move(host)), stall_timeout_(stall_timeout) {}

  // False if the server has closed it, or said that it would.
  bool reusable() const;
  Result<Reply> exchange(const ClientRequest& request, const Client::Sink& sink);

 private:
  Status send(const ClientRequest& request);
  // Feeds the parser once, reading first if it must.
  Status advance(std::string& body);
  Error stalled() const;

  Descriptor socket_;
  std::string host_;
  std::chrono::milliseconds stall_timeout_;
  MessageParser parser_{MessageParser::Kind::response};
  std::vector<char> buffer_;
  std::string_view unparsed_;  // In buffer_.
};

}  // namespace dendro
