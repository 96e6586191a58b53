#include "formats/input/table/units.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

bool listed(std::string_view list, std::string_view word) {
  return list.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

bool is_unit(std::string_view text) {
  constexpr std::string_view symbols =
      " m mm cm km um nm ft in yd nmi s ms us min h d Hz kHz g mg kg t lb lbf N kN MN Nm kNm Pa hPa kPa MPa V mV uV kV "
      "A "
      "mA uA kA Ah W mW kW MW Wh kWh MWh VA kVA var kvar J kJ MJ C F K L l ml mL S mS uS T uT nT dB dBA dBC dBm ue m3 ";
  constexpr std::string_view words =
      " bar mbar psi psia psig inhg mmhg mh2o cmh2o mmh2o deg degc degf degt degree degrees celsius fahrenheit kelvin "
      "rad mrad sec seconds volt volts amp amps ohm ohms ohm-cm kohm ppm ppb ppt psu ntu fnu rfu lux rpm mph kph kt "
      "kts "
      "knots percent meter meters metre metres feet inch inches microstrain strain counts digits cfs gpm ";
  if (text.empty() || text.size() > 24 || text.find(':') != std::string_view::npos || text == "N/A") return false;
  if (text.find(' ') != std::string_view::npos) return named_one_of(text, {"degc", "degf"}) || text.starts_with('%');
  for (const std::string_view sign : {"%", "°", "µ", "μ", "²", "³", "Ω", "‰", "℃", "^"}) {
    if (text.find(sign) != std::string_view::npos) return true;
  }
  const std::string_view first = text.substr(0, text.find_first_of("/*"));
  return listed(symbols, first) || listed(words, lower_case(first));
}

}  // namespace

std::string_view bare_unit(std::string_view cell) {
  cell = trimmed(cell);
  const bool enclosed =
      (cell.starts_with('[') && cell.ends_with(']')) || (cell.starts_with('(') && cell.ends_with(')'));
  cell = enclosed ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
  return cell == "-" ? "" : cell;
}

std::string_view unit_in_cell(std::string_view cell) {
  const std::string_view bare = bare_unit(cell);
  return is_unit(bare) || (cell.starts_with('[') && !is_number(bare)) ? bare : "";
}

std::string_view unit_in_name(std::string_view name) {
  if (const std::size_t open = name.rfind('['); name.ends_with(']') && open != std::string_view::npos && open > 0) {
    return unit_in_cell(name.substr(open));
  }
  if (const std::size_t open = name.rfind('('); name.ends_with(')') && open != std::string_view::npos && open > 0) {
    const std::string_view inside = bare_unit(name.substr(open));
    // "Leq dB(A)" and "Phase(A)" do not hold amperes.
    if (is_unit(inside) && (name[open - 1] == ' ' || inside != "A")) return inside;
    if (name[open - 1] == ' ' && name.size() <= limits::sensor_name_bytes)
      return unit_in_name(trimmed(name.substr(0, open)));
  }
  const std::size_t gap = name.find_last_of(" ,");
  if (gap == std::string_view::npos || gap == 0) return {};
  const std::string_view last = name.substr(gap + 1);
  // "Sensor A" and "Flow in" end in a label or a word.
  const bool doubtful =
      (last.size() == 1 && last != "m" && last != "V" && last != "%") || last == "in" || last == "min";
  const bool after_comma = name[gap] == ',' || name[gap - 1] == ',';
  return is_unit(last) && (after_comma || !doubtful) ? last : "";
}

}  // namespace dendro
