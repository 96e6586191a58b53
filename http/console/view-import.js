// Takes a logger's file, shows how the node reads it, and stores it once that looks right.
import {json, may, path, upload} from './api.js';
import {bytesText, combo, countText, el, field, fill, notice, plural, select, table, valueText} from './dom.js';
import {keyOf} from './readings.js';
import {latestOnly, link, register} from './shell.js';
import {zoneNames} from './zones.js';

/**
 * @typedef {object} Preview
 * @property {{name: string, role: string}[]} columns
 * @property {number} readings
 * @property {(import('./readings.js').Series & {min: number, max: number})[]} series
 */
/**
 * @typedef {object} Report
 * @property {number} stored
 * @property {number} duplicates
 * @property {number} conflicts
 * @property {number} missing
 * @property {number} rejected
 * @property {{count: number, lines: number[], message: string}[]} [kinds]
 * @property {string[]} notices
 * @property {string} [error]
 * @property {Preview[]} [dry_run]
 */

const previewBytes = 16 * 1024 * 1024;
const listedMax = 50;

/**
 * @param {Blob} file
 * @param {Record<string, string>} settings
 * @param {AbortSignal} [signal]
 * @returns {Promise<Report>}
 */
async function post(file, {company, ...settings}, signal) {
  const response = await upload(path(['sensors', company, 'readings'], settings), file, {
    headers: {'Content-Type': 'application/octet-stream'},
    tolerate: [400, 409, 413],
    signal,
  });
  if (response.headers.get('Content-Type')?.includes('json')) return response.json();
  return {
    stored: 0,
    duplicates: 0,
    conflicts: 0,
    missing: 0,
    rejected: 0,
    notices: [],
    error: await response.text(),
  };
}

/** @param {Report} report */
function faults({error, kinds = []}) {
  return [
    error !== undefined && notice('bad', error),
    kinds.length > 0 &&
      el(
        'section',
        {class: 'card'},
        el('h2', {}, 'Problems'),
        table(
          ['Count#', 'First lines', 'Problem'],
          kinds.slice(0, listedMax).map(({count, lines, message}) => [countText(count), lines.join(', '), message]),
        ),
      ),
  ];
}

/**
 * @param {Preview} preview
 * @param {string[]} notices
 */
function describe(preview, notices) {
  const facts = Object.entries(preview).filter(([, value]) => typeof value === 'string');
  const rows = preview.series
    .slice(0, listedMax)
    .map((each) => [
      each.serial,
      each.channel,
      each.unit ?? '–',
      el('time', {}, each.first),
      el('time', {}, each.last),
      countText(each.count),
      valueText(each.min),
      valueText(each.max),
    ]);
  const columns = preview.columns
    .slice(0, listedMax)
    .map(({name, role}) =>
      el('span', {class: role === 'left out' ? 'column muted' : 'column'}, name || '(no name)', el('small', {}, role)),
    );
  return [
    el(
      'section',
      {class: 'card'},
      el('h2', {}, `${countText(preview.series.length)} series`),
      table(['Serial', 'Channel', 'Unit', 'First', 'Last', 'Readings#', 'Min#', 'Max#'], rows),
    ),
    el(
      'section',
      {class: 'card'},
      el('h2', {}, 'How it was read'),
      el(
        'dl',
        {},
        facts.map(([name, value]) => el('div', {}, el('dt', {}, name.replace('_', ' ')), el('dd', {}, String(value)))),
      ),
      el(
        'ul',
        {class: 'notices'},
        notices.map((text) => el('li', {}, text)),
      ),
      el('div', {class: 'columns'}, columns),
    ),
  ];
}

/** @param {string[]} companies */
function settingsForm(companies) {
  /** @type {(name: string, placeholder: string) => HTMLElement} */
  const text = (name, placeholder) => el('input', {name, placeholder, autocomplete: 'off'});
  return el(
    'form',
    {class: 'card side', onsubmit: (/** @type {Event} */ event) => event.preventDefault()},
    field('Company', combo('company', companies, {name: 'company', value: companies.length === 1 ? companies[0] : ''})),
    field('Profile', text('profile', 'by name or header')),
    field('Serial', text('serial', 'from the file')),
    field('Channel', text('channel', 'from the file')),
    field('Unit', text('unit', 'from the file')),
    field('Time zone of the logger', combo('timezone', zoneNames(), {name: 'timezone', placeholder: 'from the file'})),
    field('Order in dates', select(['', 'dmy', 'mdy', 'ymd'], '', {name: 'date_order'})),
    el(
      'details',
      {},
      el('summary', {}, 'More'),
      field(
        'Unit of numeric times',
        select(['', 's', 'ms', 'us', 'ns', 'min', 'h', 'd', 'excel'], '', {name: 'time_unit'}),
      ),
      field('Decimal mark', select(['', 'point', 'comma'], '', {name: 'decimal_mark'})),
      field('Stands for no reading', text('missing', 'such as -9999')),
      field('Is a real reading', text('real', 'such as -999')),
      field('Sheet', text('sheet', 'automatic')),
      field('Start of relative times', text('start', 'from the file')),
      field('Tells series apart', text('tag_column', 'a column')),
      field('Leave out', text('skip', 'a column')),
      field('Encoding', text('encoding', 'UTF-8')),
      field('Separator', text('separator', 'automatic')),
      field('Header line', text('header_line', 'automatic')),
      field('Time column', text('time_column', 'automatic')),
    ),
  );
}

