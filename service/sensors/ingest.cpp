#include "service/sensors/ingest.h"

#include <algorithm>
#include <deque>

#include "base/bounded.h"
#include "formats/input/reader.h"
#include "formats/input/replacement.h"
#include "service/failures.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"
#include "service/upload.h"
#include "storage/sensor/chunk.h"

namespace dendro::service {
namespace {

// A round has as many blocks as fit in this much memory, going by those of the round before.
constexpr std::size_t round_bytes = 12 * limits::mib;
constexpr std::size_t round_blocks_max = 6;
// Packed or JSON input may give more blocks than its bytes suggest.
constexpr std::size_t blocks_read_max = 4;
// About what a delivery takes on its way to the replicas, without its names and readings.
constexpr std::size_t delivery_bytes = limits::kib;
// What a reading counts as, however small it is packed.
constexpr std::size_t packed_reading_bytes = 4;

constexpr std::size_t erases_at_once = 16;

// Where one request's shipments go.
struct Destination {
  Session& session;
  Coordinator& cluster;
  std::string company;
  Quorums quorums;
  OnConflict on_conflict = OnConflict::refuse;
  OperationLog log;
  ReadingsPurge purged;

  Task<Result<WriteReport>> store(std::vector<Delivery> deliveries, std::span<const Erasure> erasures) {
    if (log.purges()) note_purged(deliveries, erasures);
    CO_TRY_ASSIGN(WriteReport written,
                  co_await Sensors(cluster).write(company, std::move(deliveries), quorums, on_conflict, &log));
    hide_stored_values(session, company, written);
    const auto erase_one = [this](const Erasure& erasure) { return erase(erasure); };
    const Status erased = co_await run_bounded(session.scope(), erasures, erases_at_once, erase_one);
    if (!erased && is_cluster_failure(erased.error()))
      co_return error(Errc::unknown, "{}; some series may have been erased", erased.error().message);
    CO_TRY(erased);
    co_return written;
  }

  Task<Status> erase(const Erasure& erasure) {
    const DaySelection days{company_bucket(cluster, company).name, exact_filter(erasure.series), erasure.span, quorums,
                            on_conflict == OnConflict::correct};
    co_return co_await erase_days(cluster, days, &log);
  }

  void note_purged(const std::vector<Delivery>& deliveries, std::span<const Erasure> erasures) {
    for (const Erasure& erasure : erasures) purged.add(erasure.series, erasure.span);
    Readings readings;
    for (const Delivery& delivery : deliveries) {
      if (delivery.replaces) purged.add(delivery.series, *delivery.replaces);
      if (on_conflict == OnConflict::replace && unpack_chunk(delivery.chunk, readings))
        purged.add(delivery.series, {readings.times.front(), readings.times.back() + 1});
    }
  }

  Task<Result<OperationOutcome>> finish() {
    const BucketId bucket = company_bucket(cluster, company);
    CO_TRY(co_await purge_readings(cluster, bucket.name, std::move(purged)));
    co_return co_await log.finish(bucket);
  }

  Task<Result<IngestReport>> store_and_explain(Shipment shipment) {
    CO_TRY_ASSIGN(const WriteReport written, co_await store(shipment.deliveries(), shipment.erasures));
    if (written.conflicts.empty() && written.expired == 0) co_return shipment.explain(written);
    co_return co_await session.compute([&] { return shipment.explain(written); });
  }
};

Result<Destination> destination_for(Session& session, std::string company, OnConflict on_conflict, bool replaces,
                                    const Quorums& quorums, const OperationOptions& options, std::string detail = {}) {
  TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  if (replaces) TRY(authorize_removal(session, Resource::company(company)));
  AuditHead head{
      .action = replaces ? "replace" : "ingest", .detail = std::move(detail), .reversal = {UndoMethod::By::steps}};
  TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(company), std::move(head), options,
                                               {.quorums = quorums, .routine = !replaces}));
  return Destination{session, *cluster, std::move(company), quorums, on_conflict, std::move(log)};
}

