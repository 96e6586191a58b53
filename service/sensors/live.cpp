#include "service/sensors/live.h"

#include "base/limits_input.h"
#include "coordinator/sensors/single_readings.h"
#include "formats/input/blocks.h"
#include "formats/input/lines/live.h"
#include "service/sensors/companies.h"
#include "service/sensors/ingest.h"
#include "service/upload.h"

namespace dendro::service {
namespace {

class LiveWrite {
 public:
  LiveWrite(Session& session, Coordinator& cluster, std::string company, Quorums quorums, const ReadOptions& options)
      : session_(session),
        cluster_(cluster),
        sensors_(cluster),
        company_(std::move(company)),
        quorums_(quorums),
        options_(options),
        cutter_(options) {}

  Task<Result<IngestReport>> run() {
    UploadReader body(session_);
    std::string bytes;
    for (bool more = true; more;) {
      bytes.clear();
      CO_TRY_ASSIGN(more, co_await body.read(bytes, limits::block_bytes));
      for (bool fed = false, drained = false; !drained; fed = true) {
        std::optional<LiveBlock> block;
        SingleReadings singles = sensors_.single_readings(company_);
        const auto step = [&]() -> Status {
          if (!fed && !bytes.empty()) TRY(cutter_.feed(bytes));
          if (!fed && !more) TRY(cutter_.feed({}));
          TRY_ASSIGN(const bool ready, cutter_.take(text_));
          drained = !ready || cutter_.exhausted();
          if (ready) block.emplace(text_, line_, options_, limits::live_step_bytes);
          if (ready && block->sightings().empty()) block->offer(singles);
          return ok;
        };
        CO_TRY(co_await session_.compute(step));
        if (!block) continue;
        CO_TRY(body.count_text(text_.size()));
        CO_TRY(body.count_work(block->bytes()));
        CO_TRY(co_await write(*block, singles));
        while (block->has_more()) CO_TRY(co_await write_next(*block));
        report_.faulty_lines = {};
        line_ += block->lines();
      }
    }
    co_return std::move(report_);
  }

 private:
  Task<Status> write_next(LiveBlock& block) {
    SingleReadings singles = sensors_.single_readings(company_);
    co_await session_.compute([&] {
      block.advance();
      if (block.sightings().empty()) block.offer(singles);
      return ok;
    });
    co_return co_await write(block, singles);
  }

  // If the block has sightings, its readings have yet to be offered.
  Task<Status> write(LiveBlock& block, SingleReadings& singles) {
    if (block.sightings().empty()) co_return co_await write_offered(block, singles);
    LineReview review(cluster_, company_, quorums_, nullptr);
    CO_TRY_ASSIGN(const std::vector<bool> strangers, co_await review.find_strangers(block.sightings()));
    if (const auto first = std::ranges::find(strangers, true); first != strangers.end())
      report_.notice(stranger_notice(block.sightings()[first - strangers.begin()]));
    co_await session_.compute([&] {
      block.keep_apart(strangers);
      block.offer(singles);
      return ok;
    });
    CO_TRY(co_await write_offered(block, singles));
    co_return co_await review.keep();
  }

  // The readings that a quorum finds plainly new are stored at once. The others go the way of any delivery, which
  // tells duplicates from conflicts.
  Task<Status> write_offered(LiveBlock& block, const SingleReadings& singles) {
    CO_TRY_ASSIGN(const std::vector<bool> doubted, co_await sensors_.write_singles(singles, quorums_));
    const auto ship = [&] { return block.ship(report_); };
    if (block.take_back(doubted) == 0) {
      ship();
      co_return ok;
    }
    const std::vector<Shipment> shipments = co_await session_.compute(ship);
    for (const Shipment& shipment : shipments) {
      CO_TRY_ASSIGN(WriteReport written, co_await sensors_.write(company_, shipment.deliveries(), quorums_));
      if (written.conflicts.empty() && written.expired == 0) continue;
      hide_stored_values(session_, company_, written);
      const auto explain = [&] { return shipment.explain(written); };
      CO_TRY_ASSIGN(IngestReport explained, co_await session_.compute(explain));
      report_.add(std::move(explained));
    }
    co_return ok;
  }

  Session& session_;
  Coordinator& cluster_;
  Sensors sensors_;
  std::string company_;
  Quorums quorums_;
  const ReadOptions& options_;
  BlockCutter cutter_;
  std::string text_;
  std::uint64_t line_ = 1;  // The first of text_.
  IngestReport report_;
};

}  // namespace

Task<Result<IngestReport>> write_lines(Session& session, std::string company, const ReadOptions& options,
                                       const Quorums& quorums) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  LiveWrite write(session, *cluster, std::move(company), quorums, options);
  co_return co_await write.run();
}

}  // namespace dendro::service
