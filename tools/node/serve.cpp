#include <sys/resource.h>

#include <future>
#include <mutex>
#include <thread>

#include "base/scope_exit.h"
#include "storage/engine/stoppable_sleep.h"
#include "tools/cli/signals.h"
#include "tools/node/serve_options.h"

namespace dendro {
namespace {

constexpr int retire_signal = SIGUSR1;  // From the node's threads to the main one.
constexpr std::chrono::seconds reload_interval{5};
constexpr std::chrono::seconds stuck_stop{20};
constexpr std::chrono::seconds slow_start{5};
constexpr std::chrono::milliseconds start_poll{100};

// Returns how many files it may open.
std::size_t prepare_process() {
  // Both would end the process, where a failed write can be handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_max;
}

// It would be staged under an address at which each other node finds only itself.
Status check_reachable(const HostOptions& options) {
  std::error_code failure;
  if (options.node.join.empty() || std::filesystem::exists(options.data / "db", failure)) return ok;
  const auto member = resolve(*Endpoint::parse(options.node.join));
  if (!member || member->front().is_loopback() || !names_loopback(Endpoint::parse(options.node.address)->host))
    return ok;
  return error(Errc::invalid,
               "the cluster at {} could not reach this node at {}: give --listen an address on their network",
               options.node.join, options.node.address);
}

// A certificate and its key are not replaced at the same instant, so only a failure that lasts is logged, once.
class CertificateWatch {
 public:
  void check(TlsServer& tls, bool asked) {
    const Result<bool> changed = tls.reload();
    failures_ = changed ? 0 : failures_ + 1;
    if (changed && (*changed || asked))
      log_info("{}", *changed ? "loaded a new certificate" : "the certificate is unchanged");
    if (!changed && (asked || failures_ == 2)) log_warning("keeping the old certificate: {}", changed.error().message);
  }

 private:
  std::size_t failures_ = 0;
};

// A thread that waits for a disk which hangs cannot be joined. To end without it loses nothing that was acknowledged.
std::jthread end_process_if_stuck() {
  return std::jthread([](const std::stop_token& stop) {
    if (!sleep_unless_stopped(stop, limits::drain_timeout + stuck_stop)) return;
    log_warning("ending without waiting any longer for the disk");
    std::_Exit(static_cast<int>(Exit::failed));
  });
}

// Opening the data folder may wait for the disk for good, so a signal to stop is heard meanwhile, and starts the
// `watchdog`.
Result<std::unique_ptr<Host>> start_host(const HostOptions& options, const Credentials& credentials,
                                         std::function<void(Status)> ready, const Signals& signals,
                                         std::jthread& watchdog) {
  auto started =
      std::async(std::launch::async, &Host::start, std::cref(options), std::cref(credentials), std::move(ready));
  for (int polls = 1; started.wait_for(start_poll) != std::future_status::ready; ++polls) {
    const int signal = signals.wait_for({});
    if ((signal == SIGINT || signal == SIGTERM) && !watchdog.joinable()) watchdog = end_process_if_stuck();
    if (polls == slow_start / start_poll)
      log_warning("still opening {}: its disk is slow or hangs, or it has much to recover", options.data.string());
  }
  return started.get();
}

// Runs a node until a signal stops it, or fails with the reason why it stopped by itself.
Status run_node(HostOptions options, const Credentials& credentials, const Signals& signals, bool& served) {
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
    log_info("serving the data in {} at {}://{}, {} access control", options.data.string(),
             credentials.tls ? "https" : "http", options.node.address,
             credentials.secrets.empty() ? "without" : "with");
  };
  std::jthread watchdog;  // It outlives the host.
  TRY_ASSIGN(const auto host, start_host(options, credentials, ready, signals, watchdog));
  if (watchdog.joinable()) return ok;
  const ScopeExit stopping([&] { watchdog = end_process_if_stuck(); });
  for (CertificateWatch watch;;) {
    if (const std::lock_guard lock(mutex); reason) return *reason;
    const int signal = signals.wait_for(reload_interval);
    if (signal == SIGINT || signal == SIGTERM) return ok;
    if (credentials.tls) watch.check(*credentials.tls, signal == SIGHUP);
  }
}

class Serve final : public Command {
  Options options() override { return flags_.options(); }

  Result<Exit> run() override {
    const auto format = flags_.log_format();
    if (!format) return wrong_usage(format.error().message);
    auto options = flags_.host_options();
    if (!options && options.error().code == Errc::invalid) return wrong_usage(options.error().message);
    TRY(options);
    start_log(*format, options->node.address);
    TRY_ASSIGN(const Credentials credentials, flags_.load_credentials(options->listen));
    TRY(check_reachable(*options));
    // The rest is for the database, the peers, and those who are told that there is no room.
    if (const std::size_t room = prepare_process() / 2; room < options->connections) {
      log_info("taking at most {} connections, for the limit on open files", options->connections = room);
    }

    const Signals signals{SIGINT, SIGTERM, SIGHUP, retire_signal};
    for (;;) {
      bool served = false;
      const Status outcome = run_node(*options, credentials, signals, served);
      if (outcome || outcome.error().cause == Cause::left_cluster) {
        log_info("{}", outcome ? "stopped" : outcome.error().message);
        return Exit::done;
      }
      const bool salvaged_in_vain = options->salvage && !served;
      if (outcome.error().code != Errc::corrupt || salvaged_in_vain) return outcome.error();
      log_warning("{}; salvaging what is sound", outcome.error().message);
      options->salvage = true;
    }
  }

  ServeOptions flags_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace dendro
