#include "ring/document/bucket_props.h"

namespace dendro {
namespace {

template <class T>
void fall_back(std::optional<T>& own, const std::optional<T>& fallback) {
  if (!own) own = fallback;
}

void fall_back(std::string& own, const std::string& fallback) {
  if (own.empty()) own = fallback;
}

void fall_back(std::map<std::string, std::string>& own, const std::map<std::string, std::string>& fallback) {
  own.insert(fallback.begin(), fallback.end());
}

void fall_back(Quorums& own, const Quorums& fallback) { own = inherit(own, fallback); }

template <class Record>
Record inherit_fields(Record own, const Record& fallback) {
  const auto each = [&](auto&... mine) {
    std::apply([&](const auto&... theirs) { (fall_back(mine, theirs), ...); }, fallback.fields());
  };
  std::apply(each, own.fields());
  return own;
}

}  // namespace

Quorums inherit(Quorums own, const Quorums& fallback) { return inherit_fields(own, fallback); }
BucketProps inherit(BucketProps own, const BucketProps& fallback) { return inherit_fields(std::move(own), fallback); }

std::map<std::string, std::string> objections_to(const BucketProps* before, const BucketProps& after) {
  std::map<std::string, std::string> reasons;
  const auto precision = [](const BucketProps& props) { return props.hll_precision.value_or(hll_precision_default); };
  if (after.datatype && after.allow_mult != true) reasons["allow_mult"] = "a data type needs allow_mult=true";
  if (after.datatype && after.last_write_wins == true) reasons["last_write_wins"] = "not possible for a data type";
  if (after.datatype && after.write_once == true) reasons["write_once"] = "not possible for a data type";
  if (after.hll_precision && after.datatype != DataType::hll) reasons["hll_precision"] = "only for the data type hll";
  if (before == nullptr) return reasons;
  const char* const fixed = "can be set only when a bucket type is created";
  if (after.datatype != before->datatype) reasons = {{"datatype", fixed}};
  if (after.write_once.value_or(false) != before->write_once.value_or(false)) reasons["write_once"] = fixed;
  if (precision(after) > precision(*before)) reasons["hll_precision"] = "can be lowered, but not raised";
  return reasons;
}

}  // namespace dendro
