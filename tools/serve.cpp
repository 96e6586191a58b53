#include <sched.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <mutex>

#include "coordinator/farewell.h"
#include "http/host.h"
#include "tools/command.h"
#include "tools/signals.h"

namespace dendro {
namespace {

constexpr std::uint32_t threads_max = 256;
constexpr int retire_signal = SIGUSR1;  // From the node's threads to the main one.

std::uint32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min<std::uint32_t>(CPU_COUNT(&cores), threads_max) : 1;
}

void prepare_process(const Endpoint& address) {
  // Both would end the process, where a failed write can be handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt(address.text()));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v", spdlog::pattern_time_type::utc);
}

// Runs a node until a signal stops it, or fails with the reason why it stopped by itself.
Status run_node(HostOptions options, const Signals& signals, bool& served) {
  std::mutex mutex;
  std::optional<Error> reason;
  options.node.retire = [&](Error given) {
    const std::lock_guard lock(mutex);
    if (!reason) reason = std::move(given);
    kill(getpid(), retire_signal);
  };
  const auto ready = [&](const Status& started) {
    if (!started) return options.node.retire(started.error());
    served = true;
    spdlog::info("serving the data in {}", options.data.string());
  };
  TRY_ASSIGN(const auto host, Host::start(options, ready));
  while (signals.wait() == retire_signal) {
    const std::lock_guard lock(mutex);
    if (reason) return *reason;
  }
  return ok;
}

class Serve final : public Command {
  Options options() override {
    return {{"--data", &data_, "The node's folder", "DIR", true},
            {"--listen", &listen_, "The address for clients and other nodes, on loopback", "HOST:PORT"},
            {"--join", &join_, "A member of the cluster to join; used only while the folder is empty", "HOST:PORT"},
            {"--zone", &zone_, "The node's rack or room; copies of a key go to different zones", "NAME"},
            {"--threads", &threads_, "How many event loops to run", "T"},
            {"--reap-every", &reap_seconds_, "How often to look for tombstones that are safe to drop", "SECONDS"},
            {"--accept-loss", &accept_loss_,
             "Salvage the database, and serve what is left even if no other node has the rest"}};
  }

  Result<Exit> run() override {
    const auto address = Endpoint::parse(listen_);
    if (!address) return wrong_usage("--listen: " + address.error().message);
    if (const auto member = Endpoint::parse(join_); !join_.empty() && !member) {
      return wrong_usage("--join: " + member.error().message);
    }
    if (threads_ < 1 || threads_ > threads_max) {
      return wrong_usage(fmt::format("--threads must be from 1 to {}, not {}", threads_max, threads_));
    }
    if (reap_seconds_ < 1) return wrong_usage("--reap-every must be at least 1 second");
    prepare_process(*address);

    const Signals signals{SIGINT, SIGTERM, retire_signal};
    HostOptions options{
        data_, *address, {.zone = zone_, .join = join_, .accept_loss = accept_loss_}, threads_, accept_loss_};
    options.node.timing.reap = std::chrono::seconds(reap_seconds_);
    for (;;) {
      bool served = false;
      const Status outcome = run_node(options, signals, served);
      if (outcome || is_departure(outcome.error())) {
        spdlog::info("{}", outcome ? "stopped" : outcome.error().message);
        return Exit::done;
      }
      const bool salvaged_in_vain = options.salvage && !served;
      if (outcome.error().code != Errc::corrupt || salvaged_in_vain) return outcome.error();
      spdlog::error("{}; salvaging what is sound", outcome.error().message);
      options.salvage = true;
    }
  }

  std::string data_;
  std::string listen_ = "127.0.0.1:8098";
  std::string join_;
  std::string zone_;
  std::uint32_t threads_ = usable_cores();
  std::uint32_t reap_seconds_ = std::chrono::duration_cast<std::chrono::seconds>(Timing().reap).count();
  bool accept_loss_ = false;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace dendro
