// ingest_file().
#include <algorithm>
#include <deque>

#include "base/text.h"
#include "formats/input/bytes/file_kinds.h"
#include "formats/input/reader.h"
#include "formats/input/replacement.h"
#include "service/failures.h"
#include "service/sensors/destination.h"
#include "service/sensors/ingest.h"
#include "service/upload.h"

namespace dendro::service {
namespace {

// A round has as many blocks as fit in this much memory, going by those of the round before.
constexpr std::size_t round_bytes = 12 * limits::mib;
constexpr std::size_t round_blocks_max = 6;
// Packed or JSON input may give more blocks than its bytes suggest.
constexpr std::size_t blocks_read_max = 4;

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

struct PartOutcome {
  IngestReport report;
  std::optional<Preview> preview;
};

// Takes a file through the steps of a SensorReader in rounds of a few blocks, on the workers.
class FileIngest {
 public:
  FileIngest(Destination& to, UploadReader& upload, ReadOptions options, PartOutcome& outcome)
      : to_(to),
        session_(to.session),
        upload_(upload),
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
    outcome_.report.open = reader_.open();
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
      CO_TRY(upload_.count_work(reader_.document_bytes()));
      needs_bytes = blocks.size() < blocks_.size() || reader_.exhausted();
      last = needs_bytes && reader_.ended();
      if (blocks.empty() && !last) continue;
      for (const BlockWork& block : blocks) CO_TRY(upload_.count_text(block.text.size()));
      // The slices of a file that is sorted by time all double their room in the same round.
      const std::size_t wanted = last ? 0 : 2 * reader_.held_bytes() + round_bytes;
      reader_.set_room(limits::upload_held_bytes + held_.grow_toward(wanted));
      CO_TRY(co_await run_round(blocks, last));
    }
    CO_TRY_ASSIGN(IngestReport read, reader_.finish());
    outcome_.report.add(std::move(read));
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
  UploadReader& upload_;
  HeldShare held_;
  SensorReader reader_;
  PartOutcome& outcome_;
  std::vector<BlockWork> blocks_;  // As many as the next round may have.
  std::deque<Shipment> shipments_;
  // A span is replaced only once the last row is read, as any row may be rejected.
  std::deque<Shipment> withheld_;
  std::size_t withheld_bytes_ = 0;
  TaskGroup<Result<IngestReport>> writes_;
};

// Reads an upload, or each of its parts, with the options that fit it.
class UploadIngest {
 public:
  UploadIngest(Destination& to, const FileAnswers* answers, FileOutcome& outcome)
      : to_(to), upload_(to.session), answers_(answers), outcome_(outcome) {}

  Task<Status> run(ReadOptions options) {
    const std::string path = answers_ != nullptr ? answers_->path : "";
    Answers::ForFile whole{std::move(options)};
    CO_TRY_ASSIGN(const std::string_view head, co_await upload_.peek(file_kind_bytes));
    const bool has_parts = is_zip(head);
    const Status answered = co_await answer(path, whole);
    if (!has_parts) CO_TRY(answered);  // Else the serial may be in the paths of its parts.
    CO_TRY_ASSIGN(const std::vector<InputPart> parts, co_await upload_.parts(whole.options, outcome_.report.open));
    if (parts.empty()) co_return co_await ingest({}, std::move(whole));
    if (parts.size() > 1 && whole.options.replaces_span())
      co_return error(Errc::invalid, "to replace a span with several files or sheets, use `dendro ingest`");
    Status first_failure = ok;
    for (const InputPart& part : parts) {
      const Status done = co_await ingest_part(part, path, whole);
      if (!done && is_cluster_failure(done.error())) co_return done;
      if (!done && done.error().cause == Cause::no_readings) {
        outcome_.report.notice(fmt::format("{}: {}", part.name(), done.error().message));
      } else if (!done && first_failure) {
        first_failure = error(done.error().code, "{}: {}", part.name(), done.error().message);
      }
    }
    co_return first_failure;
  }

 private:
  Task<Status> answer(std::string path, Answers::ForFile& found) {
    if (answers_ == nullptr) co_return ok;
    CO_TRY_ASSIGN(const std::string_view head,
                  co_await upload_.peek(answers_->answers.chooses_by_header() ? profile_head_bytes : 0));
    const bool dry_run = found.options.dry_run;
    CO_TRY_ASSIGN(found,
                  co_await to_.session.look_up([&] { return answers_->answers.for_file(path, head, found.profile); }));
    found.options.dry_run = dry_run;
    co_return ok;
  }

  Task<Status> ingest_part(const InputPart& part, const std::string& path, Answers::ForFile found) {
    CO_TRY(co_await upload_.turn_to(part));
    CO_TRY(co_await answer(part.path_in(path), found));
    found.options = part.adapt(std::move(found.options));
    co_return co_await ingest(part.name(), std::move(found));
  }

  Task<Status> ingest(std::string name, Answers::ForFile found) {
    PartOutcome part;
    if (!found.profile.empty()) part.report.notice("it is read with the profile " + in_quotes(found.profile));
    if (found.options.dry_run) part.preview.emplace();
    FileIngest file(to_, upload_, std::move(found.options), part);
    Status done = co_await file.run();
    name.empty() ? outcome_.report.add(std::move(part.report)) : outcome_.report.add_file(name, std::move(part.report));
    if (done && part.preview && outcome_.previews.size() < limits::listed_problems)
      outcome_.previews.push_back(std::move(*part.preview));
    co_return done;
  }

  Destination& to_;
  UploadReader upload_;
  const FileAnswers* answers_;
  FileOutcome& outcome_;
};

}  // namespace

Task<Result<FileOutcome>> ingest_file(Session& session, std::string company, ReadOptions options,
                                      const Quorums& quorums, OperationOptions operation, const FileAnswers* answers) {
  const OnConflict on_conflict = options.replaces_span() ? OnConflict::correct
                                 : options.replace       ? OnConflict::replace
                                                         : OnConflict::refuse;
  operation.dry_run = options.dry_run = options.dry_run || operation.dry_run;
  CO_TRY_ASSIGN(Destination to,
                destination_for(session, std::move(company), on_conflict, options.replace, quorums, operation,
                                options.replaces_span() ? describe_selection({}, options.span) : ""));
  FileOutcome outcome;
  UploadIngest ingest(to, answers, outcome);
  outcome.finished = co_await ingest.run(std::move(options));
  if (outcome.finished || !is_cluster_failure(outcome.finished.error())) {
    CO_TRY_ASSIGN(outcome.operation, co_await to.finish());
    co_return outcome;
  }
  if (outcome.report.stored == 0) co_return outcome.finished.error();
  co_return error(Errc::unknown, "{}; {} readings were stored before that, and it is harmless to send all again",
                  outcome.finished.error().message, outcome.report.stored)
      .because(outcome.finished.error().cause);
}

}  // namespace dendro::service