// About the memory that it takes, with what a SpanReplacement notes of it.
std::size_t bytes_to_withhold(const Shipment& shipment) {
  constexpr std::size_t overhead_bytes = sizeof(Parcel) + 160;
  std::size_t bytes = 0;
  for (const Origin& origin : shipment.origins()) bytes += overhead_bytes + origin.lines.capacity();
  for (const Delivery& delivery : shipment.deliveries()) {
    bytes += 2 * (delivery.series.serial.size() + delivery.series.channel.size()) + delivery.unit.size() +
             delivery.chunk.capacity();
  }
  return bytes;
}

// Takes a file through the steps of a SensorReader in rounds of a few blocks, on the workers.
class FileIngest {
 public:
  FileIngest(Destination& to, ReadOptions options, FileOutcome& outcome)
      : to_(to),
        session_(to.session),
        upload_(to.session),
        held_(to.session),
        reader_(std::move(options)),
        outcome_(outcome),
        writes_(to.session.scope()) {
    blocks_.reserve(round_blocks_max);  // A block must not move.
    blocks_.resize(1);
  }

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
    for (bool needs_bytes = true, last = false; !last;) {
      bytes.clear();
      bool more = true;
      if (needs_bytes) {
        const std::size_t enough =
            std::clamp<std::size_t>(blocks_.size() - 1, 1, blocks_read_max) * limits::block_bytes;
        CO_TRY_ASSIGN(more, co_await upload_.read(bytes, enough));
      }
      CO_TRY_ASSIGN(const auto blocks, co_await session_.compute([&] { return cut(bytes, more); }));
      needs_bytes = blocks.size() < blocks_.size() || reader_.exhausted();
      last = needs_bytes && reader_.ended();
      if (blocks.empty() && !last) continue;
      for (const BlockWork& block : blocks) CO_TRY(upload_.count_text(block.text.size()));
      // The slices of a file that is sorted by time all double their room in the same round.
      const std::size_t wanted = last ? 0 : 2 * reader_.held_bytes() + round_bytes;
      reader_.set_room(limits::upload_held_bytes + held_.grow_toward(wanted));
      CO_TRY(co_await run_round(blocks, last));
    }
    outcome_.report.add(reader_.finish());
    if (reader_.layout().options.replaces_span()) CO_TRY(co_await replace_span());
    co_return ok;
  }

  Task<Status> replace_span() {
    SpanReplacement replacement(reader_.layout().options.span, reader_.rejected());
    if (!replacement.notice().empty()) outcome_.report.notices.push_back(replacement.notice());
    if (!replacement.erases()) to_.on_conflict = OnConflict::replace;
    for (; !withheld_.empty(); withheld_.pop_front()) {
      const auto mark = [&] { return replacement.mark(std::move(withheld_.front())); };
      std::vector<Shipment> marked = co_await session_.compute(mark);
      for (Shipment& shipment : marked) CO_TRY(co_await start_write(std::move(shipment)));
    }
    while (auto erasures = replacement.take_remainder()) CO_TRY(co_await start_write(std::move(*erasures)));
    co_return ok;
  }

  Result<std::span<BlockWork>> cut(std::string_view bytes, bool more) {
    if (!bytes.empty()) TRY(reader_.feed(bytes));
    if (!more) TRY(reader_.feed({}));
    std::size_t count = 0;
    for (; count < blocks_.size(); ++count) {
      TRY_ASSIGN(const bool ready, reader_.cut(blocks_[count]));
      if (!ready) break;
    }
    return std::span<BlockWork>(blocks_).first(count);
  }

  // Each pass takes the blocks as far as gives a few shipments, and has those written.
  Task<Status> run_round(std::span<BlockWork> blocks, bool last) {
    const std::function<void(BlockWork&)> parse = [this](BlockWork& block) { reader_.parse(block); };
    const std::function<void(BlockWork&)> pack = &SensorReader::pack;
    if (blocks.size() > 1) co_await on_workers(blocks, parse);
    std::span<BlockWork> left = blocks;
    for (bool more = true; more;) {
      std::span<BlockWork> packed;
      if (left.size() > 1) {
        packed = co_await session_.compute([&] { return slice(left); });
        co_await on_workers(packed, pack);
      }
      more = co_await session_.compute([&] { return gather(packed, left, last); });
      CO_TRY(count_memory());
      for (; !shipments_.empty(); shipments_.pop_front()) CO_TRY(co_await start_write(std::move(shipments_.front())));
    }
    std::size_t largest = 1;
    for (const BlockWork& block : blocks) largest = std::max(largest, block.bytes());
    blocks_.resize(std::clamp<std::size_t>(round_bytes / largest, 1, round_blocks_max));
    co_return ok;
  }

  // Returns the first blocks, which it has sliced.
  std::span<BlockWork> slice(std::span<BlockWork> blocks) {
    std::size_t count = 0;
    for (std::size_t slices = 0; count < blocks.size() && slices < limits::step_slices; ++count) {
      reader_.slice(blocks[count]);
      slices += blocks[count].slices.size();  // A block that is not finished has as many as end the loop.
    }
    return blocks.first(count);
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

  // Takes the finished blocks out of `left`, and returns whether the round needs another pass. A single block takes
  // all its steps here, which saves it three trips to a worker.
  bool gather(std::span<BlockWork> packed, std::span<BlockWork>& left, bool last) {
    for (BlockWork& block : packed) reader_.gather(block, shipments_);
    if (left.size() == 1) reader_.process(left.front(), shipments_);
    while (!left.empty() && left.front().finished()) left = left.subspan(1);
    const bool more = !left.empty() || (last && reader_.drain(shipments_));
    reader_.forget_faulty_lines();
    for (auto next = shipments_.begin(); outcome_.preview && next != shipments_.end(); ++next)
      outcome_.preview->add(*next);
    // A dry run needs the cluster only to count what it would replace.
    if (outcome_.preview && !reader_.layout().options.replace) shipments_.clear();
    for (; !shipments_.empty() && reader_.layout().options.replaces_span(); shipments_.pop_front()) {
      withheld_bytes_ += bytes_to_withhold(shipments_.front());
      withheld_.push_back(std::move(shipments_.front()));
    }
    return more;
  }

  Status count_memory() {
    std::size_t bytes = std::min(reader_.held_bytes(), limits::upload_held_bytes);
    for (const BlockWork& block : blocks_) bytes += block.bytes();
    for (const Shipment& shipment : shipments_) bytes += shipment.deliveries().size() * delivery_bytes;
    TRY(upload_.count_work(bytes));
    return upload_.count_series(reader_.series_bytes() + withheld_bytes_);
  }

  // One write at a time keeps the file's order. It runs while more is read and parsed.
  Task<Status> start_write(Shipment shipment) {
    CO_TRY(co_await finish_write());
    writes_.start(to_.store_and_explain(std::move(shipment)));
    co_return ok;
  }

  Task<Status> finish_write() {
    if (writes_.running() == 0) co_return ok;
    CO_TRY_ASSIGN(IngestReport written, co_await writes_.next());
    written.faulty_lines = {};
    outcome_.report.add(outcome_.preview ? IngestReport{.replaced = written.replaced} : std::move(written));
    co_return ok;
  }

  Destination& to_;
  Session& session_;
  UploadReader upload_;
  HeldShare held_;
  SensorReader reader_;
  FileOutcome& outcome_;
  std::vector<BlockWork> blocks_;  // As many as the next round may have.
  std::deque<Shipment> shipments_;
  // A span is replaced only once the last row is read, as any row may be rejected.
  std::deque<Shipment> withheld_;
  std::size_t withheld_bytes_ = 0;
  TaskGroup<Result<IngestReport>> writes_;
};

