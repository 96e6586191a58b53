// Prints a shell's completion script, made from the commands themselves so that it cannot fall behind them.
#include "tools/cli/completion.h"

#include <map>

#include "tools/cli/terminal.h"

namespace dendro {
namespace {

using Synopses = std::vector<CommandSynopsis>;

std::string words_of(const CommandSynopsis& command) {
  return command.group.empty() ? command.name : command.group + " " + command.name;
}

// The branches of a `case` on the words after "dendro", each of which sets what may come next. Bash and zsh share them.
std::string case_branches(const Synopses& commands) {
  std::map<std::string, std::string> names;  // By group.
  std::string branches;
  for (const CommandSynopsis& command : commands) {
    if (!command.group.empty() && !names.contains(command.group)) names[""] += " " + command.group;
    names[command.group] += " " + command.name;
    std::string flags = "--help";
    for (const Option& option : command.options) {
      if (option.name.starts_with("--")) flags += " " + option.name;
    }
    branches += fmt::format("    '{} '*) flags='{}' ;;\n", words_of(command), flags);
  }
  for (const auto& [group, list] : names) {
    branches += fmt::format("    '{} ') names='{}' flags='--help{}' ;;\n", group, list.substr(1),
                            group.empty() ? " --version" : "");
  }
  return branches;
}

std::string bash_script(const Synopses& commands) {
  return fmt::format(R"sh(_dendro() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} names='' flags=''
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $word == -* ]] && names=$flags
  mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}}
complete -o default -F _dendro dendro
)sh",
                     case_branches(commands));
}

std::string zsh_script(const Synopses& commands) {
  return fmt::format(R"sh(#compdef dendro
_dendro() {{
  local names='' flags=''
  case "${{words[2,CURRENT-1]}} " in
{}  esac
  [[ $PREFIX == -* ]] && names=$flags
  if [[ -n $names ]]; then compadd -- ${{=names}}; else _files; fi
}}
if [[ $funcstack[1] == _dendro ]]; then _dendro; else compdef _dendro dendro; fi
)sh",
                     case_branches(commands));
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' || letter == '\\' ? "\\" : "").push_back(letter);
  return quoted + "'";
}

std::string fish_script(const Synopses& commands) {
  std::string script =
      "function __dendro_after\n  set -l words (commandline -opc)\n  string match -q -- $argv[1] \"$words[2..] "
      "\"\nend\n";
  for (const CommandSynopsis& command : commands) {
    if (!command.group.empty())
      script += fmt::format("complete -c dendro -f -n \"__dendro_after ' '\" -a {}\n", command.group);
    script += fmt::format("complete -c dendro -f -n \"__dendro_after '{} '\" -a {} -d {}\n", command.group,
                          command.name, fish_quoted(command.summary));
    for (const Option& option : command.options) {
      if (!option.name.starts_with("--")) continue;
      script += fmt::format("complete -c dendro -n \"__dendro_after '{} *'\" -l {}{} -d {}\n", words_of(command),
                            option.name.substr(2), std::holds_alternative<bool*>(option.target) ? "" : " -r",
                            fish_quoted(option.help));
    }
  }
  return script;
}

class Completion final : public Command {
 public:
  explicit Completion(Synopses (*synopses)()) : synopses_(synopses) {}

 private:
  Options options() override { return {{"SHELL", &shell_, "bash, zsh or fish", "", true}}; }

  Result<Exit> run() override {
    const std::map<std::string, std::string (*)(const Synopses&)> scripts{
        {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
    const auto script = scripts.find(shell_);
    if (script == scripts.end()) return wrong_usage("the shell must be bash, zsh or fish");
    TRY(print(script->second(synopses_())));
    return Exit::done;
  }

  Synopses (*synopses_)();
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> completion_command(Synopses (*synopses)()) { return std::make_unique<Completion>(synopses); }

}  // namespace dendro
