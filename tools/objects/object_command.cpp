#include "tools/objects/object_command.h"

#include "formats/quorums.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "ring/key.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {

ObjectCommand::ObjectCommand(std::initializer_list<std::string_view> quorums) {
  for (const std::string_view name : quorums) quorums_.emplace_back(name, std::nullopt);
}

Options ObjectCommand::own_options() {
  Options all{{"BUCKET", &bucket_, "The bucket", "", true}, {"KEY", &key_, "The key", "", true}};
  for (Option& option : object_options()) all.push_back(std::move(option));
  all.push_back(type_option(type_));
  for (auto& [name, value] : quorums_) {
    all.push_back(
        {fmt::format("--{}", name), &value, "How many replicas must answer: a count, one, quorum or all", "N"});
  }
  all.push_back({"--sloppy-quorum", &sloppy_, "Let other nodes stand in for replicas that are down"});
  return all;
}

Option ObjectCommand::context_option() {
  return {"--context", &context_, "Replace only the values that this context, from `get --json`, has seen", "CONTEXT"};
}

Result<Exit> ObjectCommand::run_with(Client& client) {
  if (const auto key = Key::make(type_, bucket_, key_); !key) return wrong_usage(key.error().message);
  for (const auto& [name, value] : quorums_) {
    if (!value) continue;
    if (const auto valid = parse_quorum(fmt::format("--{}", name), *value); !valid) {
      return wrong_usage(valid.error().message);
    }
    query_.add(name, *value);
  }
  if (sloppy_) query_.add("sloppy_quorum", "true");
  ClientRequest request{
      .target = fmt::format("/types/{}/buckets/{}/keys/{}", url_encode(type_), url_encode(bucket_), url_encode(key_))};
  if (!context_.empty()) request.headers.emplace_back("X-Riak-Vclock", context_);
  return run_on(client, std::move(request));
}

Result<Reply> ObjectCommand::send(Client& client, ClientRequest request, std::string_view vtag) const {
  Query query = query_;
  if (!vtag.empty()) query.add("vtag", vtag);
  request.target += query.encoded();
  return client.send(request);
}

Error ObjectCommand::failure_of(const Reply& reply) const {
  const Error failure = reply.failure();
  return error(failure.code, "{}/{}: {}", printable(bucket_), printable(key_), failure.message);
}

Result<Exit> ObjectCommand::confirm(const char* field) const {
  if (json()) TRY(print(json_line({{"bucket", bucket_}, {"key", key_}, {field, true}})));
  return Exit::done;
}

}  // namespace dendro
