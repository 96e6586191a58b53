// Links between nodes. After the handshake (peer_handshake.h), each side sends frames: a 32-bit big-endian length, then
// that many bytes. Who connected sends requests, and the other replies once to each. An empty frame in the place
// of a reply says that the node is about to stop.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "base/hash.h"
#include "base/task.h"
#include "net/runtime/socket.h"
#include "net/security/credentials.h"

namespace dendro {

// One loop's links.
class PeerLinks final : public Network {
 public:
  PeerLinks(EventLoop& loop, Workers& workers, const Credentials& credentials)
      : loop_(loop), workers_(workers), credentials_(credentials) {}
  // Call it before the loop runs.
  void deliver_to(FrameReceiver& receiver) { receiver_ = &receiver; }

  bool send(const std::string& address, std::string_view header, std::string_view body) override;
  void reply(LinkId link, std::string_view header, std::string_view body) override;

  // Takes over a socket whose handshake has succeeded, and returns when the link has ended.
  Task<> serve(Socket& socket);
  // Asks the other nodes to send no more, and to close their links once they have all their replies. So none of them
  // is left with a write whose outcome is unknown.
  void say_goodbye();
  bool has_incoming() const { return !incoming_.empty(); }

 private:
  struct Outgoing {
    Socket* socket = nullptr;  // Set while the link is open.
    std::string backlog;       // The frames that wait for that.
    bool running = false;
    bool parting = false;  // The other node has said goodbye.
    std::size_t unanswered = 0;
    Duration retry_at{};
    std::string complaint;  // The last that was logged.
  };

  Task<> run(std::string address);
  Task<Result<std::unique_ptr<Socket>>> open(const std::string& address);
  // Delivers replies if `outgoing` is given, and else the requests of `link`. Returns why the link ended.
  Task<std::string> receive(Socket& socket, LinkId link, Outgoing* outgoing);

  EventLoop& loop_;
  Workers& workers_;
  const Credentials& credentials_;
  FrameReceiver* receiver_ = nullptr;
  std::unordered_map<std::string, Outgoing, StringHash> outgoing_;
  std::unordered_map<LinkId, Socket*> incoming_;
  std::uint64_t links_accepted_ = 0;
  bool leaving_ = false;
  Scope scope_;
};

}  // namespace dendro
