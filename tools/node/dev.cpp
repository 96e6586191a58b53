// Each node is a `dendro serve` process of its own, so that one can be killed and started again.
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "net/client/client.h"
#include "net/runtime/listener.h"
#include "ring/document/document.h"
#include "tools/cli/command.h"
#include "tools/cli/signals.h"
#include "tools/cli/terminal.h"
#include "tools/node/founding.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view folder_prefix = "node-";  // The port follows.
constexpr std::uint32_t default_port = 8098;
constexpr std::uint32_t default_nodes = 3;

Status check_port_free(const std::string& address) {
  TRY_ASSIGN(const Endpoint endpoint, Endpoint::parse(address));
  TRY_ASSIGN(const auto resolved, resolve(endpoint));
  TRY(bind_to(resolved.front()));
  return ok;
}

// Runs this program again, as a child that gets SIGTERM if we die.
Result<pid_t> spawn(std::vector<std::string> arguments) {
  std::error_code failure;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", failure);
  if (failure) return error(Errc::unavailable, "cannot find this program: {}", failure.message());
  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& argument) { return argument.data(); });

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return error(Errc::unavailable, "cannot start a node: {}", system_message());
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent) execv(argv[0], argv.data());
  _exit(static_cast<int>(Exit::failed));
}

bool answers(const Founder& node, bool healthy) {
  auto client = Client::make({node.address}, {.stall_timeout = 200ms});
  return client && client->fetch({.target = healthy ? "/health?strict=true" : "/ping"});
}

class Dev final : public Command {
  Options options() override {
    return {
        {"--data", &data_, "The folder for the nodes' folders; a cluster that is there is started again", "DIR", true},
        {"--nodes", &node_count_, "How many nodes to run (default: 3, or as before)", "N"},
        {"--port", &port_, "The first node's port (default: 8098, or as before)", "PORT"},
        {"--partitions", &partitions_, "How many partitions a new ring has", "Q"},
        {"--threads", &threads_, "How many event loops each node runs (default: one for each core)", "T"},
        {"--secret-file", &secret_file_, "Turns access control on, as for serve", "FILE"}};
  }

  Result<Exit> run() override {
    const std::set<std::uint64_t> existing = existing_ports();
    const auto nodes = plan_nodes(existing);
    if (!nodes) return wrong_usage(nodes.error().message);
    for (const Founder& node : *nodes) TRY(check_port_free(node.address));
    const Signals signals{SIGINT, SIGTERM, SIGCHLD};
    if (existing.empty()) TRY(found_cluster(*nodes, partitions_));

    const ScopeExit stop([this] { stop_children(); });
    TRY(start_children(*nodes));
    // Nodes take a moment to compare their data, and are degraded until then. Any other ailment is not waited for.
    const auto patience = std::chrono::steady_clock::now() + 2s;
    for (const Founder& node : *nodes) {
      while (!answers(node, std::chrono::steady_clock::now() < patience)) {
        const int signal = signals.wait_for(20ms);
        if (signal == SIGINT || signal == SIGTERM) return Exit::done;
        if (const auto ended = reap()) return error(Errc::unavailable, "the node at {} did not start", ended->address);
      }
    }
    TRY(print(summary()));

    while (signals.wait() == SIGCHLD) {
      while (const auto ended = reap()) {
        remark(fmt::format("The node at {0} has ended. Start it again with:\n  dendro serve --data {1} --listen {0}{2}",
                           ended->address, ended->folder.string(),
                           secret_file_ ? " --secret-file " + *secret_file_ : ""));
      }
      if (children_.empty()) return error(Errc::unavailable, "all nodes have ended");
    }
    return Exit::done;
  }

  std::set<std::uint64_t> existing_ports() const {
    std::set<std::uint64_t> ports;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(data_, absent)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with(folder_prefix)) continue;
      if (const auto port = parse_unsigned(name.substr(folder_prefix.size()))) ports.insert(*port);
    }
    return ports;
  }

  Result<std::vector<Founder>> plan_nodes(const std::set<std::uint64_t>& existing) const {
    TRY(check_partition_count(partitions_));
    const std::uint64_t first = port_.value_or(existing.empty() ? default_port : *existing.begin());
    const std::uint64_t count = node_count_.value_or(existing.empty() ? default_nodes : existing.size());
    if (count < 1 || count > limits::members_max) {
      return error(Errc::invalid, "--nodes must be from 1 to {}, not {}", limits::members_max, count);
    }
    if (first < 1 || first + count - 1 > UINT16_MAX) {
      return error(Errc::invalid, "--port must be from 1 to {}, not {}", UINT16_MAX + 1 - count, first);
    }
    if (!existing.empty() && (*existing.begin() < first || *existing.rbegin() >= first + count)) {
      return error(Errc::invalid, "{} holds a cluster on the ports {} to {}, which --port and --nodes must cover",
                   data_, *existing.begin(), *existing.rbegin());
    }
    std::vector<Founder> nodes;
    for (std::uint64_t port = first; port < first + count; ++port) {
      nodes.push_back(
          {std::filesystem::path(data_) / fmt::format("{}{}", folder_prefix, port), fmt::format("127.0.0.1:{}", port)});
    }
    return nodes;
  }

  // A node whose folder is new joins through one whose folder is not.
  Status start_children(const std::vector<Founder>& nodes) {
    const std::string member = fmt::format("127.0.0.1:{}", *existing_ports().begin());
    for (const Founder& node : nodes) {
      std::vector<std::string> arguments{"serve", "--data", node.folder, "--listen", node.address};
      if (node.address != member) arguments.insert(arguments.end(), {"--join", member});
      if (threads_) arguments.insert(arguments.end(), {"--threads", std::to_string(*threads_)});
      if (secret_file_) arguments.insert(arguments.end(), {"--secret-file", *secret_file_});
      TRY_ASSIGN(const pid_t child, spawn(arguments));
      children_.emplace_back(child, node);
    }
    return ok;
  }

  std::string summary() const {
    Table table({"URL", "PID", "FOLDER"});
    for (const auto& [child, node] : children_)
      table.add({"http://" + node.address, std::to_string(child), node.folder});
    return table.text() + fmt::format("The cluster is ready, with its console at http://{}/ui. Ctrl-C stops it.\n",
                                      children_.front().second.address);
  }

  // A node that has ended, if one has.
  std::optional<Founder> reap() {
    const auto found = std::ranges::find(children_, waitpid(-1, nullptr, WNOHANG), &Child::first);
    if (found == children_.end()) return std::nullopt;
    Founder node = found->second;
    children_.erase(found);
    return node;
  }

  void stop_children() {
    for (const Child& child : children_) {
      kill(child.first, SIGTERM);
      kill(child.first, SIGCONT);
    }
    for (const Child& child : children_) waitpid(child.first, nullptr, 0);
  }

  using Child = std::pair<pid_t, Founder>;

  std::string data_;
  std::optional<std::uint32_t> node_count_;
  std::optional<std::uint32_t> port_;
  std::optional<std::uint32_t> threads_;
  std::optional<std::string> secret_file_;
  std::uint32_t partitions_ = limits::partitions_default;
  std::vector<Child> children_;
};

}  // namespace

std::unique_ptr<Command> dev_command() { return std::make_unique<Dev>(); }

}  // namespace dendro
