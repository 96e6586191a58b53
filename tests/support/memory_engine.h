#pragma once

#include <functional>
#include <map>

#include "base/bytes.h"
#include "storage/engine/engine.h"

namespace dendro {

// An engine in memory, for one thread, whose syncs a test can delay, fail or cut short. The entries of its journal are
// rows too.
class MemoryEngine final : public Engine, private Journal {
 public:
  static constexpr char journal_section = 'l';
  using Rows = std::map<std::string, Row, std::less<>>;
  enum class Sync : std::uint8_t { succeeds, fails_unwritten, fails_written };

  // Runs inside commit(), while the batch is neither readable nor durable.
  std::function<Sync()> on_sync = [] { return Sync::succeeds; };
  std::function<bool()> cache_hits = [] { return true; };
  std::function<void(const Batch&)> on_write = [](const Batch& /*batch*/) {};
  bool full = false;
  // What condition() tells. Whoever sets it also makes the work that slow.
  std::function<DiskCondition()> delays = [] { return DiskCondition(); };
  // If set, the rows that lie on bad sectors.
  std::function<bool(std::string_view row)> unreadable;

  std::shared_ptr<const Rows> rows() const { return rows_; }

  Result<Row> get(std::string_view key) override {
    const auto found = rows_->find(key);
    if (found != rows_->end()) TRY(check_readable(key));
    return found == rows_->end() ? Row() : found->second;
  }

  std::optional<Row> peek(std::string_view key) override {
    if (!cache_hits() || (unreadable && unreadable(key))) return std::nullopt;
    return *get(key);
  }

  std::unique_ptr<Cursor> cursor(Walk /*walk*/) override { return std::make_unique<RowsCursor>(*this); }

  Status commit(const Batch& batch) override {
    const Sync sync = failed_ ? Sync::fails_unwritten : on_sync();
    if (batch.basis && batch.basis != recoveries_) return error(Errc::storage, "the engine has just recovered");
    if (sync == Sync::succeeds && !failed_) {
      write(batch);
      return ok;
    }
    if (sync == Sync::fails_written && !failed_) limbo_ = batch;
    failed_ = true;
    return error(Errc::storage, "the sync failed");
  }

  Journal& journal() override { return *this; }

  // Ends a failure, as reopening the database does.
  void recover() {
    if (!std::exchange(failed_, false)) return;
    write(std::exchange(limbo_, {}));
    ++recoveries_;
  }
  std::uint64_t recoveries() const override { return recoveries_; }

  Status accepts_writes() override {
    return full || failed_ ? error(Errc::storage, "the disk is full or failing") : Status(ok);
  }

  std::uint64_t size(std::string_view from, std::string_view to) override {
    std::uint64_t bytes = 0;
    for (auto row = rows_->lower_bound(from); row != rows_->end() && row->first < to; ++row) {
      bytes += row->first.size() + row->second->size();
    }
    return bytes;
  }

  void compact() override {}

  DiskCondition condition() const override {
    DiskCondition condition = delays();
    condition.nearly_full = full;
    condition.failing = failed_;
    return condition;
  }
  Status intact() const override { return damaged_ ? error(Errc::corrupt, "a row cannot be read") : Status(ok); }
  bool salvaged() const override { return salvaged_; }
  Status mark_mended() override {
    salvaged_ = false;
    return ok;
  }
  // As a salvage after damage does.
  void lose(const std::function<bool(const std::string& row)>& lost) {
    rows_ = std::make_shared<Rows>(*rows_);
    std::erase_if(*rows_, [&](const auto& row) { return lost(row.first); });
    salvaged_ = true;
    damaged_ = false;
    unreadable = nullptr;
  }
  // As a copy that is put back does.
  void put_back(const std::string& row, Row value) { write({{{row, std::move(value)}}}); }

 private:
  class RowsCursor final : public Cursor {
   public:
    explicit RowsCursor(MemoryEngine& engine) : engine_(engine), rows_(engine.rows_), at_(rows_->end()) {}
    void seek(std::string_view key) override { move_to(rows_->lower_bound(key)); }
    void next() override { move_to(std::next(at_)); }
    bool valid() const override { return status_ && at_ != rows_->end(); }
    std::string_view key() const override { return at_->first; }
    std::string_view value() const override { return *at_->second; }
    Status status() const override { return status_; }

   private:
    void move_to(Rows::const_iterator row) {
      at_ = row;
      if (valid()) status_ = engine_.check_readable(at_->first);
    }

    MemoryEngine& engine_;
    Status status_ = ok;
    std::shared_ptr<const Rows> rows_;
    Rows::const_iterator at_;
  };

  Status check_readable(std::string_view row) {
    if (!unreadable || !unreadable(row)) return ok;
    damaged_ = true;
    return intact();
  }

  static std::string start_of(JournalSegment segment) {
    std::string row{journal_section};
    append_big_endian(row, segment.lane);
    append_big_endian(row, segment.number);
    return row;
  }
  Rows rows_from(const std::string& start) const {
    return {rows_->lower_bound(start), rows_->lower_bound(after_prefix(start))};
  }

  Status append(JournalSegment segment, std::string_view entry) override {
    std::string row = start_of(segment);
    append_big_endian(row, ++entries_);
    Batch batch;
    batch.put(std::move(row), std::string(entry));
    return commit(batch);
  }
  Result<std::vector<JournalSegment>> list() override {
    std::vector<JournalSegment> segments;
    for (const auto& [row, entry] : rows_from({journal_section})) {
      const JournalSegment segment{load_big_endian<std::uint32_t>(row, 1), load_big_endian<std::uint64_t>(row, 5)};
      if (segments.empty() || segments.back() != segment) segments.push_back(segment);
    }
    return segments;
  }
  Status read(JournalSegment segment, const std::function<Status(std::string_view entry)>& take) override {
    for (const auto& [row, entry] : rows_from(start_of(segment))) {
      TRY(check_readable(row));
      TRY(take(*entry));
    }
    return ok;
  }
  Status remove(JournalSegment segment) override {
    Batch batch;
    for (const auto& [row, entry] : rows_from(start_of(segment))) batch.erase(row);
    return commit(batch);
  }

  void write(const Batch& batch) {
    on_write(batch);
    if (rows_.use_count() > 1) rows_ = std::make_shared<Rows>(*rows_);
    for (const Batch::Change& change : batch.changes) {
      if (change.value) {
        (*rows_)[change.key] = change.value;
      } else {
        rows_->erase(change.key);
      }
    }
  }

  std::shared_ptr<Rows> rows_ = std::make_shared<Rows>();
  bool failed_ = false;
  bool salvaged_ = false;
  bool damaged_ = false;
  Batch limbo_;
  std::uint64_t entries_ = 0;
  std::uint64_t recoveries_ = 0;
};

}  // namespace dendro
