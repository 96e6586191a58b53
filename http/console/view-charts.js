// Charts of chosen series, one for each unit, over one span of time.
import {json, may, path} from './api.js';
import {Chart} from './chart.js';
import {colour, countText, download, el, emptyState, field, fill, plural, select} from './dom.js';
import {fetchCsv, fetchReadings, keyOf} from './readings.js';
import {latestOnly, link, register, remember} from './shell.js';
import {timeText, zoneNames} from './zones.js';

/** @typedef {import('./chart.js').Span} Span */
/** @typedef {import('./readings.js').Series} Series */

const chosenMax = 40;
const listedMax = 300;
const rawCsvMax = 5_000_000; // The browser holds a download whole.
const zoomRestMs = 120;
const hour = 3_600_000;
const presets = Object.entries({
  '1 h': hour,
  '24 h': 24 * hour,
  '7 d': 168 * hour,
  '30 d': 720 * hour,
  '1 y': 8784 * hour,
});

/** The toolbar and the charts. */
class Board {
  #charts = /** @type {Map<string, Chart>} */ (new Map());
  #stack = el('div', {class: 'stack'});
  #status = el('p', {class: 'muted', id: 'chart-status'});
  #rawButton = el('button', {id: 'csv-raw', onclick: () => this.#download(true)}, 'Raw CSV');
  #series = /** @type {Series[]} */ ([]);
  #timer = 0;
  /** @type {string} */
  #company;
  /** @type {string} */
  #zone;
  /** @type {Span | null} */
  #span;
  #load;
  #save;

