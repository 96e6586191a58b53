// InfluxDB's line protocol: "measurement,tag=x field=1,other=2i 1700000000000000000". One line is a point.
#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/read_options.h"
#include "formats/input/report.h"
#include "formats/input/row_labels.h"

namespace dendro {

// The readings of one line. The names are checked, and last as long as the text and the scanner do.
struct Point {
  struct Field {
    std::string_view channel;
    double value = 0;
  };
  std::string_view name;    // The measurement and its sorted tags, with their escapes.
  std::string_view serial;  // That name, or the value of the serial tag.
  Nanos time = 0;
  std::uint32_t flags = 0;
  std::uint64_t line = 0;  // From zero.
  std::vector<Field> fields;
  std::vector<std::string_view> bad_channels;  // Only if a span is replaced: those whose values are rejected.
};

class PointScanner {
 public:
  // Requires text that is empty or ends in '\n'. What is rejected, missing or left out is counted in `report`.
  PointScanner(std::string_view text, const ReadOptions& options, IngestReport& report);

  // Reads the next point that has readings to store, or bad channels. False at the end.
  bool next(Point& point);
  std::uint64_t lines() const { return lines_; }
  // Whether a point's serial may be other than its name.
  bool renames() const { return !serial_tag_.empty(); }
  std::size_t bytes_left() const { return end_ - next_; }

 private:
  struct Tag {
    std::string_view key;
    std::string_view whole;
  };

  // These move next_ on. They return null, or why the line is malformed.
  const char* read_point(Point& point);
  const char* read_with_lone_backslashes(const char* first, const char* fault, Point& point);
  const char* read_series(Point& point);
  const char* read_fields(Point& point);
  const char* read_flags(Point& point);
  const char* read_other_value(std::string_view channel, Point& point);
  const char* read_time(Point& point);
  const char* infer_unit(Nanos& time);
  // Up to an unescaped comma, equals sign or space, or to the line's end.
  std::string_view take_name();
  std::string_view unescaped(std::string_view name);
  const char* rebuild_name(std::string_view measurement, Point& point);
  // Empty if the line has no such tag.
  std::string_view tag_value(std::string_view measurement, std::string_view key);
  const char* name_by_tags(std::string_view measurement, Point& point);
  const char* complete_channel(std::string_view& channel);
  const char* check_name(const char* what, std::string_view name);
  const char* fail(std::string reason);
  bool accept(Point& point);

  const ReadOptions& options_;
  IngestReport& report_;
  const char* next_;
  const char* end_;
  std::string_view serial_tag_;
  std::vector<std::string_view> channel_tags_;
  std::uint64_t lines_ = 0;
  std::forward_list<std::string> built_names_;
  Nanos noticed_unit_ = 1;
  bool noticed_untagged_ = false;

  // Of the line being read.
  std::vector<Tag> tags_;
  ChannelTags channel_start_;  // The values of its channel tags.
  bool unusual_ = false;       // A name had an escape, or a byte that is not printable ASCII.
  bool backslashes_pair_ = true;
  std::string failure_;
  std::string bad_value_;
  std::uint64_t missing_ = 0;
};

// True if the first lines of `head` have the form of points.
bool is_line_protocol(std::string_view head);
// The length of the first point, or of all whole points, with the line end. A string field may span lines.
std::size_t first_point(std::string_view text);
std::size_t whole_points(std::string_view text);

}  // namespace dendro
