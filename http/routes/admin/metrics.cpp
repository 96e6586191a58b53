// Prometheus's text format. No label holds a user's text, so the series are few and tell nothing of any customer.
#include <sys/resource.h>

#include <fstream>
#include <limits>

#include "base/version.h"
#include "formats/text/json_writer.h"
#include "http/routes/admin/monitoring.h"
#include "http/routes/server_state.h"
#include "service/admin/cluster.h"

namespace dendro {
namespace {

const std::int64_t start_time = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());

class Exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    fmt::format_to(std::back_inserter(text), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }
  template <class Number>
  void sample(std::string_view name, std::string_view labels, Number value) {
    fmt::format_to(std::back_inserter(text), fmt::runtime(labels.empty() ? "{}{} {}\n" : "{}{{{}}} {}\n"), name, labels,
                   +value);
  }
  template <class Number>
  void single(std::string_view name, Number value, std::string_view help) {
    family(name, name.ends_with("_total") ? "counter" : "gauge", help);
    sample(name, "", value);
  }

  std::string text;
};

void add_requests(Exposition& out, const ServerState& server) {
  out.family("dendro_http_requests_total", "counter", "Requests that were answered, by their status");
  for (std::size_t status = 0; status < server.counts.front().by_status.size(); ++status) {
    std::uint64_t count = 0;
    for (const RequestCounts& of_loop : server.counts) count += of_loop.by_status[status];
    if (count > 0 || status == 200) out.sample("dendro_http_requests_total", fmt::format("code=\"{}\"", status), count);
  }
  const std::string name = "dendro_http_request_duration_seconds";
  out.family(name, "histogram", "From a request's head to the end of its response");
  for (std::size_t index = 0; index < server.routes.size(); ++index) {
    const Histogram::Totals totals = server.durations[index].totals();
    if (totals.count == 0) continue;
    const Route& route = server.routes[index];
    const std::string labels = fmt::format(R"(method="{}",route="{}")", route.method, route.pattern);
    std::uint64_t below = 0;
    for (std::size_t bucket = 0; bucket < Histogram::bounds_us.size(); ++bucket) {
      const double bound = static_cast<double>(Histogram::bounds_us[bucket]) / 1e6;
      out.sample(name + "_bucket", fmt::format("{},le=\"{}\"", labels, bound), below += totals.counts[bucket]);
    }
    out.sample(name + "_bucket", labels + ",le=\"+Inf\"", totals.count);
    out.sample(name + "_sum", labels, static_cast<double>(totals.sum_ns) / 1e9);
    out.sample(name + "_count", labels, totals.count);
  }
  out.single("dendro_http_connections", server.connections(), "Open connections of clients");
  if (const auto& tls = server.credentials.tls) {
    out.single("dendro_certificate_expiry_timestamp_seconds", tls->expiry(), "When this node's certificate runs out");
  }
}

void add_cluster(Exposition& out, const Health& health, const NodeReport& report) {
  out.single("dendro_epoch", health.epoch, "The epoch of the cluster document that this node holds");
  out.single("dendro_format_level", health.level, "The format level that the cluster uses");
  out.single("dendro_format_level_known", newest_level, "The latest format level that this release knows");
  out.single("dendro_nodes", health.members, "Members of the cluster");
  out.single("dendro_nodes_up", health.members_up, "Members that this node can reach");
  out.single("dendro_partitions", health.partitions, "Partitions of the ring");
  out.single("dendro_partitions_under_replicated", health.under_replicated,
             "Partitions with a replica that is down or sick");
  out.single("dendro_partitions_without_quorum", health.without_quorum, "Partitions that this node cannot serve");
  out.single("dendro_rebalancing", health.ring_changing, "1 while the ring changes");
  out.single("dendro_transfers_pending", report.transfers_total - report.transfers_done,
             "Copies of partitions that this node has yet to fetch");
  out.single("dendro_handing_off", report.handing_off, "1 while this node is handing over keys that it does not own");
  out.single("dendro_catching_up", health.catching_up || health.rebuilding,
             "1 while this node may lack some of its copies");
  out.single("dendro_accepts_writes", health.accepts_writes, "0 while this node's disk is nearly full, or failing");
  out.single("dendro_stored_bytes", report.stored_bytes, "About how much disk this node's values take");
}

