// `record get`, `record set`, `record delete`, `record find` and `record history`. They print JSON.
#include "formats/text/json_tree.h"
#include "formats/text/json_writer.h"
#include "formats/url.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/terminal.h"
#include "tools/tables/table_command.h"

namespace dendro {
namespace {

void add_given(Query& query, std::string_view name, const std::optional<std::string>& value) {
  if (value) query.add(name, *value);
}

// When and by whom a change is made.
struct Stamp {
  std::optional<std::string> time;
  std::optional<std::string> source;

  Options with(Options options) {
    options.push_back({"--time", &time, "When this was true; a field that has changed since keeps its value", "TIME"});
    options.push_back({"--source", &source, "Who says so", "NAME"});
    return options;
  }
  Query query() const {
    Query query;
    add_given(query, "time", time);
    add_given(query, "source", source);
    return query;
  }
};

class RecordCommand : public TableCommand {
 protected:
  virtual Options record_options() = 0;

  std::string target(Query query, std::string_view rest = {}) const {
    add_given(query, "by", by_);
    return path(fmt::format("/records/{}{}{}", url_encode(id_), rest, query.encoded()));
  }

 private:
  Options table_options() final {
    Options options = record_options();
    options.insert(options.begin(), {"ID", &id_, "The record's id, or with --by an alias", "", true});
    options.push_back({"--by", &by_, "The alias field that ID is a value of", "FIELD"});
    return options;
  }

  std::string id_;
  std::optional<std::string> by_;
};

class GetRecord final : public RecordCommand {
  Options record_options() override {
    return {{"--as-of", &as_of_, "Show it as it stood then", "TIME"},
            {"--expand", &expanded_, "Show the record that this field refers to; may be repeated", "FIELD"},
            {"--stamps", &stamps_, "Show each field's time and source"}};
  }

  Result<Exit> run_with(Client& client) override {
    Query query;
    add_given(query, "as_of", as_of_);
    for (const std::string& field : expanded_) query.add("expand", field);
    if (stamps_) query.add("stamps", "true");
    TRY_ASSIGN(const std::string reply, client.fetch({.target = target(query)}));
    return print_reply(reply);
  }

  std::optional<std::string> as_of_;
  std::vector<std::string> expanded_;
  bool stamps_ = false;
};

class SetRecord final : public RecordCommand {
  Options record_options() override {
    return stamp_.with({{"FIELDS", &fields_, "A JSON object, a file that holds one, or - for standard input", "", true},
                        {"--replace", &replace_, "Unset the fields that are not given"}});
  }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string body, json_argument(fields_));
    Query query = stamp_.query();
    if (!replace_) query.add("upsert", "true");
    TRY_ASSIGN(const std::string reply,
               client.fetch({replace_ ? "PUT" : "PATCH", target(query), json_headers(), body, false}));
    return print_reply(reply);
  }

  std::string fields_;
  bool replace_ = false;
  Stamp stamp_;
};

class DeleteRecord final : public RecordCommand {
  Options record_options() override { return stamp_.with({}); }

  Result<Exit> run_with(Client& client) override {
    TRY(client.fetch({"DELETE", target(stamp_.query())}));
    return print_reply(json() ? "{\"deleted\":1}\n" : "");
  }

  Stamp stamp_;
};

// Prints the members of one array of a reply, a line each, and returns the reply.
Result<const JsonNode*> print_lines(JsonParser& parser, const std::string& reply, std::string_view array) {
  auto json = parser.parse(reply);
  if (!json) return error(Errc::corrupt, "the reply is not JSON");
  const JsonNode* const elements = (*json)->find(array);
  std::string lines = elements == nullptr ? reply : "";
  for (auto next = (*json)->begin(); elements != nullptr && next != (*json)->end(); ++next) {
    if ((*next).key == "index" || (*next).key == "beyond_history")
      remark(printable(fmt::format("{}: {}", (*next).key, (*next).dump())));
  }
  if (elements != nullptr) {
    for (const JsonNode& element : *elements) lines += element.dump() + '\n';
  }
  TRY(print(lines));
  return json;
}

