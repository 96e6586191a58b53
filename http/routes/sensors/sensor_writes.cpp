#include <array>
#include <deque>

#include "base/await.h"
#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/preview.h"
#include "formats/input/reader.h"
#include "formats/input/replacement.h"
#include "formats/quorums.h"
#include "http/routes/errors.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/memory_share.h"

namespace dendro {
namespace {

// How much text is read before its blocks are parsed side by side.
constexpr std::size_t round_bytes = 4 * limits::block_bytes;
// The most blocks in a round. Packed or JSON input may give many more than its bytes suggest.
constexpr std::size_t round_blocks = 12;

// One request's readings on their way to the replicas.
class Upload {
 public:
  Upload(Context& context, std::string company, Quorums quorums)
      : context_(context), body_(context), company_(std::move(company)), quorums_(quorums), writes_(context.scope) {}

  Task<Status> take_packed(bool replace) {
    if (replace) on_conflict_ = OnConflict::replace;
    std::string body;
    CO_TRY(co_await body_.read(body, limits::packed_body_bytes + 1, limits::packed_body_bytes));
    if (body.size() > limits::packed_body_bytes) {
      co_return error(Errc::too_large, "a body of packed chunks may have at most {} bytes", limits::packed_body_bytes);
    }
    CO_TRY_ASSIGN(Shipment shipment, co_await context_.compute([&] { return decode_shipment(body); }));
    constexpr std::array offers{json_type, packed_type};
    if (negotiate(context_.header("Accept"), offers) != 1) {
      CO_TRY_ASSIGN(report_, co_await write(std::move(shipment)));
      respond();
      co_return ok;
    }
    CO_TRY_ASSIGN(const WriteReport written, co_await store(shipment.release(), shipment.erasures));
    const int status = written.expired > 0 ? 400 : written.conflicts.empty() ? 200 : 409;
    context_.exchange.respond(status, packed_type, encode_write_report(written));
    co_return ok;
  }

  Task<Status> take_text(ReadOptions options) {
    if (options.replaces_instants()) on_conflict_ = OnConflict::replace;
    if (options.dry_run) preview_.emplace();
    SensorReader reader(std::move(options));
    Status outcome = co_await read_text(reader);
    const Status last_write = co_await finish_write();
    if (outcome) outcome = last_write;
    if (outcome) {
      if (preview_) preview_->describe(reader.layout());
      respond();
    } else if (const int status = http_status(outcome.error().code); status < 500) {
      context_.exchange.respond(status, json_type, report_.json(outcome.error().message));
    } else if (report_.stored == 0) {
      co_return outcome;
    } else {
      co_return error(Errc::unknown, "{}; {} readings were stored before that, and it is harmless to send all again",
                      outcome.error().message, report_.stored);
    }
    co_return ok;
  }

 private:
  Task<Status> read_text(SensorReader& reader) {
    std::string bytes;
    std::deque<BlockWork> works;
    std::deque<Shipment> shipments;
    SpanReplacement replacement;
    for (bool hungry = true, done = false; !done;) {
      bytes.clear();
      bool more = true;
      if (hungry) {
        CO_TRY_ASSIGN(more, co_await body_.read(bytes, round_bytes));
      }
      CO_TRY_ASSIGN(const std::size_t count,
                    co_await context_.compute([&] { return cut(reader, bytes, more, works); }));
      hungry = count < round_blocks;
      done = hungry && reader.ended();
      for (std::size_t i = 0; i < count; ++i) CO_TRY(body_.count_text(works[i].text.size()));
      if (count > 1) {
        co_await side_by_side(works, count, [&](BlockWork& work) { reader.parse(work); });
        co_await context_.compute([&] {
          for (std::size_t i = 0; i < count; ++i) reader.slice(works[i]);
          return ok;
        });
        co_await side_by_side(works, count, &SensorReader::pack);
      }
      IngestReport of_file = co_await context_.compute([&] {
        for (std::size_t i = 0; i < count; ++i)
          count == 1 ? reader.process(works[i], shipments) : reader.gather(works[i], shipments);
        IngestReport last = done ? reader.finish(shipments) : IngestReport();
        for (; preview_ && !shipments.empty(); shipments.pop_front()) preview_->add(shipments.front());
        for (Shipment& shipment : shipments) {
          if (const ReadOptions& options = reader.layout().options; options.replaces_span())
            replacement.mark(shipment, options.span);
        }
        if (done) std::ranges::move(replacement.remainder(), std::back_inserter(shipments));
        return last;
      });
      report_.add(std::move(of_file));
      // One write at a time keeps the file's order. It runs while the next round is read and parsed.
      for (; !shipments.empty(); shipments.pop_front()) {
        CO_TRY(co_await finish_write());
        writes_.start(write(std::move(shipments.front())));
      }
    }
    co_return ok;
  }

