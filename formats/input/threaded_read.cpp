#include "formats/input/threaded_read.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/limits_input.h"

namespace dendro {
namespace {

// Lets the holders of tickets 0, 1, 2 and so on through a step, one at a time and in that order.
class Turns {
 public:
  template <class Step>
  void take(std::uint64_t ticket, Step step) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == ticket; });
    step();
    ++next_;
    lock.unlock();
    changed_.notify_all();
  }

  // Waits for the turn, and keeps it.
  void wait(std::uint64_t ticket) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == ticket; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t next_ = 0;
};

class ThreadedRead {
 public:
  ThreadedRead(SensorReader& reader, const ByteSource& source, const ShipmentSink& sink)
      : reader_(reader), source_(source), sink_(sink) {}

  Result<IngestReport> run(std::size_t threads) {
    do {
      paused_ = false;
      {
        std::vector<std::jthread> others;
        for (std::size_t i = 1; i < threads; ++i) others.emplace_back([this] { work(); });
        work();
      }
      TRY(cutting_);
      TRY(shipping_);
      for (bool more = true; more;) {
        more = reader_.drain(shipments_);
        ship();
        TRY(shipping_);
      }
    } while (paused_);
    return reader_.finish();
  }

 private:
  void work() {
    BlockWork block;
    for (bool going = true; going;) {
      const auto ticket = cut(block);
      if (!ticket) return;
      reader_.parse(block);
      slicing_.take(*ticket, [&] { slice_whole(block, *ticket); });
      SensorReader::pack(block);
      gathering_.take(*ticket, [&] {
        reader_.gather(block, shipments_);
        going = ship();
      });
    }
  }

  // No later block can be sliced meanwhile, so none is in the way of gathering this one's passes.
  void slice_whole(BlockWork& block, std::uint64_t ticket) {
    for (reader_.slice(block); !block.finished(); reader_.slice(block)) {
      SensorReader::pack(block);
      gathering_.wait(ticket);
      reader_.gather(block, shipments_);
      ship();
    }
  }

  // The block's ticket, or nothing if there are no more.
  std::optional<std::uint64_t> cut(BlockWork& block) {
    const std::lock_guard lock(cut_mutex_);
    if (!cutting_) return std::nullopt;
    const Result<bool> found = read_block(block);
    if (!found) cutting_ = found.error();
    return found && *found ? std::optional(tickets_++) : std::nullopt;
  }

  Result<bool> read_block(BlockWork& block) {
    while (true) {
      TRY_ASSIGN(const bool ready, reader_.cut(block));
      if (ready || reader_.ended() || paused_) return ready;
      TRY_ASSIGN(const std::size_t size, source_(buffer_));
      paused_ = size == source_pauses;
      if (paused_) {
        reader_.pause();
      } else {
        TRY(reader_.feed({buffer_.data(), size}));
      }
    }
  }

  bool ship() {
    for (; !shipments_.empty(); shipments_.pop_front()) {
      if (shipping_) shipping_ = sink_(std::move(shipments_.front()));
    }
    return static_cast<bool>(shipping_);
  }

  SensorReader& reader_;
  const ByteSource& source_;
  const ShipmentSink& sink_;

  std::mutex cut_mutex_;
  std::vector<char> buffer_ = std::vector<char>(limits::block_bytes / 4);
  std::uint64_t tickets_ = 0;
  Status cutting_ = ok;
  bool paused_ = false;

  Turns slicing_;

  Turns gathering_;
  std::deque<Shipment> shipments_;
  Status shipping_ = ok;
};

}  // namespace

Result<IngestReport> read_on_threads(SensorReader& reader, std::size_t threads, const ByteSource& source,
                                     const ShipmentSink& sink) {
  return ThreadedRead(reader, source, sink).run(threads);
}

}  // namespace dendro