class RecordHistory final : public RecordCommand {
  Options record_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    JsonParser parser;
    for (Query query;;) {
      TRY_ASSIGN(const std::string reply, client.fetch({.target = target(query, "/history")}));
      TRY_ASSIGN(const JsonNode* const page, print_lines(parser, reply, "versions"));
      if (page->find("before") == nullptr) return Exit::done;
      query = {};
      query.add("before", page->find("before")->text);
    }
  }
};

class FindRecords final : public TableCommand {
  Options table_options() override {
    return operation_.added_to(
        stamp_.with({{"QUERY", &query_, "A JSON object, a file that holds one, or - for standard input"},
                     {"--set", &set_, "Give the records that match these fields, as a JSON object", "FIELDS"},
                     {"--delete", &delete_, "Delete the records that match"}}));
  }

  Result<Exit> run_with(Client& /*client*/) override {
    if (set_ && delete_) return wrong_usage("give --set or --delete, not both");
    if (!set_ && !delete_ && operation_.any_given())
      return wrong_usage("--dry-run, --yes and --purge go with --set or --delete");
    TRY_ASSIGN(Client client, make_patient_client());
    TRY_ASSIGN(const std::string text, json_argument(query_));
    JsonParser parser;
    const auto query = parser.parse(text);
    if (!query || !(*query)->is(JsonNode::Type::object))
      return wrong_usage(R"(the query must be a JSON object, such as {"match": {"city": "Oslo"}})");
    if ((set_ || delete_) && (*query)->find("match") == nullptr)
      return wrong_usage(R"(--set and --delete need a query with a match; {"match": {}} is every record)");
    const bool limited = (*query)->find("limit") != nullptr;
    const std::string first = (*query)->dump();
    // The parser is used again for each page, so the members are kept as text.
    std::vector<std::pair<std::string, std::string>> members;
    for (const JsonNode& member : **query) members.emplace_back(member.key, member.dump());
    const auto query_with = [&](std::string_view name, std::string_view value) {
      return json_object([&](JsonWriter& body) {
        for (const auto& [key, held] : members) body.key(key).raw(held);
        body.key(name).raw(value);
      });
    };
    if (set_ || delete_) {
      TRY_ASSIGN(const std::string fields, json_argument(set_.value_or("{}")));
      const std::string body = delete_ ? first : query_with("set", fields);
      const std::string action = delete_ ? "delete" : "update";
      const ClientRequest request{"POST", path('/' + action) + stamp_.query().encoded(), json_headers(), body, false};
      TRY_ASSIGN(
          const OperationAnswer answer,
          operation_.run(client, action, delete_ ? "records would be deleted" : "records would be changed", request));
      return answer.show(json(), answer.json());
    }
    for (std::string body = first;;) {
      TRY_ASSIGN(const std::string reply, client.fetch({"POST", path("/query"), json_headers(), body}));
      TRY_ASSIGN(const JsonNode* const page, print_lines(parser, reply, "records"));
      if (limited || page->find("continuation") == nullptr) return Exit::done;
      body = query_with("continuation", page->find("continuation")->dump());
    }
  }

  std::string query_ = "{}";
  std::optional<std::string> set_;
  bool delete_ = false;
  OperationFlags operation_;
  Stamp stamp_;
};

}  // namespace

std::unique_ptr<Command> record_delete_command() { return std::make_unique<DeleteRecord>(); }
std::unique_ptr<Command> record_find_command() { return std::make_unique<FindRecords>(); }
std::unique_ptr<Command> record_get_command() { return std::make_unique<GetRecord>(); }
std::unique_ptr<Command> record_history_command() { return std::make_unique<RecordHistory>(); }
std::unique_ptr<Command> record_set_command() { return std::make_unique<SetRecord>(); }

}  // namespace dendro
