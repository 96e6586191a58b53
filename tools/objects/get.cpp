#include "base/base64.h"
#include "base/text.h"
#include "formats/text/json.h"
#include "http/object_headers.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"
#include "tools/objects/object_command.h"

namespace dendro {
namespace {

constexpr int multiple_choices = 300;

std::string header_of(const Reply& reply, std::string_view name) {
  return std::string(reply.headers.find(name).value_or(""));
}

Json sibling_json(const Reply& reply) {
  std::string vtag = header_of(reply, "ETag");
  std::erase(vtag, '"');
  Json sibling{{"vtag", vtag},
               {"content_type", header_of(reply, "Content-Type")},
               {"modified", header_of(reply, "Last-Modified")},
               {"deleted", reply.headers.find("X-Riak-Deleted").has_value()},
               {"meta", Json::object()}};
  constexpr std::string_view index_prefix = "X-Riak-Index-";
  for (std::size_t index = 0; index < reply.headers.size(); ++index) {
    const auto [name, value] = reply.headers[index];
    if (starts_ignoring_case(name, meta_prefix)) sibling["meta"][std::string(name.substr(meta_prefix.size()))] = value;
    if (starts_ignoring_case(name, index_prefix))
      sibling["indexes"][std::string(name.substr(index_prefix.size()))] = value;
  }
  if (is_utf8(reply.body)) {
    sibling["value"] = reply.body;
  } else {
    sibling["value_base64"] = encode_base64(reply.body);
  }
  return sibling;
}

class Get final : public ObjectCommand {
 public:
  Get() : ObjectCommand({"r", "pr"}) {}

 private:
  Options object_options() override { return {{"--vtag", &vtag_, "Pick one of several concurrent values", "VTAG"}}; }

  Result<Exit> run_on(Client& client, ClientRequest request) override {
    TRY_ASSIGN(const Reply reply, send(client, request, vtag_));
    if (!reply.succeeded() && reply.status != multiple_choices) return failure_of(reply);
    if (json()) return print_json(client, request, reply);
    if (reply.status == multiple_choices) {
      std::string list;
      for (const std::string& vtag : vtags_in(reply)) list += " " + printable(vtag);
      return error(Errc::conflict,
                   "the key has several concurrent values; --json shows all, and --vtag picks one of:{}", list);
    }
    TRY(print(reply.body));
    if (output_is_terminal() && !reply.body.ends_with('\n')) TRY(print("\n"));
    return Exit::done;
  }

  Result<Exit> print_json(Client& client, const ClientRequest& request, const Reply& reply) const {
    Json siblings = Json::array();
    if (reply.succeeded()) siblings.push_back(sibling_json(reply));
    for (const std::string& vtag : reply.succeeded() ? std::vector<std::string>() : vtags_in(reply)) {
      TRY_ASSIGN(const Reply sibling, send(client, request, vtag));
      if (sibling.status == 404) return error(Errc::conflict, "the key was written while it was being read; try again");
      if (!sibling.succeeded()) return failure_of(sibling);
      siblings.push_back(sibling_json(sibling));
    }
    TRY(print(json_line({{"context", header_of(reply, "X-Riak-Vclock")}, {"siblings", siblings}})));
    return Exit::done;
  }

  std::string vtag_;
};

}  // namespace

std::unique_ptr<Command> get_command() { return std::make_unique<Get>(); }

}  // namespace dendro
