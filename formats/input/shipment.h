// Slices packed into deliveries, and deliveries gathered into writes.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/sensors/sensors.h"
#include "formats/input/slicer.h"

namespace dendro {

// Where the readings of a delivery came from.
struct Origin {
  Nanos first = 0;
  Nanos last = 0;
  std::uint32_t count = 0;
  std::uint64_t first_line = 0;
  std::string lines;  // Of all readings, as a packed sequence.
};

struct Parcel {
  Delivery delivery;
  Origin origin;
};

// Sorts the rows. Of those at one instant, the first in the file is kept, and the others are counted in `report`.
Parcel pack_slice(DaySlice slice, IngestReport& report);

struct Erasure {
  SeriesName series;
  TimeSpan span;
  DENDRO_FIELDS(series, span)
};

// The deliveries of one write.
class Shipment {
 public:
  Shipment() = default;
  // Deliveries that arrived packed have no origins. Such a shipment takes no more, and overlaps no other.
  explicit Shipment(std::vector<Delivery> deliveries, std::vector<Origin> origins = {})
      : deliveries_(std::move(deliveries)), origins_(std::move(origins)) {}

  bool empty() const { return deliveries_.empty(); }
  const std::vector<Delivery>& deliveries() const { return deliveries_; }
  const std::vector<Origin>& origins() const { return origins_; }
  std::vector<Delivery> release() { return std::move(deliveries_); }
  // False if the parcel would take it past a limit, such as that of the encoded body. An empty one has room for any.
  bool has_room_for(const Parcel& parcel) const;
  void add(Parcel parcel);
  // Sets what that delivery replaces.
  void replace(std::size_t delivery, TimeSpan span);
  // True if both may hold a reading of one series at one instant, so that their order matters.
  bool overlaps(const Shipment& other) const;
  // The outcome of writing this shipment, with conflicts and expired readings named by line.
  Result<IngestReport> explain(const WriteReport& written) const;

  std::vector<Erasure> erasures;  // Carried out after the write.

 private:
  void cover(const SeriesName& series, TimeSpan span);
  void explain_expired(std::uint64_t expired, IngestReport& report) const;

  std::vector<Delivery> deliveries_;
  std::vector<Origin> origins_;
  std::unordered_map<std::uint64_t, TimeSpan> spans_;  // By a hash of the series.
  std::size_t readings_ = 0;
  std::size_t bytes_ = 0;  // At least those of the encoded deliveries.
};

// A shipment as the body of a POST, and the answer to one that accepts this type. See docs/formats.md.
inline constexpr std::string_view packed_type = "application/vnd.dendro.chunks";
// These are in the answer's headers.
inline constexpr std::string_view corrected_header = "X-Dendro-Corrected";
inline constexpr std::string_view erased_header = "X-Dendro-Erased";
inline constexpr std::string_view notice_header = "X-Dendro-Notice";
// Only a cluster of format level 2 takes provisional readings as such, and lines' names.
std::string encode_shipment(const Shipment& shipment, bool of_level_2 = true);
Result<Shipment> decode_shipment(std::string_view body);
Result<WriteReport> decode_write_report(std::string_view body);

// Makes that answer of the reports on a body's parts. It may name millions of conflicts, so it is kept in pieces.
class WriteReportEncoder {
 public:
  // `first` is the index in the body of the part's first delivery.
  void add(const WriteReport& part, std::size_t first);
  bool has_conflicts() const { return conflicts_ > 0; }
  bool has_expired() const { return sums_.expired > 0; }
  std::uint64_t corrected() const { return sums_.corrected; }
  const std::string& notice() const { return sums_.notice; }
  std::deque<std::string> finish() &&;

 private:
  WriteReport sums_;  // Without the conflicts.
  std::size_t conflicts_ = 0;
  std::deque<std::string> pieces_;
};

}  // namespace dendro
