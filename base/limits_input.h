// The limits of reading sensor files, and of printing readings.
#pragma once

#include "base/limits.h"

namespace dendro::limits {

inline constexpr std::size_t layout_bytes = 4 * mib;  // How far a file is read before its layout is decided.
inline constexpr std::size_t layout_rows = 1000;      // The table must begin within these.
inline constexpr std::size_t block_bytes = 512 * kib;
inline constexpr std::size_t row_bytes = mib;
inline constexpr std::size_t quoted_cell_bytes = 896 * kib;  // More than any value of a record is exported as.
inline constexpr std::size_t string_field_bytes = 64 * kib;  // In line protocol.
inline constexpr std::size_t trailer_bytes = 16 * kib;       // Of text under a table.
inline constexpr std::size_t columns_max = 10'000;

// What cannot be read as it streams: an archive, a workbook, XML, and JSON that wraps its records.
inline constexpr std::size_t whole_upload_bytes = 32 * mib;  // On a node.
inline constexpr std::size_t whole_file_bytes = 512 * mib;   // In a command.
inline constexpr std::size_t archive_members = 10'000;
inline constexpr std::size_t document_depth = 32;
inline constexpr std::size_t inherited_bytes = 4 * kib;  // What the records in a list take from around it.

inline constexpr std::size_t doubted_readings = 65'536;  // That may be markers, and wait for their series' range.

// What one reader holds back in order to make large chunks.
inline constexpr std::size_t held_bytes = 80 * mib;
inline constexpr std::size_t held_slices = 65'536;

// A little text can stand for very many readings, series or days. So the steps of a reader stop at these, and go on
// once what they have made is out of the way.
inline constexpr std::size_t step_readings = 131'072;
inline constexpr std::size_t step_label_bytes = 16 * mib;
inline constexpr std::size_t step_slices = 4096;
inline constexpr std::size_t kept_label_bytes = 11 * mib;  // From one step to the next.
inline constexpr std::size_t live_step_bytes = 2 * mib;    // Of names and readings, as LiveBlock::bytes() counts.

// One write. The readings are few enough for a reply that names each as a conflict to stay within msgpack_items.
inline constexpr std::size_t shipment_readings = 524'288;
inline constexpr std::size_t shipment_deliveries = 4096;
inline constexpr std::size_t shipment_erasures = 256;
inline constexpr std::size_t packed_body_bytes = 32 * mib;

inline constexpr std::size_t spared_readings = 10'000;  // The rejected ones that replacing a span steps round.

// Of an upload that a node reads. What it may hold back beyond its own comes from a pool of the node's.
inline constexpr std::size_t upload_held_bytes = 6 * mib;
inline constexpr std::size_t pooled_held_bytes = 64 * mib;
inline constexpr std::size_t upload_series_bytes = 32 * mib;  // What it must remember until its end.

inline constexpr std::size_t listed_problems = 100;
inline constexpr std::size_t lines_of_a_kind = 5;
inline constexpr std::size_t previewed_series = 10'000;
inline constexpr std::size_t printed_readings = 32'768;       // Rows are printed and sent in steps of about this many.
inline constexpr std::size_t listed_series = 2048;            // Likewise for lists of series.
inline constexpr std::size_t whole_answer_bytes = 256 * kib;  // A longer answer is streamed.

inline constexpr std::size_t company_profiles = 1000;
inline constexpr std::size_t profile_bytes = 16 * kib;
inline constexpr std::size_t company_marks = 10'000;
inline constexpr std::size_t mark_text_bytes = 1024;  // Of its reason, and of its author.

}  // namespace dendro::limits
