// `profile list`, `profile set` and `profile drop`, and what `ingest` needs of profiles.
#include "base/text.h"
#include "formats/input/answers.h"
#include "formats/profile_json.h"
#include "tools/cli/client_command.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"
#include "tools/sensors/profile_client.h"

namespace dendro {
namespace {

std::string profiles_path(const std::string& company) {
  return fmt::format("/sensors/{}/profiles", url_encode(company));
}

class ListProfiles final : public ClientCommand {
  Options own_options() override { return flags_.options(); }

  Result<Exit> run_with(Client& client) override {
    if (const auto path = flags_.path("profiles"); !path) return wrong_usage(path.error().message);
    TRY_ASSIGN(const std::vector<Profile> profiles, fetch_profiles(client, flags_.company()));
    Table table({"profile", "for", "answers"});
    for (const Profile& profile : profiles) {
      const std::string files = !profile.match.empty()   ? fmt::format("{}", fmt::join(profile.match, " "))
                                : profile.header.empty() ? "-"
                                                         : "the header " + in_quotes(profile.header);
      table.add({profile.name, files, std::string(trimmed(flags_text(with_answers(profile, {}))))});
    }
    TRY(print(json() ? profiles_json(profiles) : table.text()));
    return Exit::done;
  }

  ParameterFlags flags_{{}};
};

class ChangeProfile final : public ClientCommand {
 public:
  explicit ChangeProfile(bool saves)
      : saves_(saves), flags_(saves ? profile_parameters() : std::span<const Parameter>()) {}

 private:
  Options own_options() override {
    Options options = flags_.options();
    options.push_back({"NAME", &name_, "The profile's name", "", true});
    return options;
  }

  Result<Exit> run_with(Client& client) override {
    const auto path = flags_.path("profiles/" + url_encode(name_));
    if (!path) return wrong_usage(path.error().message);
    if (const auto parsed = parse_profile(name_, flags_.query(), Spelling::flag, wall_clock()); !parsed)
      return wrong_usage(parsed.error().message);
    if (saves_) {
      TRY(save_profile(client, flags_.company(), name_, flags_.query()));
    } else {
      TRY(client.fetch({"DELETE", *path}));
    }
    return Exit::done;
  }

  bool saves_;
  ParameterFlags flags_;
  std::string name_;
};

}  // namespace

Result<std::vector<Profile>> fetch_profiles(Client& client, const std::string& company) {
  TRY_ASSIGN(const Reply reply, client.send({.target = profiles_path(company)}));
  if (reply.status == 404) return std::vector<Profile>();
  return reply.succeeded() ? parse_profiles(reply.body) : reply.failure();
}

Status save_profile(Client& client, const std::string& company, const std::string& name, const Query& query) {
  TRY(client.fetch({"PUT", fmt::format("{}/{}{}", profiles_path(company), url_encode(name), query.encoded())}));
  return ok;
}

std::unique_ptr<Command> profile_list_command() { return std::make_unique<ListProfiles>(); }

std::unique_ptr<Command> profile_set_command() { return std::make_unique<ChangeProfile>(true); }

std::unique_ptr<Command> profile_drop_command() { return std::make_unique<ChangeProfile>(false); }

}  // namespace dendro