  // Fills the first of `works`, and returns how many.
  static Result<std::size_t> cut(SensorReader& reader, std::string_view bytes, bool more,
                                 std::deque<BlockWork>& works) {
    if (!bytes.empty()) TRY(reader.feed(bytes));
    if (!more) TRY(reader.feed({}));
    for (std::size_t count = 0; count < round_blocks; ++count) {
      if (count == works.size()) works.emplace_back();
      TRY_ASSIGN(const bool ready, reader.cut(works[count]));
      if (!ready) return count;
    }
    return round_blocks;
  }

  template <class Step>
  Task<> side_by_side(std::deque<BlockWork>& works, std::size_t count, Step step) {
    TaskGroup<std::monostate> steps(context_.scope);
    for (std::size_t i = 0; i < count; ++i) {
      steps.start(context_.compute([&step, work = &works[i]] {
        step(*work);
        return ok;
      }));
    }
    while (steps.running() > 0) co_await steps.next();
  }

  Task<Result<WriteReport>> store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures) {
    CO_TRY_ASSIGN(WriteReport written,
                  co_await context_.sensors.write(company_, std::move(deliveries), quorums_, on_conflict_));
    CO_TRY(co_await erase_all(context_, company_, erasures, quorums_));
    co_return written;
  }

  Task<Result<IngestReport>> write(Shipment shipment) {
    CO_TRY_ASSIGN(const WriteReport written, co_await store(shipment.deliveries(), shipment.erasures));
    if (written.conflicts.empty() && written.expired == 0) co_return shipment.explain(written);
    co_return co_await context_.compute([&] { return shipment.explain(written); });
  }

  Task<Status> finish_write() {
    if (writes_.running() == 0) co_return ok;
    CO_TRY_ASSIGN(IngestReport written, co_await writes_.next());
    report_.add(std::move(written));
    co_return ok;
  }

  void respond() {
    context_.exchange.respond(report_.rejected > 0    ? 400
                              : report_.conflicts > 0 ? 409
                                                      : 200,
                              json_type,
                              report_.json({}, preview_ ? fmt::format(R"(,"dry_run":[{}])", preview_->json()) : ""));
  }

  Context& context_;
  BufferShare body_;
  std::string company_;
  Quorums quorums_;
  OnConflict on_conflict_ = OnConflict::refuse;
  TaskGroup<Result<IngestReport>> writes_;
  IngestReport report_;
  std::optional<Preview> preview_;
};

}  // namespace

Task<Status> post_readings(Context& context) {
  CO_TRY_ASSIGN(std::string company, company_in_path(context));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY(check_content_encoding(context));
  Upload upload(context, std::move(company), quorums);
  if (equals_ignoring_case(media_type(context.header("Content-Type").value_or("")), packed_type)) {
    static constexpr std::array<std::string_view, 6> known{"r", "pr", "w", "dw", "pw", "replace"};
    CO_TRY(context.query.allow_only(known));
    CO_TRY_ASSIGN(const auto replace, context.query.boolean("replace"));
    co_return co_await upload.take_packed(replace.value_or(false));
  }
  // A zone or an encoding may have to be read from the disk.
  const Nanos now = context.loop.wall_clock();
  const auto parse = [&] { return parse_read_options(context.query, Spelling::parameter, now); };
  CO_TRY_ASSIGN(ReadOptions options, co_await context.look_up(parse));
  co_return co_await upload.take_text(std::move(options));
}

}  // namespace dendro
