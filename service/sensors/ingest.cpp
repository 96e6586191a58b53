#include "service/sensors/ingest.h"

#include <algorithm>
#include <array>
#include <deque>

#include "formats/input/reader.h"
#include "formats/input/replacement.h"
#include "service/failures.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"
#include "service/upload.h"

namespace dendro::service {
namespace {

// How much text is read before its blocks are parsed side by side.
constexpr std::size_t round_bytes = 4 * limits::block_bytes;
// The most blocks in a round. Packed or JSON input may give many more than its bytes suggest.
constexpr std::size_t round_blocks = 12;

// Where one request's shipments go.
struct Destination {
  Session& session;
  Sensors sensors;
  std::string company;
  Quorums quorums;
  OnConflict on_conflict = OnConflict::refuse;

  Task<Result<WriteReport>> store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures) {
    CO_TRY_ASSIGN(WriteReport written, co_await sensors.write(company, std::move(deliveries), quorums, on_conflict));
    CO_TRY(co_await erase_spans(session, company, erasures, quorums));
    co_return written;
  }

  Task<Result<IngestReport>> store_and_explain(Shipment shipment) {
    CO_TRY_ASSIGN(const WriteReport written, co_await store(shipment.deliveries(), shipment.erasures));
    if (written.conflicts.empty() && written.expired == 0) co_return shipment.explain(written);
    co_return co_await session.compute([&] { return shipment.explain(written); });
  }
};

Result<Destination> destination_for(Session& session, std::string company, bool replace, const Quorums& quorums) {
  TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  return Destination{session, Sensors(*cluster), std::move(company), quorums,
                     replace ? OnConflict::replace : OnConflict::refuse};
}

// Takes a file through the steps of a SensorReader in rounds of a few blocks, on the workers.
class FileIngest {
 public:
  FileIngest(Destination& to, ReadOptions options, FileOutcome& outcome)
      : to_(to),
        session_(to.session),
        upload_(to.session),
        reader_(std::move(options)),
        outcome_(outcome),
        writes_(to.session.scope()) {}

  Task<Status> run() {
    const Status read = co_await read_rounds();
    const Status last_write = co_await finish_write();
    CO_TRY(read);
    CO_TRY(last_write);
    if (outcome_.preview) outcome_.preview->describe(reader_.layout());
    co_return ok;
  }

 private:
  Task<Status> read_rounds() {
    std::string bytes;
    for (bool needs_bytes = true, done = false; !done;) {
      bytes.clear();
      bool more = true;
      if (needs_bytes) {
        CO_TRY_ASSIGN(more, co_await upload_.read(bytes, round_bytes));
      }
      CO_TRY_ASSIGN(const auto blocks, co_await session_.compute([&] { return cut(bytes, more); }));
      needs_bytes = blocks.size() < round_blocks;
      done = needs_bytes && reader_.ended();
      for (const BlockWork& block : blocks) CO_TRY(upload_.count_text(block.text.size()));

      if (blocks.size() > 1) co_await prepare_side_by_side(blocks);
      IngestReport of_file = co_await session_.compute([&] { return gather(blocks, done); });
      outcome_.report.add(std::move(of_file));

      // One write at a time keeps the file's order. It runs while the next round is read and parsed.
      for (; !shipments_.empty(); shipments_.pop_front()) {
        CO_TRY(co_await finish_write());
        writes_.start(to_.store_and_explain(std::move(shipments_.front())));
      }
    }
    co_return ok;
  }

  Result<std::span<BlockWork>> cut(std::string_view bytes, bool more) {
    if (!bytes.empty()) TRY(reader_.feed(bytes));
    if (!more) TRY(reader_.feed({}));
    std::size_t count = 0;
    for (; count < round_blocks; ++count) {
      TRY_ASSIGN(const bool ready, reader_.cut(blocks_[count]));
      if (!ready) break;
    }
    return std::span<BlockWork>(blocks_).first(count);
  }