  /**
   * @param {string} company
   * @param {string} zone
   * @param {Span | null} span Null for all time.
   * @param {AbortSignal} left
   */
  constructor(company, zone, span, left) {
    [this.#company, this.#zone, this.#span] = [company, zone, span];
    this.#load = latestOnly(this.#stack, left);
    this.#save = latestOnly(this.#status, left);
    left.addEventListener('abort', () => {
      clearTimeout(this.#timer);
      this.#keepCharts([]);
    });
    this.element = el('div', {class: 'stack'}, this.#toolbar(), this.#stack, this.#status);
  }

  /** @param {Series[]} series */
  show(series = this.#series) {
    this.#series = series;
    const span = this.#span
      ? [
          ['from', String(this.#span[0])],
          ['to', String(this.#span[1])],
        ]
      : [];
    remember('charts', [
      ['company', this.#company],
      ['zone', this.#zone],
      ...span,
      ...series.map((each) => ['series', keyOf(each)]),
    ]);
    return this.#load(async (signal) => {
      if (series.length > 0) return this.#draw(signal);
      this.#keepCharts([]);
      fill(this.#status);
      fill(this.#stack, el('div', {class: 'card'}, emptyState('No series is chosen', 'Tick some in the list.')));
    });
  }

  #toolbar() {
    /** @type {(label: string, title: string, next: (now: Span, all: Span) => Span | null) => HTMLElement} */
    const mover = (label, title, next) =>
      el('button', {title, onclick: () => this.#zoom(next(this.#selection().span, this.#allTime()), 0)}, label);
    const zone = select(zoneNames(this.#zone), this.#zone, {id: 'zone', 'aria-label': 'Time zone'});
    zone.addEventListener('change', () => {
      this.#zone = zone.value;
      this.show();
    });
    return el(
      'div',
      {class: 'toolbar'},
      el(
        'div',
        {class: 'joined'},
        presets.map(([label, length]) =>
          mover(label, 'Up to the last reading', (_, [first, last]) => [Math.max(first, last - length), last]),
        ),
        mover('All', 'All readings', () => null),
      ),
      el(
        'div',
        {class: 'joined'},
        mover('‹', 'Earlier', ([from, to]) => [from - (to - from) / 2, to - (to - from) / 2]),
        mover('−', 'Zoom out', ([from, to], [first, last]) =>
          to - from > last - first ? null : [from - (to - from), to + (to - from)],
        ),
        mover('›', 'Later', ([from, to]) => [from + (to - from) / 2, to + (to - from) / 2]),
      ),
      zone,
      el(
        'div',
        {class: 'joined end'},
        el('button', {id: 'csv', title: 'What the charts show', onclick: () => this.#download(false)}, 'Download CSV'),
        this.#rawButton,
      ),
    );
  }

  /** @returns {Span} */
  #allTime() {
    const first = Math.min(...this.#series.map((each) => Date.parse(each.first)));
    const last = Math.max(...this.#series.map((each) => Date.parse(each.last)));
    return first < last ? [first, last] : [first - 1000, last + 1000];
  }

  #selection() {
    return {company: this.#company, series: this.#series, span: this.#span ?? this.#allTime(), zone: this.#zone};
  }

  /**
   * @param {Span | null} span
   * @param {number} restMs
   */
  #zoom(span, restMs) {
    if (this.#series.length === 0) return;
    this.#span = span && [Math.floor(span[0]), Math.ceil(span[1])];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.show(), restMs);
  }

  /** @param {string[]} units */
  #keepCharts(units) {
    for (const [unit, chart] of this.#charts) {
      if (units.includes(unit)) continue;
      chart.close();
      this.#charts.delete(unit);
    }
  }

  /** @param {AbortSignal} signal */
  async #draw(signal) {
    const begun = performance.now();
    const selection = this.#selection();
    const {traces, readings, raw} = await fetchReadings(selection, signal);
    signal.throwIfAborted();
    /** @type {(trace: {unit: string | null, channel: string}) => string} */
    const unitOf = (trace) => trace.unit ?? `Channel ${trace.channel}`;
    const units = [...new Set(traces.map(unitOf))];
    this.#keepCharts(units);
    const charts = units.map(
      (unit) => this.#charts.get(unit) ?? new Chart(unit, (span) => this.#zoom(span, zoomRestMs)),
    );
    this.#stack.classList.toggle('several', charts.length > 1);
    fill(
      this.#stack,
      charts.map((chart) => chart.element),
      charts.length === 0 &&
        el('div', {class: 'card'}, emptyState('No readings in this span', 'Zoom out, or press All.')),
    );
    const order = this.#series.map(keyOf);
    charts.forEach((chart, at) => {
      this.#charts.set(units[at], chart);
      chart.draw(
        traces
          .filter((trace) => unitOf(trace) === units[at])
          .map((trace) => ({
            label: `${trace.serial} · ${trace.channel}`,
            colour: colour(order.indexOf(keyOf(trace))),
            points: trace.points,
          })),
        selection.span,
        this.#zone,
      );
    });
    this.#rawButton.disabled = readings > rawCsvMax;
    this.#rawButton.title =
      readings > rawCsvMax
        ? `For more than ${countText(rawCsvMax)} readings, use dendro query`
        : 'Every reading in this span';
    const [from, to] = selection.span.map((time) => timeText(this.#zone, time));
    fill(
      this.#status,
      `${plural(readings, 'reading')} from ${from} to ${to}, ${raw ? 'each at its own time' : 'as mean, minimum and maximum'}, `,
      `in ${Math.round(performance.now() - begun)} ms. Drag to zoom, hold Shift to pan, and double-click to see all.`,
    );
  }

  /** @param {boolean} everyReading */
  #download(everyReading) {
    if (this.#series.length === 0) return;
    this.#save(async (signal) =>
      download(await fetchCsv(this.#selection(), everyReading, signal), `${this.#company}.csv`),
    );
  }
}

/**
 * @param {Series[]} all
 * @param {Set<Series>} chosen
 * @param {() => void} changed
 */
function picker(all, chosen, changed) {
  const list = el('ul', {class: 'list'});
  const filter = el('input', {
    type: 'search',
    placeholder: `Filter ${countText(all.length)} series`,
    'aria-label': 'Filter',
    oninput: () => draw(),
  });
  const matching = () =>
    all.filter((each) => `${each.serial} ${each.channel}`.toLowerCase().includes(filter.value.toLowerCase()));
  /** @type {(series: Series[], wanted: boolean) => void} */
  const choose = (series, wanted) => {
    for (const each of series) {
      if (!wanted) chosen.delete(each);
      else if (chosen.size < chosenMax) chosen.add(each);
    }
    for (const box of list.querySelectorAll('input')) box.dispatchEvent(new Event('refresh'));
    changed();
  };
  /** @param {Series} series */
  const item = (series) => {
    /** @type {HTMLInputElement} */
    const box = el('input', {
      type: 'checkbox',
      onchange: () => choose([series], box.checked),
      onrefresh: () => refresh(),
    });
    const refresh = () => {
      box.checked = chosen.has(series);
      box.disabled = !box.checked && chosen.size === chosenMax;
      box.style.accentColor = colour(Math.max([...chosen].indexOf(series), 0));
    };
    refresh();
    return el(
      'li',
      {},
      el(
        'label',
        {title: plural(series.count, 'reading')},
        box,
        el('span', {}, series.serial, ' ', el('small', {}, series.channel)),
      ),
    );
  };
  const draw = () => {
    const found = matching();
    fill(
      list,
      found.slice(0, listedMax).map(item),
      found.length > listedMax &&
        el('li', {class: 'muted'}, `${countText(found.length - listedMax)} more: narrow the filter`),
    );
  };
  draw();
  return [
    filter,
    el(
      'div',
      {class: 'joined'},
      el(
        'button',
        {id: 'choose-all', title: `Up to ${chosenMax}`, onclick: () => choose(matching(), true)},
        'Choose all',
      ),
      el('button', {onclick: () => choose(all, false)}, 'None'),
    ),
    list,
  ];
}

register({
  name: 'charts',
  title: 'Charts',
  order: 20,
  offered: (caller) => may(caller, 'read', 'company'),
  async show({root, state, signal}) {
    /** @type {{company: string, timezone: string}[]} */
    const companies = await json('/companies', {signal});
    if (companies.length === 0) {
      return void fill(
        root,
        emptyState(
          'There are no readings yet',
          'Drop a logger’s file under Import, or run ',
          el('code', {}, 'dendro ingest'),
          '.',
        ),
      );
    }
    const {company, timezone} = companies.find((each) => each.company === state.get('company')) ?? companies[0];
    /** @type {Series[]} */
    const listed = await json(path(['sensors', company, 'series']), {signal});
    const all = new Map(listed.map((series) => [keyOf(series), series]));
    const wanted = state
      .getAll('series')
      .flatMap((key) => all.get(key) ?? [])
      .slice(0, chosenMax);
    const chosen = new Set(wanted.length > 0 ? wanted : listed.slice(0, 1));
    const [from, to] = ['from', 'to'].map((name) => Number(state.get(name) ?? NaN));
    const board = new Board(company, state.get('zone') ?? timezone, from < to ? [from, to] : null, signal);
    const choice = select(
      companies.map((each) => each.company),
      company,
      {id: 'company'},
    );
    choice.addEventListener('change', () => location.assign(link('charts', {company: choice.value})));
    fill(
      root,
      el(
        'aside',
        {class: 'card side'},
        field('Company', choice),
        picker([...all.values()], chosen, () => board.show([...chosen])),
      ),
      board.element,
    );
    await board.show([...chosen]);
  },
});