// `first` is the index of its first delivery in the whole body.
Task<Status> store_part(Destination& to, Shipment part, std::size_t first, PackedReport& outcome) {
  if (auto* const report = std::get_if<IngestReport>(&outcome)) {
    CO_TRY_ASSIGN(IngestReport explained, co_await to.store_and_explain(std::move(part)));
    report->add(std::move(explained));
    co_return ok;
  }
  CO_TRY_ASSIGN(const WriteReport written, co_await to.store(part.release(), part.erasures));
  const auto add = [&] {
    std::get<WriteReportEncoder>(outcome).add(written, first);
    return ok;
  };
  if (written.conflicts.empty()) co_return add();
  co_await to.session.compute(add);
  co_return ok;
}

}  // namespace

Task<Result<FileOutcome>> ingest_file(Session& session, std::string company, ReadOptions options,
                                      const Quorums& quorums, OperationOptions operation) {
  const OnConflict on_conflict = options.replaces_span() ? OnConflict::correct
                                 : options.replace       ? OnConflict::replace
                                                         : OnConflict::refuse;
  operation.dry_run = options.dry_run = options.dry_run || operation.dry_run;
  CO_TRY_ASSIGN(Destination to,
                destination_for(session, std::move(company), on_conflict, options.replace, quorums, operation,
                                options.replaces_span() ? describe_selection({}, options.span) : ""));
  FileOutcome outcome;
  if (options.dry_run) outcome.preview.emplace();
  FileIngest ingest(to, std::move(options), outcome);
  outcome.finished = co_await ingest.run();
  if (outcome.finished || !is_cluster_failure(outcome.finished.error())) {
    CO_TRY_ASSIGN(outcome.operation, co_await to.finish());
    co_return outcome;
  }
  if (outcome.report.stored == 0) co_return outcome.finished.error();
  co_return error(Errc::unknown, "{}; {} readings were stored before that, and it is harmless to send all again",
                  outcome.finished.error().message, outcome.report.stored)
      .because(outcome.finished.error().cause);
}

