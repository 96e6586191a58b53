// `token create`, `token list` and `token revoke`, and `role set`, `role list` and `role delete`.
#include <fmt/format.h>

#include <sstream>

#include "formats/admin/access_json.h"
#include "formats/url.h"
#include "ring/key.h"
#include "tools/cli/client_command.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

Result<GrantMatch> match_in_flag(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (const auto json = parse_json(text); json && json->is_object()) return read_grant_match(*json);
  if (equals == std::string::npos || text.find('{') < equals)
    return error(Errc::invalid, R"(--match must be such as customer=acme or {{"customer": "acme"}})");
  Json json;
  json[text.substr(0, equals)] = text.substr(equals + 1);
  return read_grant_match(json);
}

// The flags that say what a token or a role may do.
class GrantFlags {
 public:
  Options options() {
    return {
        {"--company", &companies_, "A company; * is all", "COMPANY"},
        {"--bucket", &buckets_, "A bucket; a last * stands for any ending", "BUCKET"},
        {"--type", &type_, "The type of those buckets; * is all", "TYPE"},
        {"--table", &tables_, "A table; a last * stands for any ending", "TABLE"},
        {"--group", &groups_, "Limits the rights on those tables to this group of fields", "GROUP"},
        {"--read-group", &read_groups_, "A further group of their fields, only to read", "GROUP"},
        {"--match", &matches_, "Limits them to the records that meet this: FIELD=TEXT, or JSON as in a query", "MATCH"},
        {"--cluster", &cluster_, "The cluster: read is for monitoring, and admin allows everything"},
        {"--rights", &rights_, "On all of the above: some of read, write and admin, with commas", "RIGHTS"}};
  }

  Result<std::vector<Grant>> grants() const {
    std::vector<std::string> names;
    std::istringstream items(rights_);
    for (std::string name; std::getline(items >> std::ws, name, ',');) names.push_back(name);
    TRY_ASSIGN(const std::uint8_t rights, rights_named(names));
    TRY_ASSIGN(const GrantMatch match, whole_match());
    std::vector<Grant> grants;
    if (cluster_) grants.push_back({Realm::cluster, "", "", rights, {}});
    for (const std::string& name : companies_) grants.push_back({Realm::company, "", name, rights, {}});
    for (const std::string& name : buckets_) grants.push_back({Realm::bucket, type_, name, rights, {}});
    for (const std::string& name : tables_) {
      grants.push_back({Realm::table, "", name, rights, groups_, match});
      if (!read_groups_.empty())
        grants.push_back({Realm::table, "", name, static_cast<std::uint8_t>(Right::read), read_groups_, match});
    }
    if (grants.empty() != (rights == 0)) {
      return error(Errc::invalid, "--rights goes together with --company, --bucket, --table or --cluster");
    }
    if (tables_.empty() && !(groups_.empty() && read_groups_.empty()))
      return error(Errc::invalid, "a group needs --table");
    if (tables_.empty() && !match.empty()) return error(Errc::invalid, "--match needs --table");
    if (groups_.empty() && !read_groups_.empty()) {
      return error(Errc::invalid, "--read-group needs --group, as --rights is else for every field");
    }
    if (buckets_.empty() && type_ != default_type)
      return error(Errc::invalid, "--type needs --bucket, which may be '*'");
    return grants;
  }

 private:
  // A record must meet all that are given.
  Result<GrantMatch> whole_match() const {
    GrantMatch match;
    for (const std::string& text : matches_) {
      TRY_ASSIGN(const GrantMatch part, match_in_flag(text));
      for (const auto& condition : part) {
        if (!match.insert(condition).second)
          return error(Errc::invalid, "--match names {} twice: give its values as a JSON array", condition.first);
      }
    }
    return match;
  }

  std::vector<std::string> companies_;
  std::vector<std::string> buckets_;
  std::string type_{default_type};
  std::vector<std::string> tables_;
  std::vector<std::string> groups_;
  std::vector<std::string> read_groups_;
  std::vector<std::string> matches_;
  bool cluster_ = false;
  std::string rights_;
};

ClientRequest with_json(std::string method, std::string target, std::string_view body) {
  return {std::move(method), std::move(target), {{"Content-Type", "application/json"}}, body};
}

std::string text_in(const Json& object, const char* name, std::string absent = "-") {
  if (!object.contains(name) || object[name].is_null()) return absent;
  return object[name].is_string() ? object[name].get<std::string>() : object[name].dump();
}

// Of a token or a role.
Result<std::string> rights_text(const Json& holder) {
  if (!holder.contains("grants")) return error(Errc::corrupt, "the reply is not that of a Dendro node of this version");
  TRY_ASSIGN(const auto grants, read_grants(holder["grants"]));
  std::vector<std::string> parts;
  parts.reserve(grants.size());
  for (const Grant& grant : grants) parts.push_back(grant_text(grant));
  for (const Json& role : holder.value("roles", Json::array())) parts.push_back("role " + role.get<std::string>());
  return fmt::format("{}", fmt::join(parts, "; "));
}

