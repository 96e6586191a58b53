// `mark`, `marks`, `unmark` and `rename`.
#include "formats/correction_options.h"
#include "formats/output/query_options.h"
#include "tools/cli/client_command.h"
#include "tools/cli/json_table.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

Result<Exit> print_mark(const std::string& reply, bool as_json) {
  return print_objects(reply, as_json, {"id", "serial", "channel", "from", "to", "invalid", "readings"});
}

class AddMark final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.push_back({"--dry-run", &dry_run_, "Count the readings in the span, and mark nothing"});
    return options;
  }

  Result<Exit> run_with(Client& client) override {
    Query query = flags_.query();
    const auto path = flags_.path("marks");
    if (!path) return wrong_usage(path.error().message);
    if (const auto mark = parse_mark(query, Spelling::flag, wall_clock()); !mark)
      return wrong_usage(mark.error().message);
    if (dry_run_) query.add("dry_run", "true");
    TRY_ASSIGN(const std::string reply, client.fetch({"POST", *path + query.encoded()}));
    if (dry_run_ && !json()) remark("This was a dry run: nothing was changed");
    return print_mark(reply, json());
  }

  ParameterFlags flags_{mark_parameters()};
  bool dry_run_ = false;
};

class ListMarks final : public ClientCommand {
  Options own_options() override { return flags_.options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    const auto path = flags_.path("marks");
    if (!path) return wrong_usage(path.error().message);
    if (const auto options = parse_selection_options(query, Spelling::flag, wall_clock()); !options)
      return wrong_usage(options.error().message);
    TRY_ASSIGN(const std::string reply, client.fetch({.target = *path + query.encoded()}));
    return print_objects(reply, json(), {"id", "serial", "channel", "from", "to", "invalid", "author", "reason"});
  }

  ParameterFlags flags_{selection_parameters()};
};

class RemoveMark final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.push_back({"ID", &id_, "The mark, as `dendro marks` lists it", "", true});
    return options;
  }

  Result<Exit> run_with(Client& client) override {
    const auto path = flags_.path("marks/" + url_encode(id_));
    if (!path) return wrong_usage(path.error().message);
    TRY_ASSIGN(const std::string reply, client.fetch({"DELETE", *path}));
    return print_mark(reply, json());
  }

  ParameterFlags flags_{std::span<const Parameter>()};
  std::string id_;
};

class RenameSeries final : public ClientCommand {
  Options own_options() override { return operation_.added_to(flags_.options(), false); }

  Result<Exit> run_with(Client& /*client*/) override {
    const Query query = flags_.query();
    const auto path = flags_.path("rename");
    if (!path) return wrong_usage(path.error().message);
    if (const auto rename = parse_rename(query, Spelling::flag); !rename) return wrong_usage(rename.error().message);
    TRY_ASSIGN(Client client, make_patient_client());
    TRY_ASSIGN(const OperationAnswer answer, operation_.run(client, "rename", "", {"POST", *path + query.encoded()}));
    return answer.show(json(),
                       fmt::format("{} readings {} renamed\n", count_text(answer.count("renamed")), operation_.were()));
  }

  ParameterFlags flags_{rename_parameters()};
  OperationFlags operation_;
};

}  // namespace

std::unique_ptr<Command> mark_command() { return std::make_unique<AddMark>(); }

std::unique_ptr<Command> marks_command() { return std::make_unique<ListMarks>(); }

std::unique_ptr<Command> unmark_command() { return std::make_unique<RemoveMark>(); }

std::unique_ptr<Command> rename_command() { return std::make_unique<RenameSeries>(); }

}  // namespace dendro
