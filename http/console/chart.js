// One chart: for each line, its mean within a band from its minimum to its maximum.
import {el, fill, valueText} from './dom.js';
import {fromClock, timeText, toClock} from './zones.js';

/** @typedef {[from: number, to: number]} Span */
/** @typedef {[time: number, min: number, mean: number, max: number]} Point */
/** @typedef {{label: string, colour: string, points: Point[]}} Line */

// The library has no types of its own.
const {Dygraph} = /** @type {any} */ (window);
// Its legend would show labels as markup, and sets styles that the page forbids.
Dygraph.PLUGINS = Dygraph.PLUGINS.filter((/** @type {unknown} */ plugin) => plugin !== Dygraph.Plugins.Legend);
// A line is broken where readings are this many times further apart than they usually are.
const gapFactor = 5;

/**
 * A row for each time. A line passes over a null, and is broken by NaN.
 * @param {Line[]} lines
 */
function toRows(lines) {
  /** @type {Map<number, (number | number[] | null)[]>} */
  const rows = new Map();
  lines.forEach(({points}, column) => {
    /** @type {(time: number, cell: number[]) => void} */
    const put = (time, cell) => {
      const row = rows.get(time) ?? [time, ...lines.map(() => null)];
      rows.set(time, row);
      row[column + 1] = cell;
    };
    const steps = Float64Array.from(points, ([time], at) => time - (points[at - 1]?.[0] ?? time));
    const usual = steps.slice().sort()[Math.floor(steps.length / 2)];
    points.forEach(([time, ...cell], at) => {
      if (steps[at] > gapFactor * usual) put(time - steps[at] / 2, [NaN, NaN, NaN]);
      put(time, cell);
    });
  });
  return [...rows].sort(([left], [right]) => left - right).map(([, row]) => row);
}

/**
 * The library knows only UTC and the browser's zone, so its ticks for UTC are moved to the zone's clock.
 * @param {string} zone
 */
function ticker(zone) {
  /** @type {(from: number, to: number, ...rest: unknown[]) => {v: number, label: string}[]} */
  const ticks = (from, to, ...rest) => Dygraph.dateTicker(toClock(zone, from), toClock(zone, to), ...rest);
  /** @type {typeof ticks} */
  const moved = (from, to, ...rest) =>
    ticks(from, to, ...rest)
      .map(({v, label}) => ({v: fromClock(zone, v), label, skipped: toClock(zone, fromClock(zone, v)) !== v}))
      .filter(({skipped}) => !skipped);
  return moved;
}

export class Chart {
  #plot = el('div', {class: 'plot'});
  #legend = el('ul', {class: 'legend'});
  #cursor = el('small');
  /** @type {any} */
  #graph = null;
  /** @type {Line[]} */
  #lines = [];
  /** @type {Span} */
  #span = [0, 0];
  #zone = 'UTC';
  #onZoom;

  /**
   * @param {string} title
   * @param {(span: Span | null) => void} onZoom Runs while the user zooms or pans. Null asks for all time.
   */
  constructor(title, onZoom) {
    this.#onZoom = onZoom;
    this.element = el('section', {class: 'card chart'}, el('h2', {}, title, this.#cursor), this.#plot, this.#legend);
  }

  /**
   * Requires that the element is in the page.
   * @param {Line[]} lines
   * @param {Span} span
   * @param {string} zone
   */
  draw(lines, span, zone) {
    [this.#lines, this.#span, this.#zone] = [lines, span, zone];
    this.element.classList.toggle('crowded', lines.length > 8);
    const file = toRows(lines);
    const options = {
      labels: ['time', ...lines.map((_, index) => String(index))],
      colors: lines.map((line) => line.colour),
      fillAlpha: Math.max(0.06, 0.3 / Math.sqrt(lines.length)),
      drawPoints: lines.every((line) => line.points.length <= 100),
      dateWindow: span,
      valueRange: null,
      axes: {
        x: {
          ticker: ticker(zone),
          axisLabelFormatter: Dygraph.dateAxisLabelFormatter,
          pixelsPerLabel: 64,
          axisLabelWidth: 80,
        },
        y: {
          axisLabelFormatter: (/** @type {number} */ value) => valueText(value, 12),
          axisLabelWidth: 56,
          pixelsPerLabel: 28,
        },
      },
    };
    if (this.#graph) this.#graph.updateOptions({...options, file});
    else this.#graph = new Dygraph(this.#plot, file, {...options, ...this.#fixedOptions()});
    this.#describe(null);
    this.#graph.resize();
  }

  close() {
    this.#graph?.destroy();
    this.element.remove();
  }

  #fixedOptions() {
    return {
      customBars: true,
      connectSeparatedPoints: true,
      drawGapEdgePoints: true,
      labelsUTC: true,
      strokeWidth: 1.5,
      pointSize: 2,
      yRangePad: 10,
      axisLabelFontSize: 12,
      axisLineColor: '#80808055',
      gridLineColor: '#80808040',
      interactionModel: {...Dygraph.defaultInteractionModel, dblclick: () => this.#onZoom(null)},
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ time) => this.#describe(time),
      unhighlightCallback: () => this.#describe(null),
      drawCallback: (/** @type {{xAxisRange: () => Span}} */ graph) => {
        const span = graph.xAxisRange();
        if (span.some((edge, at) => edge !== this.#span[at])) this.#onZoom((this.#span = span));
      },
    };
  }

  /** @param {number | null} time Under the pointer. */
  #describe(time) {
    fill(this.#cursor, time !== null && timeText(this.#zone, time));
    fill(
      this.#legend,
      this.#lines.map(({label, colour, points}) => {
        const point = points.find(([at]) => at === time);
        const [, min, mean, max] = point?.map((value) => valueText(value, point[1] === point[3] ? 17 : 7)) ?? [];
        return el(
          'li',
          {},
          el('i', {class: 'swatch', '--colour': colour}),
          el('span', {title: label}, label),
          el('b', {}, mean),
          el('small', {}, min !== max && `${min} to ${max}`),
        );
      }),
    );
  }
}