class CreateToken final : public ClientCommand {
  Options own_options() override {
    Options all = flags_.options();
    all.insert(all.end(),
               {{"--role", &roles_, "A role whose rights it has too", "ROLE"},
                {"--label", &label_, "What it is for", "TEXT"},
                {"--expires-in", &lifetime_, "How long it lasts, such as 90d (default: for ever)", "DURATION"},
                {"--rate", &rate_, "How many requests a second it may make on each node", "N"}});
    return all;
  }

  Result<Exit> run_with(Client& client) override {
    const auto grants = flags_.grants();
    if (!grants) return wrong_usage(grants.error().message);
    if (grants->empty() && roles_.empty()) {
      return wrong_usage("say what the token may do, such as --company acme --rights read,write, or give a --role");
    }
    Json wanted{{"grants", json_of(*grants)}, {"roles", roles_}, {"label", label_}};
    if (lifetime_) wanted["expires_in"] = *lifetime_;
    if (rate_) wanted["rate"] = *rate_;
    if (const auto valid = read_token_request(wanted, 0); !valid) return wrong_usage(valid.error().message);
    const std::string body = json_line(wanted);
    ClientRequest request = with_json("POST", "/tokens", body);
    request.repeatable = false;
    TRY_ASSIGN(const std::string reply, client.fetch(request));
    TRY_ASSIGN(const Json token, parse_json(reply));
    TRY_ASSIGN(const std::string rights, rights_text(token));
    TRY(print(json() ? reply : text_in(token, "token") + "\n"));
    if (!json())
      remark(fmt::format("Created the token {}, with {}. It is not shown again.", text_in(token, "id"),
                         printable(rights)));
    return Exit::done;
  }

  GrantFlags flags_;
  std::vector<std::string> roles_;
  std::string label_;
  std::optional<std::string> lifetime_;
  std::optional<std::uint32_t> rate_;
};

class SetRole final : public ClientCommand {
  Options own_options() override {
    Options all = flags_.options();
    all.push_back({"ROLE", &name_, "The role, whose earlier rights are replaced", "", true});
    return all;
  }

  Result<Exit> run_with(Client& client) override {
    const auto grants = flags_.grants();
    if (!grants) return wrong_usage(grants.error().message);
    if (grants->empty()) return wrong_usage("say what the role may do, such as --company acme --rights read");
    Json role{{"grants", json_of(*grants)}};
    TRY(client.fetch(with_json("PUT", "/roles/" + url_encode(name_), json_line(role))));
    TRY_ASSIGN(const std::string rights, rights_text(role));
    role["role"] = name_;
    TRY(print(json() ? json_line(role) : printable(fmt::format("The role {} has {}", name_, rights)) + "\n"));
    return Exit::done;
  }

  GrantFlags flags_;
  std::string name_;
};

class List final : public ClientCommand {
 public:
  List(std::string path, std::vector<std::string> columns) : path_(std::move(path)), columns_(std::move(columns)) {}

 private:
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = path_}));
    TRY_ASSIGN(const Json holders, parse_json(reply));
    std::vector<std::string> header = columns_;
    header.emplace_back("rights");
    Table table(header);
    for (const Json& holder : holders) {
      std::vector<std::string> row;
      for (const std::string& column : columns_) row.push_back(text_in(holder, column.c_str()));
      TRY_ASSIGN(row.emplace_back(), rights_text(holder));
      table.add(std::move(row));
    }
    TRY(print(json() ? reply : table.text()));
    return Exit::done;
  }

  std::string path_;
  std::vector<std::string> columns_;
};

class Remove final : public ClientCommand {
 public:
  struct Words {
    const char* path;
    const char* argument;
    const char* help;
    const char* done;
  };
  explicit Remove(Words words) : words_(words) {}

 private:
  Options own_options() override { return {{words_.argument, &name_, words_.help, "", true}}; }

  Result<Exit> run_with(Client& client) override {
    TRY(client.fetch({.method = "DELETE", .target = words_.path + url_encode(name_), .repeatable = false}));
    TRY(print(json() ? json_line({{words_.done, name_}}) : fmt::format("{} is {}\n", printable(name_), words_.done)));
    return Exit::done;
  }

  Words words_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Command> token_create_command() { return std::make_unique<CreateToken>(); }

std::unique_ptr<Command> token_list_command() {
  return std::make_unique<List>("/tokens", std::vector<std::string>{"id", "label", "created", "expires", "rate"});
}

std::unique_ptr<Command> token_revoke_command() {
  return std::make_unique<Remove>(
      Remove::Words{"/tokens/", "ID", "The token's id, as `token list` shows it", "revoked"});
}

std::unique_ptr<Command> role_set_command() { return std::make_unique<SetRole>(); }

std::unique_ptr<Command> role_list_command() {
  return std::make_unique<List>("/roles", std::vector<std::string>{"role"});
}

std::unique_ptr<Command> role_delete_command() {
  return std::make_unique<Remove>(Remove::Words{"/roles/", "ROLE", "A role that no token has", "deleted"});
}

}  // namespace dendro
