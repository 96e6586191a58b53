#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/task.h"
#include "ring/document/document.h"
#include "storage/sensor/readings.h"

namespace dendro {

class Coordinator;
struct BackgroundJob;

struct CompanyChange {
  std::optional<std::string> timezone;    // Already checked. Empty for UTC.
  std::optional<std::int64_t> retention;  // In nanoseconds. Zero keeps everything.
  // What a shorter retention hides is not erased before then. With zero it is, and so is what earlier changes hid.
  std::optional<std::int64_t> hold_until;
  std::uint64_t hidden_readings = 0;
  // As in a LineNaming. Already checked.
  std::optional<std::string> serial_tag;
  std::optional<std::vector<std::string>> channel_tags;
};

// Looks after companies, from one loop. A company exists once it has a reading or a setting.
class Companies {
 public:
  explicit Companies(Coordinator& coordinator) : coordinator_(coordinator) {}

  // The company's settings, or the defaults. Does not wait.
  Company settings(const std::string& name) const;
  // The time before which the company's readings have expired.
  std::int64_t kept_from(const std::string& name) const;

  Task<Result<std::map<std::string, Company>>> list();
  // All that have readings, and perhaps some that have had.
  Task<Result<std::set<std::string>>> with_days();
  // How many readings it shows now that it would not with that retention. Without one, all that it holds.
  Task<Result<std::uint64_t>> count_hidden_by(const std::string& name, std::optional<std::int64_t> retention);
  // How many of the hidden ones it would show again.
  Task<Result<std::uint64_t>> count_shown_by(const std::string& name, std::int64_t retention);
  // Readings that a shorter retention expires are hidden at once, and erased in the background.
  Task<Result<Company>> set(const std::string& name, const CompanyChange& change);
  // Brings the counts of its holds up to date, which an erase, an undo or the passing of a day can have changed.
  Task<Status> recount_holds(const std::string& name);
  // Revokes its tokens, and erases its readings and settings for good. It is for a cluster below format level 2.
  Task<Status> drop(const std::string& name);

 private:
  Task<Result<std::uint64_t>> count_days(std::string name, TimeSpan span);

  Coordinator& coordinator_;
};

// Moves each company's cut-off on as days pass, and erases what lies before it. Expiry is an ordinary erase under a
// cut-off that the cluster has agreed on, so no node's clock can make repair bring a reading back.
// A company that fails holds up no other.
BackgroundJob retention_job(Coordinator& coordinator);

}  // namespace dendro
