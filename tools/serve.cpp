#include <sched.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "http/host.h"
#include "tools/command.h"
#include "tools/signals.h"

namespace dendro {
namespace {

constexpr std::uint32_t threads_max = 256;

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

class Serve final : public Command {
  Options options() override {
    return {{"--data", &data_, "The node's folder", "DIR", true},
            {"--listen", &listen_, "The address for clients and other nodes, on loopback", "HOST:PORT"},
            {"--join", &join_, "A member of the cluster to join; used only while the folder is empty", "HOST:PORT"},
            {"--zone", &zone_, "The node's rack or room; copies of a key go to different zones", "NAME"},
            {"--threads", &threads_, "How many event loops to run", "T"}};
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
    prepare_process(*address);

    const Signals signals{SIGINT, SIGTERM};
    Status outcome = ok;
    const auto ready = [&](const Status& started) {
      if (started) return spdlog::info("serving the data in {}", data_);
      outcome = started;
      kill(getpid(), SIGTERM);
    };
    TRY_ASSIGN(auto host, Host::start({data_, *address, join_, zone_, threads_}, ready));
    signals.wait();
    host.reset();
    if (!outcome) return outcome.error();
    spdlog::info("stopped");
    return Exit::done;
  }

  std::string data_;
  std::string listen_ = "127.0.0.1:8098";
  std::string join_;
  std::string zone_;
  std::uint32_t threads_ = usable_cores();
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace dendro
