// What marks mean.
#include "coordinator/sensors/marks.h"

#include "base/limits_input.h"
#include "base/text.h"
#include "storage/sensor/day_filter.h"

namespace dendro {

std::string SpanMark::id() const {
  const SpanMark what{serial, channel, span, invalid, reason};
  return fmt::format("{:016x}", hash64(encode(what)));
}

bool SpanMark::is_on(const SeriesName& series) const {
  return matches_any({serial}, series.serial) && matches_any({channel}, series.channel);
}

Status check_mark(const SpanMark& mark) {
  TRY(check_name_pattern("serial", mark.serial));
  TRY(check_name_pattern("channel", mark.channel));
  if (mark.span.from >= mark.span.to || !all_time.covers(mark.span))
    return error(Errc::invalid, "the mark's span is empty");
  if (trimmed(mark.reason).empty()) return error(Errc::invalid, "a mark needs a reason");
  for (const std::string* text : {&mark.reason, &mark.author}) {
    if (text->size() > limits::mark_text_bytes || !is_utf8(*text))
      return error(Errc::invalid, "a mark's reason and its author are each at most {} bytes of UTF-8",
                   limits::mark_text_bytes);
  }
  return ok;
}

Marks::Marks(std::vector<SpanMark> marks, std::vector<Profile> profiles)
    : marks_(std::move(marks)), profiles_(std::move(profiles)) {
  std::ranges::stable_sort(marks_, {}, [](const SpanMark& mark) { return mark.span.from; });
  for (const SpanMark& mark : marks_) {
    if (!mark.invalid) continue;
    if (is_exact(mark.serial)) {
      by_serial_.emplace(without_escapes(mark.serial), &mark);
    } else {
      by_pattern_.push_back(&mark);
    }
  }
}

std::vector<TimeSpan> Marks::invalid_spans(const SeriesName& series) const {
  std::vector<const SpanMark*> candidates = by_pattern_;
  for (auto [next, end] = by_serial_.equal_range(series.serial); next != end; ++next)
    candidates.push_back(next->second);
  std::ranges::sort(candidates);
  std::vector<TimeSpan> spans;
  for (const SpanMark* const mark : candidates) {
    if (!mark->is_on(series)) continue;
    if (spans.empty() || spans.back().to < mark->span.from) spans.push_back(mark->span);
    spans.back() = hull(spans.back(), mark->span);
  }
  return spans;
}

std::vector<TimeSpan> parts_outside(TimeSpan span, const std::vector<TimeSpan>& spans) {
  std::vector<TimeSpan> parts;
  for (auto next = std::ranges::upper_bound(spans, span.from, {}, &TimeSpan::to);
       next != spans.end() && next->from < span.to; ++next) {
    if (span.from < next->from) parts.push_back({span.from, next->from});
    span.from = next->to;
  }
  if (span.from < span.to) parts.push_back(span);
  return parts;
}

}  // namespace dendro
