// Fetches the readings of chosen series.
import {json, path, request} from './api.js';

/** @typedef {{serial: string, channel: string, unit: string | null, first: string, last: string, count: number}} Series */
/** @typedef {{company: string, series: Series[], span: import('./chart.js').Span, zone: string}} Selection */
/** @typedef {{serial: string, channel: string, unit: string | null, points: import('./chart.js').Point[]}} Trace */
/** @typedef {{traces: Trace[], readings: number, raw: boolean}} Readings */

// The most points of a series in a chart.
const pointsMax = 500;

/** @param {{serial: string, channel: string}} series */
export function keyOf({serial, channel}) {
  return JSON.stringify([serial, channel]);
}

/**
 * The pattern that matches this name and no other, as exact_pattern makes it on a node.
 * @param {string} name
 */
function exactPattern(name) {
  return name.replace(/(\\*)\*/g, '$1$1\\*');
}

/**
 * One for each channel, as a request is for every pair of its serials and its channels.
 * @param {Selection} selection
 * @param {boolean} raw
 * @param {Record<string, string>} parameters
 */
function targets({company, series, span, zone}, raw, parameters) {
  return [...new Set(series.map((each) => each.channel))].map((channel) =>
    path(['sensors', company, 'readings'], {
      channel: exactPattern(channel),
      serial: series.filter((each) => each.channel === channel).map((each) => exactPattern(each.serial)),
      from: new Date(Math.floor(span[0])).toISOString(),
      to: new Date(Math.floor(span[1]) + 1).toISOString(),
      timezone: zone,
      points: raw ? '' : String(pointsMax),
      ...parameters,
    }),
  );
}

/**
 * Reduces the readings, unless they are few enough to be shown each at its own time.
 * @param {Selection} selection
 * @param {AbortSignal} signal
 * @returns {Promise<Readings>}
 */
export async function fetchReadings(selection, signal) {
  /** @type {(raw: boolean) => Promise<(Trace & {rows: number[][]})[]>} */
  const fetchRows = async (raw) => {
    const replies = await Promise.all(targets(selection, raw, {epoch: 'ms'}).map((target) => json(target, {signal})));
    return replies.flatMap((reply) => reply.series);
  };
  const reduced = await fetchRows(false);
  const counts = reduced.map(({rows}) => rows.reduce((sum, [, count]) => sum + count, 0));
  const raw = counts.every((count) => count <= 4 * pointsMax);
  const traces = raw ? await fetchRows(true) : reduced;
  for (const trace of traces) {
    trace.points = trace.rows.map((row) => (raw ? [row[0], row[1], row[1], row[1]] : [row[0], row[2], row[4], row[3]]));
  }
  return {traces, readings: counts.reduce((sum, count) => sum + count, 0), raw};
}

/**
 * @param {Selection} selection
 * @param {boolean} raw
 * @param {AbortSignal} signal
 */
export async function fetchCsv(selection, raw, signal) {
  const parts = [];
  for (const target of targets(selection, raw, {format: 'csv'})) {
    const csv = await (await request(target, {signal})).blob();
    const headerBytes = (await csv.slice(0, 200).text()).indexOf('\n') + 1;
    parts.push(csv.slice(parts.length > 0 ? headerBytes : 0));
  }
  return new Blob(parts);
}