/**
 * @param {HTMLElement} target
 * @param {(file: File) => void} take
 */
function dropZone(target, take) {
  const caption = el('strong', {}, 'Drop a logger’s file here');
  /** @param {FileList | null | undefined} files */
  const pick = (files) => {
    if (!files?.length) return;
    fill(caption, `${files[0].name} · ${bytesText(files[0].size)}`, files.length > 1 && ' (one file at a time)');
    take(files[0]);
  };
  /** @type {HTMLInputElement} */
  const input = el('input', {id: 'file', type: 'file', onchange: () => pick(input.files)});
  const zone = el(
    'label',
    {class: 'drop'},
    input,
    caption,
    el('span', {class: 'muted'}, 'Click to pick a file. Nothing is stored until you say so.'),
  );
  target.addEventListener('dragover', (event) => {
    event.preventDefault();
    zone.classList.add('over');
  });
  target.addEventListener('dragleave', () => zone.classList.remove('over'));
  target.addEventListener('drop', (event) => {
    event.preventDefault();
    zone.classList.remove('over');
    pick(event.dataTransfer?.files);
  });
  return zone;
}

register({
  name: 'import',
  title: 'Import',
  order: 40,
  offered: (caller) => may(caller, 'write', 'company'),
  async show({root, caller, signal: left}) {
    const readable = may(caller, 'read', 'company');
    /** @type {{company?: string}[]} */
    const known = [...caller.grants, ...(readable ? await json('/companies', {signal: left}) : [])];
    const form = settingsForm([...new Set(known.flatMap(({company}) => (company && company !== '*' ? company : [])))]);
    const result = el('div', {class: 'stack', id: 'result'});
    const run = latestOnly(result, left);

    /** @type {(file: File, settings: Record<string, string>, preview: Preview) => Promise<void>} */
    const store = (file, settings, preview) =>
      run(async () => {
        fill(result, notice('info', `Storing ${file.name}…`));
        const report = await post(file, settings);
        const counts = Object.entries({
          'there already': report.duplicates,
          'in conflict with stored ones': report.conflicts,
          rejected: report.rejected,
        });
        const series = preview.series.slice(0, 6).map((each) => ['series', keyOf(each)]);
        fill(
          result,
          notice(
            report.error || report.conflicts || report.rejected ? 'warn' : 'good',
            `Stored ${plural(report.stored, 'reading')}`,
            ...counts.map(([what, count]) => count > 0 && `; ${countText(count)} ${what}`),
            '. ',
            readable && el('a', {href: link('charts', [['company', settings.company], ...series])}, 'Show the chart'),
          ),
          faults(report),
        );
      });

    /** @type {File | null} */
    let current = null;
    const preview = () =>
      run(async (signal) => {
        const file = current;
        const settings = Object.fromEntries(
          [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]),
        );
        if (!file) return;
        if (!settings.company)
          return void fill(result, notice('info', 'Name the company that these readings belong to.'));
        settings.file = file.name;
        // Part of an archive or a document cannot be read.
        const partial = file.size > previewBytes && !/\.(zip|xls[xm]|xml|xle|json)$/i.test(file.name);
        const report = await post(
          partial ? file.slice(0, previewBytes) : file,
          {...settings, dry_run: 'true', growing: partial ? 'true' : ''},
          signal,
        );
        const read = report.dry_run?.[0];
        fill(
          result,
          read &&
            el(
              'div',
              {class: 'card verdict'},
              el(
                'span',
                {},
                el('strong', {}, plural(read.readings, 'reading')),
                partial && ` in the first ${bytesText(previewBytes)}`,
                report.rejected > 0 && `, ${countText(report.rejected)} rejected`,
                report.missing > 0 && `, ${countText(report.missing)} missing`,
              ),
              el(
                'button',
                {
                  id: 'store',
                  class: 'primary',
                  disabled: read.readings === 0,
                  onclick: () => store(file, settings, read),
                },
                `Store in ${settings.company}`,
              ),
            ),
          faults(report),
          read ? describe(read, report.notices) : [],
        );
      });

    form.addEventListener('change', preview);
    fill(
      root,
      form,
      el(
        'div',
        {class: 'stack'},
        dropZone(root, (file) => {
          current = file;
          preview();
        }),
        result,
      ),
    );
  },
});
