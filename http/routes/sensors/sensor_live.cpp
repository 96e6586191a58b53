// The write routes of InfluxDB 1 and 2. Their clients send a batch again after a 5xx, and drop it after a 4xx.
#include "base/await.h"
#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/blocks.h"
#include "formats/input/lines/live.h"
#include "formats/quorums.h"
#include "formats/text/json_writer.h"
#include "http/routes/errors.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/memory_share.h"

namespace dendro {
namespace {

enum class Api : std::uint8_t { v1, v2 };

constexpr std::size_t problems_told = 5;

class LiveWrite {
 public:
  LiveWrite(Context& context, std::string company, Quorums quorums, const ReadOptions& options)
      : context_(context), company_(std::move(company)), quorums_(quorums), options_(options), cutter_(options) {}

  Task<Result<IngestReport>> run() {
    BufferShare body(context_);
    std::string bytes;
    for (bool more = true; more;) {
      bytes.clear();
      CO_TRY_ASSIGN(more, co_await body.read(bytes, limits::block_bytes));
      for (bool fed = false, drained = false; !drained; fed = true) {
        std::optional<LiveBlock> block;
        SingleReadings singles = context_.sensors.single_readings(company_);
        const auto step = [&]() -> Status {
          if (!fed && !bytes.empty()) TRY(cutter_.feed(bytes));
          if (!fed && !more) TRY(cutter_.feed({}));
          TRY_ASSIGN(const bool ready, cutter_.take(text_));
          drained = !ready || cutter_.exhausted();
          if (ready) block.emplace(text_, line_, options_).offer(singles);
          return ok;
        };
        CO_TRY(co_await context_.compute(step));
        if (!block) continue;
        CO_TRY(body.count_text(text_.size()));
        CO_TRY(co_await write(*block, singles));
        line_ += block->lines();
      }
    }
    co_return std::move(report_);
  }

 private:
  Task<Status> write(LiveBlock& block, const SingleReadings& singles) {
    CO_TRY_ASSIGN(const std::vector<bool> doubted, co_await context_.sensors.write_singles(singles, quorums_));
    const auto ship = [&] { return block.ship(report_); };
    if (block.take_back(doubted) == 0) {
      ship();
      co_return ok;
    }
    const std::vector<Shipment> shipments = co_await context_.compute(ship);
    for (const Shipment& shipment : shipments) {
      CO_TRY_ASSIGN(const WriteReport written,
                    co_await context_.sensors.write(company_, shipment.deliveries(), quorums_));
      if (written.conflicts.empty() && written.expired == 0) continue;
      const auto explain = [&] { return shipment.explain(written); };
      CO_TRY_ASSIGN(IngestReport explained, co_await context_.compute(explain));
      report_.add(std::move(explained));
    }
    co_return ok;
  }

  Context& context_;
  std::string company_;
  Quorums quorums_;
  const ReadOptions& options_;
  BlockCutter cutter_;
  std::string text_;
  std::uint64_t line_ = 1;  // The first of text_.
  IngestReport report_;
};

void respond_failure(Context& context, Api api, const Error& failure) {
  const int status = http_status(failure.code);
  if (status == 503) context.exchange.add_header("Retry-After", "1");
  const char* code = status == 503   ? "unavailable"
                     : status == 403 ? "forbidden"
                     : status == 413 ? "request too large"
                     : status >= 500 ? "internal error"
                                     : "invalid";
  const std::string message = json_string(failure.message);
  context.exchange.respond(status, json_type,
                           api == Api::v1 ? fmt::format("{{\"error\":{}}}\n", message)
                                          : fmt::format("{{\"code\":\"{}\",\"message\":{}}}\n", code, message));
}

// Other parameters, such as rp and org, mean nothing here.
Task<Result<IngestReport>> write_lines(Context& context, Api api) {
  const char* name = api == Api::v1 ? "db" : "bucket";
  const auto company = context.query.find(name);
  if (!company) co_return error(Errc::invalid, "the parameter {} must name the company", name);
  CO_TRY(check_sensor_name("company", *company));
  CO_TRY(context.caller->require(Right::write, Resource::company(*company)));
  CO_TRY(check_content_encoding(context));
  CO_TRY_ASSIGN(Quorums quorums, parse_quorums(context.query));
  if (!quorums.w && context.query.find("consistency") == "all") {
    CO_TRY_ASSIGN(quorums.w, parse_quorum("consistency", "all"));
  }
  CO_TRY_ASSIGN(ReadOptions options,
                live_options(context.query.find("precision").value_or(""), context.loop.wall_clock()));
  CO_TRY_ASSIGN(const auto allow_future, context.query.boolean("allow_future"));
  if (allow_future == true) options.time_limit = all_time.to;
  LiveWrite write(context, std::string(*company), quorums, options);
  co_return co_await write.run();
}

Task<Status> answer_write(Context& context, Api api) {
  const Result<IngestReport> report = co_await write_lines(context, api);
  if (!report) {
    respond_failure(context, api, report.error());
    co_return ok;
  }
  for (std::size_t i = 0; i < std::min(report->notices.size(), problems_told); ++i) {
    context.exchange.add_header("X-Dendro-Notice", report->notices[i]);
  }
  if (report->problems.empty()) {
    context.exchange.respond(204);
    co_return ok;
  }
  std::string message = fmt::format("partial write: {} rejected, {} conflicting, and the rest is stored",
                                    report->rejected, report->conflicts);
  for (std::size_t i = 0; i < std::min(report->problems.size(), problems_told); ++i) {
    message += fmt::format("; line {}: {}", report->problems[i].line, report->problems[i].message);
  }
  respond_failure(context, api, {Errc::invalid, std::move(message)});
  co_return ok;
}

}  // namespace

Task<Status> post_influx_v1(Context& context) { return answer_write(context, Api::v1); }

Task<Status> post_influx_v2(Context& context) { return answer_write(context, Api::v2); }

Task<Status> influx_query(Context& context) {
  CO_TRY_ASSIGN(const std::string form, co_await context.exchange.read_all(limits::settings_body_bytes));
  const Query posted(form);
  const std::string_view statement = context.query.find("q").value_or(posted.find("q").value_or(""));
  if (starts_ignoring_case(statement, "CREATE DATABASE ")) {
    context.exchange.respond(200, json_type, "{\"results\":[{}]}\n");
  } else {
    respond_failure(context, Api::v1,
                    error(Errc::invalid, "InfluxQL is not supported: read at /sensors/{{company}}/readings"));
  }
  co_return ok;
}

}  // namespace dendro