Task<Result<PackedOutcome>> ingest_packed(Session& session, std::string company, OnConflict on_conflict, bool explain,
                                          const Quorums& quorums, const OperationOptions& operation) {
  CO_TRY(authorize_company(session, Right::write, company));
  UploadReader upload(session);
  std::string body;
  CO_TRY(co_await upload.read(body, limits::packed_body_bytes + 1, limits::packed_body_bytes));
  if (body.size() > limits::packed_body_bytes) {
    co_return error(Errc::too_large, "a body of packed chunks may have at most {} bytes", limits::packed_body_bytes);
  }
  CO_TRY_ASSIGN(Shipment shipment, co_await session.compute([&] { return decode_shipment(body); }));
  std::string().swap(body);
  std::vector<Delivery> deliveries = shipment.release();
  const bool replaces = on_conflict != OnConflict::refuse || !shipment.erasures.empty() ||
                        std::ranges::any_of(deliveries, [](const Delivery& each) { return each.replaces.has_value(); });
  CO_TRY_ASSIGN(Destination to,
                destination_for(session, std::move(company), on_conflict, replaces, quorums, operation));
  // Else it could ask what is stored, value by value, and leave no trace.
  if (operation.dry_run) CO_TRY(authorize_company(session, Right::read, to.company));
  std::size_t readings = 0;
  for (const Delivery& delivery : deliveries) readings += chunk_count(delivery.chunk);
  CO_TRY(upload.count_work(deliveries.size() * delivery_bytes + readings * packed_reading_bytes));
  std::vector<std::size_t> ends(1, deliveries.size());
  if (readings > limits::shipment_readings || deliveries.size() > limits::shipment_deliveries) {
    const auto divide = [&] { return Sensors::divide(to.company, deliveries, to.on_conflict); };
    CO_TRY_ASSIGN(ends, co_await session.compute(divide));
  }

  PackedReport outcome;
  if (explain) {
    outcome.emplace<IngestReport>();
  } else {
    outcome.emplace<WriteReportEncoder>();
  }
  for (std::size_t begin = 0; const std::size_t end : ends) {
    const auto some = std::span(deliveries).subspan(begin, end - begin);
    Shipment part(std::vector<Delivery>(std::make_move_iterator(some.begin()), std::make_move_iterator(some.end())));
    if (end == deliveries.size()) part.erasures = std::exchange(shipment.erasures, {});
    const Status stored = co_await store_part(to, std::move(part), begin, outcome);
    if (!stored && begin > 0)
      co_return error(Errc::unknown, "{}; some chunks were stored", stored.error().message)
          .because(stored.error().cause);
    CO_TRY(stored);
    begin = end;
  }
  CO_TRY_ASSIGN(const OperationOutcome done, co_await to.finish());
  co_return PackedOutcome{std::move(outcome), done};
}

void hide_stored_values(const Session& session, const std::string& company, WriteReport& written) {
  if (session.allows(Right::read, Resource::company(company))) return;
  for (Conflict& conflict : written.conflicts) {
    conflict.stored_value = std::numeric_limits<double>::quiet_NaN();
    conflict.stored_flags = 0;
  }
}

}  // namespace dendro::service
