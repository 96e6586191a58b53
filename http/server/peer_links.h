// Links between nodes. After the handshake (peer_handshake.h), each side sends frames: a 32-bit big-endian length, then
// that many bytes. Who connected sends requests, and the other replies.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "base/hash.h"
#include "base/task.h"
#include "http/runtime/socket.h"
#include "http/security/credentials.h"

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

 private:
  struct Outgoing {
    Socket* socket = nullptr;  // Set while the link is open.
    std::string backlog;       // The frames that wait for that.
    bool running = false;
    Duration retry_at{};
    std::string complaint;  // The last that was logged.
  };

  Task<> run(std::string address);
  Task<Result<std::unique_ptr<Socket>>> open(const std::string& address);
  // Delivers requests if `link` is given, else replies. Returns why the link ended.
  Task<std::string> receive(Socket& socket, std::optional<LinkId> link);

  EventLoop& loop_;
  Workers& workers_;
  const Credentials& credentials_;
  FrameReceiver* receiver_ = nullptr;
  std::unordered_map<std::string, Outgoing, StringHash> outgoing_;
  std::unordered_map<LinkId, Socket*> incoming_;
  std::uint64_t links_accepted_ = 0;
  Scope scope_;
};

}  // namespace dendro