  Task<> prepare_side_by_side(std::span<BlockWork> blocks) {
    const std::function<void(BlockWork&)> parse = [this](BlockWork& block) { reader_.parse(block); };
    const std::function<void(BlockWork&)> pack = &SensorReader::pack;
    co_await on_workers(blocks, parse);
    co_await session_.compute([&] {
      for (BlockWork& block : blocks) reader_.slice(block);
      return ok;
    });
    co_await on_workers(blocks, pack);
  }

  Task<> on_workers(std::span<BlockWork> blocks, const std::function<void(BlockWork&)>& step) {
    TaskGroup<std::monostate> steps(session_.scope());
    for (BlockWork& block : blocks) {
      steps.start(session_.compute([&step, &block] {
        step(block);
        return ok;
      }));
    }
    while (steps.running() > 0) co_await steps.next();
  }

  // A single block takes all its steps here, which saves it three trips to a worker.
  IngestReport gather(std::span<BlockWork> blocks, bool done) {
    for (BlockWork& block : blocks)
      blocks.size() == 1 ? reader_.process(block, shipments_) : reader_.gather(block, shipments_);
    IngestReport of_file = done ? reader_.finish(shipments_) : IngestReport();
    for (; outcome_.preview && !shipments_.empty(); shipments_.pop_front()) outcome_.preview->add(shipments_.front());
    for (Shipment& shipment : shipments_) {
      if (const ReadOptions& options = reader_.layout().options; options.replaces_span())
        replacement_.mark(shipment, options.span);
    }
    if (done) std::ranges::move(replacement_.remainder(), std::back_inserter(shipments_));
    return of_file;
  }

  Task<Status> finish_write() {
    if (writes_.running() == 0) co_return ok;
    CO_TRY_ASSIGN(IngestReport written, co_await writes_.next());
    outcome_.report.add(std::move(written));
    co_return ok;
  }

  Destination& to_;
  Session& session_;
  UploadReader upload_;
  SensorReader reader_;
  FileOutcome& outcome_;
  std::array<BlockWork, round_blocks> blocks_;
  std::deque<Shipment> shipments_;
  SpanReplacement replacement_;
  TaskGroup<Result<IngestReport>> writes_;
};

}  // namespace

Task<Result<FileOutcome>> ingest_file(Session& session, std::string company, ReadOptions options,
                                      const Quorums& quorums) {
  CO_TRY_ASSIGN(Destination to, destination_for(session, std::move(company), options.replaces_instants(), quorums));
  FileOutcome outcome;
  if (options.dry_run) outcome.preview.emplace();
  FileIngest ingest(to, std::move(options), outcome);
  outcome.finished = co_await ingest.run();
  if (outcome.finished || !is_cluster_failure(outcome.finished.error())) co_return outcome;
  if (outcome.report.stored == 0) co_return outcome.finished.error();
  co_return error(Errc::unknown, "{}; {} readings were stored before that, and it is harmless to send all again",
                  outcome.finished.error().message, outcome.report.stored);
}

Task<Result<PackedOutcome>> ingest_packed(Session& session, std::string company, bool replace, bool explain,
                                          const Quorums& quorums) {
  CO_TRY_ASSIGN(Destination to, destination_for(session, std::move(company), replace, quorums));
  UploadReader upload(session);
  std::string body;
  CO_TRY(co_await upload.read(body, limits::packed_body_bytes + 1, limits::packed_body_bytes));
  if (body.size() > limits::packed_body_bytes) {
    co_return error(Errc::too_large, "a body of packed chunks may have at most {} bytes", limits::packed_body_bytes);
  }
  CO_TRY_ASSIGN(Shipment shipment, co_await session.compute([&] { return decode_shipment(body); }));
  PackedOutcome outcome;
  if (explain) {
    CO_TRY_ASSIGN(outcome, co_await to.store_and_explain(std::move(shipment)));
  } else {
    CO_TRY_ASSIGN(outcome, co_await to.store(shipment.release(), shipment.erasures));
  }
  co_return outcome;
}

}  // namespace dendro::service