void add_members(Exposition& out, const Health& health) {
  const auto seconds = [](Duration duration) { return std::chrono::duration<double>(duration).count(); };
  out.single("dendro_nodes_sick", health.members_sick, "Members that are up, but passed over where others are enough");
  out.family("dendro_node_sick", "gauge", "1 for each such member, with what ails it");
  for (const MemberHealth& member : health.up) {
    if (member.ailment == Ailment::none) continue;
    out.sample("dendro_node_sick",
               fmt::format(R"(node={},ailment="{}")", json_string(member.address), name_of(member.ailment)), 1);
  }
  out.family("dendro_clock_skew_seconds", "gauge", "How far a member's clock is ahead of the cluster's time");
  for (const MemberHealth& member : health.up)
    out.sample("dendro_clock_skew_seconds", "node=" + json_string(member.address), seconds(member.clock_skew));
  out.single("dendro_disk_sync_seconds", seconds(health.disk.sync_delay), "What this node's commits have taken lately");
  out.single("dendro_disk_read_seconds", seconds(health.disk.read_delay),
             "What its reads of the disk have taken lately");
  out.single("dendro_quotas_near", health.quotas.near, "Quotas that are nearly used up");
  out.single("dendro_quotas_reached", health.quotas.reached, "Quotas that are used up");
}

// The label is not "job", which Prometheus keeps for the scrape's own.
void add_jobs(Exposition& out, const std::vector<JobReport>& jobs) {
  const auto label = [](const JobReport& job) { return fmt::format(R"(task="{}")", job.name); };
  const std::string_view last_success = "dendro_background_last_success_timestamp_seconds";
  out.family(last_success, "gauge", "When a background job last succeeded, once it has");
  for (const JobReport& job : jobs) {
    if (job.last_success != 0) out.sample(last_success, label(job), job.last_success / 1'000'000'000);
  }
  const std::string_view failures = "dendro_background_failures_total";
  out.family(failures, "counter", "Rounds of a background job that failed");
  for (const JobReport& job : jobs) out.sample(failures, label(job), job.failures);
  const std::string_view overdue = "dendro_background_overdue";
  out.family(overdue, "gauge", "1 while a background job keeps failing, or is stuck");
  for (const JobReport& job : jobs) out.sample(overdue, label(job), job.overdue);
}

// Reads files.
void add_process(Exposition& out, const std::filesystem::path& data) {
  std::error_code failure;
  if (const auto space = std::filesystem::space(data, failure); !failure) {
    out.single("dendro_disk_size_bytes", space.capacity, "The size of the disk that has the data folder");
    out.single("dendro_disk_free_bytes", space.available, "What is free on it");
  }
  std::ifstream status("/proc/self/status");
  for (std::string field; status >> field; status.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    std::uint64_t kib = 0;
    if (field == "VmRSS:" && status >> kib) {
      out.single("process_resident_memory_bytes", kib * limits::kib, "Resident memory, with mapped files");
    } else if (field == "RssAnon:" && status >> kib) {
      out.single("dendro_anonymous_memory_bytes", kib * limits::kib, "Resident memory that the system cannot reclaim");
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  out.single("process_cpu_seconds_total", seconds(usage.ru_utime) + seconds(usage.ru_stime),
             "CPU time, of user and system");
  out.single("process_start_time_seconds", start_time, "When the process began");
}

}  // namespace

Task<Status> get_metrics(Context& context) {
  CO_TRY_ASSIGN(const service::NodeFigures figures, co_await service::node_figures(context.session));
  const auto print = [&] {
    Exposition out;
    out.family("dendro_build_info", "gauge", "The version that runs");
    out.sample("dendro_build_info", fmt::format(R"(version="{}")", program_version()), 1);
    add_requests(out, context.server);
    for (const Counter* counter : Counter::all()) out.single(counter->name(), counter->value(), counter->help());
    add_cluster(out, figures.health, figures.report);
    add_members(out, figures.health);
    add_jobs(out, figures.health.jobs);
    out.single("dendro_buffered_bytes", figures.buffered_bytes,
               "Large values and uploads on their way through this node");
    add_process(out, context.server.data);
    return std::move(out.text);
  };
  const std::string text = co_await context.session.look_up(print);
  context.exchange.respond(200, "text/plain; version=0.0.4; charset=utf-8", text);
  co_return ok;
}

}  // namespace dendro
