#pragma once

#include "net/client/client.h"
#include "net/message/parser.h"
#include "net/runtime/address.h"

namespace dendro {

// One blocking connection to one node. After a failure it is of no more use.
class ClientConnection {
 public:
  static Result<std::unique_ptr<ClientConnection>> open(const Endpoint& node, const std::optional<TlsClient>& tls,
                                                        const ClientOptions& options);
  ClientConnection(Descriptor socket, std::string host, const ClientOptions& options)
      : socket_(std::move(socket)),
        host_(std::move(host)),
        token_(options.token),
        stall_timeout_(options.stall_timeout) {}

  // False if the server has closed it, or said that it would.
  bool reusable() const;
  Result<Reply> exchange(std::string_view prefix, const ClientRequest& request, const Client::Sink& sink);

 private:
  Status shake_hands(std::unique_ptr<TlsSession> session, std::chrono::milliseconds timeout);
  Status send(std::string_view prefix, const ClientRequest& request);
  // False if the server has answered or closed instead of taking it all.
  Result<bool> transmit(std::string_view bytes);
  // Adds what has arrived to unparsed_. False at the end of the input.
  Result<bool> receive();
  // Feeds the parser once, reading first if it must.
  Status advance(std::string& body);
  Error stalled() const;

  Descriptor socket_;
  std::string host_;
  std::string token_;
  std::chrono::milliseconds stall_timeout_;
  std::unique_ptr<TlsSession> tls_;
  std::string sealed_;  // What TLS has yet to send.
  MessageParser parser_{MessageParser::Kind::response};
  std::vector<char> buffer_;
  std::string input_;
  std::string_view unparsed_;  // The end of input_.
};

}  // namespace dendro
