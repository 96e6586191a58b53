#include "coordinator/sensors/profile.h"

#include "base/limits_input.h"
#include "storage/sensor/series_key.h"

namespace dendro {

Status check_profile(const Profile& profile) {
  TRY(check_sensor_name("profile's name", profile.name));
  if (profile.name == "none") return error(Errc::invalid, "\"none\" stands for no profile: choose another name");
  if (encode(profile).size() <= limits::profile_bytes) return ok;
  return error(Errc::too_large, "a profile has at most {} bytes, with its header", limits::profile_bytes);
}

}  // namespace dendro
