// Times on the clock of any zone. A time is in milliseconds since 1970.

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {...string} first Zones to offer before all others. */
export function zoneNames(...first) {
  return [
    ...new Set([
      ...first,
      'UTC',
      Intl.DateTimeFormat().resolvedOptions().timeZone,
      ...Intl.supportedValuesOf('timeZone'),
    ]),
  ];
}

/**
 * @param {string} zone A name, or an offset such as "+01:00".
 * @param {number} time
 */
function offsetAt(zone, time) {
  const offset = /([+-])(\d\d?):?(\d\d)?/;
  let text = zone;
  if (!/^(UTC|GMT)?[+-]/.test(zone)) {
    const format = formats.get(zone) ?? new Intl.DateTimeFormat('en', {timeZone: zone, timeZoneName: 'longOffset'});
    formats.set(zone, format);
    text = format.format(time);
  }
  const [, sign, hours = '0', minutes = '0'] = offset.exec(text) ?? [];
  return (sign === '-' ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
}

/**
 * The time at which UTC's clock shows what the zone's shows at `time`.
 * @param {string} zone
 * @param {number} time
 */
export function toClock(zone, time) {
  return time + offsetAt(zone, time);
}

/**
 * @param {string} zone
 * @param {number} clock
 */
export function fromClock(zone, clock) {
  return clock - offsetAt(zone, clock - offsetAt(zone, clock));
}

/**
 * "2024-01-15 08:00:05", with seconds and their fraction only where they are not zero.
 * @param {string} zone
 * @param {number} time
 */
export function timeText(zone, time) {
  return new Date(toClock(zone, time))
    .toISOString()
    .replace('T', ' ')
    .replace(/(:00)?\.000Z|Z/, '');
}
