// Marks on spans of series. A company's are the cells of one record. The document says when they last changed, and each
// node keeps all of them as of then, on its disk too, so that a query needs no other node for them.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "coordinator/coordinator.h"
#include "coordinator/operations/step_log.h"
#include "coordinator/sensors/profile.h"
#include "storage/sensor/series_key.h"
#include "vnode/background.h"

namespace dendro {

struct SpanMark {
  // Patterns, as in a SeriesFilter.
  std::string serial;
  std::string channel;
  TimeSpan span;
  bool invalid = false;  // Queries leave its readings out.
  std::string reason;
  std::string author;
  std::string token;
  std::int64_t created = 0;
  DENDRO_FIELDS(serial, channel, span, invalid, reason, author, token, created)

  // It follows from what is marked and why, so making a mark again changes nothing.
  std::string id() const;
  bool is_on(const SeriesName& series) const;
};

Status check_mark(const SpanMark& mark);

// All of one company's, with its profiles.
class Marks {
 public:
  explicit Marks(std::vector<SpanMark> marks, std::vector<Profile> profiles = {});
  Marks(const Marks&) = delete;
  Marks& operator=(const Marks&) = delete;

  // By their start.
  const std::vector<SpanMark>& all() const { return marks_; }
  // By their name.
  const std::vector<Profile>& profiles() const { return profiles_; }
  // The spans of the series that are invalid, in order and apart.
  std::vector<TimeSpan> invalid_spans(const SeriesName& series) const;
  bool hides_any() const { return !by_serial_.empty() || !by_pattern_.empty(); }

 private:
  std::vector<SpanMark> marks_;
  std::vector<Profile> profiles_;
  // The invalid ones.
  std::multimap<std::string, const SpanMark*> by_serial_;
  std::vector<const SpanMark*> by_pattern_;
};

// The parts of `span` that lie outside spans which are in order and apart.
std::vector<TimeSpan> parts_outside(TimeSpan span, const std::vector<TimeSpan>& spans);

// What a node knows of them, by the bucket of their company. Any thread may call.
class KnownMarks {
 public:
  // Null if it has none that are as late as that epoch.
  std::shared_ptr<const Marks> find(const std::string& bucket, std::uint64_t epoch) const;
  void learn(const std::string& bucket, std::uint64_t epoch, std::shared_ptr<const Marks> marks);
  // Returns the buckets that it had marks of, and that the document has none of.
  std::vector<std::string> forget_all_but(const Document& document);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<std::uint64_t, std::shared_ptr<const Marks>>> marks_;
};

// Never null. It waits only on a node that has yet to hear of the last change.
Task<Result<std::shared_ptr<const Marks>>> marks_of(Coordinator& coordinator, const std::string& bucket);

struct MarksChange {
  std::vector<SpanMark> added;
  std::vector<SpanMark> removed;
  std::vector<Profile> added_profiles;    // One whose name stays in use is passed over.
  std::vector<Profile> removed_profiles;  // One that has changed since stays.
  DENDRO_FIELDS(added, removed, since<2>(added_profiles), since<2>(removed_profiles))
};
// Returns once every node that is up applies it. Harmless to repeat. `log` may be null. Of format level 2.
Task<Status> change_marks(Coordinator& coordinator, const std::string& bucket, MarksChange change, StepLog* log);
// Makes every node that is up drop what it knows of the company's marks, profiles and descriptions.
Task<Status> announce_change(Coordinator& coordinator, const std::string& bucket);

// Fetches the marks that have changed, so that they are here before a query needs them.
BackgroundJob marks_job(Coordinator& coordinator);

}  // namespace dendro
