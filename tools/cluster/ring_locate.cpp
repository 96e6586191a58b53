#include "formats/admin/ring_json.h"
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

class Locate final : public ClientCommand {
  Options own_options() override {
    return {{"BUCKET", &bucket_, "The bucket", "", true},
            {"KEY", &key_, "The key, which need not exist", "", true},
            type_option(type_)};
  }

  Result<Exit> run_with(Client& client) override {
    if (const auto key = Key::make(type_, bucket_, key_); !key) return wrong_usage(key.error().message);
    const std::string target =
        fmt::format("/ring/locate/{}/{}?type={}", url_encode(bucket_), url_encode(key_), url_encode(type_));
    TRY_ASSIGN(const std::string reply, client.fetch({.target = target}));
    TRY_ASSIGN(const Location location, parse_location(reply));
    Table table({"ADDRESS", "ZONE", "UP"});
    for (const NodeStatus& node : location.replicas) {
      table.add({node.member.address, node.member.zone, node.report ? "yes" : "no"});
    }
    TRY(print(json() ? reply
                     : fmt::format("Position {}, partition {}\n{}", location.position.hex(), location.partition,
                                   table.text())));
    return Exit::done;
  }

  std::string bucket_;
  std::string key_;
  std::string type_{default_type};
};

}  // namespace

std::unique_ptr<Command> ring_locate_command() { return std::make_unique<Locate>(); }

}  // namespace dendro
