// Browses, queries and edits the records of tables, and defines, imports and exports those.
import {json, may, path, request, upload} from './api.js';
import {countText, download, el, emptyState, field, fill, notice, plural, table} from './dom.js';
import {latestOnly, link, register, remember} from './shell.js';

/** @typedef {{type: string, index?: boolean, index_ready?: boolean, required?: boolean}} Field */
/** @typedef {{table: string, id: string, fields: Record<string, Field>, history?: object}} Definition */
/** @typedef {Record<string, unknown>} Row */

const pageSize = 100;
const columnsShown = 10;
const example = '{\n  "fields": {\n    "city": {"type": "string", "index": true}\n  }\n}';
const jsonBody = {'Content-Type': 'application/json'};

/**
 * An integer that a double would round stays as its digits.
 * @param {Response} response
 * @returns {Promise<any>}
 */
async function exactJson(response) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keep = (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
      ? /** @type {any} */ (JSON).rawJSON(context.source)
      : value;
  return JSON.parse(await response.text(), keep);
}

/** @param {unknown} value */
function cellText(value) {
  return value === undefined ? '' : typeof value === 'string' ? value : JSON.stringify(value);
}

/**
 * @param {Field} rules
 * @param {unknown} value
 */
function inputText(rules, value) {
  return rules.type === 'json' && value !== undefined ? JSON.stringify(value) : cellText(value);
}

/**
 * What was typed, as JSON. The node checks it.
 * @param {Field} rules
 * @param {string} text
 */
function typedJson(rules, text) {
  if (text === '') return 'null';
  return rules.type === 'string' || rules.type === 'time' ? JSON.stringify(text) : text;
}

/**
 * @param {Definition} definition
 * @param {string} id
 * @returns {Promise<HTMLElement>}
 */
async function historyTable(definition, id) {
  const reply = await exactJson(await request(path(['tables', definition.table, 'records', id, 'history'])));
  /** @type {(Row & {_updated: string, _fields: Record<string, {time: string, source: string}>})[]} */
  const versions = reply.versions;
  const rows = versions.map((version) => {
    const changed = Object.entries(version._fields).filter(([, stamp]) => stamp.time === version._updated);
    const changes = changed.map(([name]) => `${name}: ${cellText(version[name]) || 'unset'}`).join(', ');
    return [version._updated, changed[0]?.[1].source, version._deleted ? 'deleted' : changes];
  });
  return table(['Version', 'Source', 'Change'], rows);
}

/**
 * A form for one record, which sends only the fields that were changed in it.
 * @param {Definition} definition
 * @param {string | null} id Null for a new record.
 * @param {boolean} writable
 * @param {(id: string | null) => void} changed
 * @returns {Promise<HTMLElement>}
 */
async function recordCard(definition, id, writable, changed) {
  const route = path(['tables', definition.table, 'records', ...(id === null ? [] : [id])]);
  /** @type {Row} */
  const record = id === null ? {} : await exactJson(await request(route));
  const inputs = Object.entries(definition.fields).map(([name, rules]) => {
    const readonly = !writable || (id !== null && name === definition.id);
    const input = el('input', {name, value: inputText(rules, record[name]), placeholder: rules.type, readonly});
    return {name, rules, input, shown: input.value};
  });
  const outcome = el('div');
  const run = latestOnly(outcome);
  /** @param {Event} event */
  const save = (event) => {
    event.preventDefault();
    const members = inputs
      .filter(({input, shown}) => input.value !== shown)
      .map(({name, rules, input}) => `${JSON.stringify(name)}:${typedJson(rules, input.value)}`);
    const options = {method: id === null ? 'POST' : 'PATCH', headers: jsonBody, body: `{${members}}`};
    run(async () =>
      changed(cellText((await exactJson(await request(`${route}?source=console`, options)))[definition.id])),
    );
  };
  const remove = () =>
    run(async () => {
      if (!confirm(`Delete the record ${id}?`)) return;
      await request(`${route}?source=console`, {method: 'DELETE'});
      changed(null);
    });
  return el(
    'form',
    {class: 'card stack record', onsubmit: save},
    el('h2', {}, id ?? 'A new record'),
    el(
      'div',
      {class: 'toolbar'},
      inputs.map(({name, rules, input}) => field(rules.required ? `${name} *` : name, input)),
    ),
    writable &&
      el(
        'div',
        {class: 'toolbar'},
        el('button', {class: 'primary', id: 'save'}, 'Save'),
        id !== null && el('button', {type: 'button', id: 'delete', onclick: remove}, 'Delete'),
      ),
    outcome,
    id !== null && definition.history && (await historyTable(definition, id)),
  );
}

/**
 * @param {Definition | null} definition Null for a new table.
 * @returns {HTMLElement}
 */
function definitionCard(definition) {
  const name = el('input', {
    id: 'table-name',
    value: definition?.table ?? '',
    readonly: definition !== null,
    required: true,
  });
  const text = el(
    'textarea',
    {id: 'definition', rows: 16, spellcheck: 'false'},
    definition ? JSON.stringify(definition, null, 2) : example,
  );
  const outcome = el('div');
  const run = latestOnly(outcome);
  /** @param {Event} event */
  const save = (event) => {
    event.preventDefault();
    run(async () => {
      await request(path(['tables', name.value]), {method: 'PUT', headers: jsonBody, body: text.value});
      location.assign(link('tables', {table: name.value, defined: String(Date.now())}));
    });
  };
  return el(
    'form',
    {class: 'card stack', onsubmit: save},
    field('Table', name),
    field('Definition', text),
    el('div', {class: 'toolbar'}, el('button', {class: 'primary', id: 'define'}, 'Save the definition')),
    outcome,
  );
}

/**
 * @param {Definition} definition
 * @param {File} file
 * @returns {Promise<HTMLElement[]>}
 */
async function importFile(definition, file) {
  const time = new Date(Math.min(file.lastModified + 1, Date.now())).toISOString();
  const target = path(['tables', definition.table, 'import'], {time, source: 'console'});
  const report = await (await upload(target, file, {tolerate: [400]})).json();
  const counts = ['created', 'updated', 'unchanged', 'deleted', 'older', 'rejected'].filter((what) => report[what] > 0);
  /** @type {{line: number, message: string}[]} */
  const problems = report.problems;
  return [
    notice(
      report.error || report.rejected ? 'warn' : 'good',
      `${file.name}: `,
      [...counts.map((what) => `${countText(report[what])} ${what}`), report.error].filter(Boolean).join(', '),
    ),
    ...(problems.length > 0
      ? [
          table(
            ['Line#', 'Problem'],
            problems.map(({line, message}) => [line, message]),
          ),
        ]
      : []),
  ];
}

/**
 * @param {Definition} definition
 * @param {URLSearchParams} state
 * @param {boolean} writable
 * @param {AbortSignal} left
 * @returns {HTMLElement[]}
 */
function recordBrowser(definition, state, writable, left) {
  const name = definition.table;
  const match = el('input', {id: 'match', value: state.get('match') ?? '', placeholder: '{"city": "Oslo"}', size: 40});
  const sort = el('input', {id: 'sort', value: state.get('sort') ?? '', placeholder: 'city, or -city'});
  const detail = el('div', {class: 'stack', id: 'detail'});
  const results = el('section', {class: 'card', id: 'records'});
  const showDetail = latestOnly(detail, left);
  const showResults = latestOnly(results, left);
  const columns = Object.keys(definition.fields).slice(0, columnsShown);

  /** @param {string | null} id */
  const open = (id) =>
    showDetail(async () => {
      const card = await recordCard(definition, id, writable, (saved) => {
        find([], '');
        if (saved === null) fill(detail);
        else open(saved);
      });
      fill(detail, card);
    });
  /** @type {(earlier: Row[], continuation: string) => Promise<void>} */
  const find = (earlier, continuation) =>
    showResults(async (signal) => {
      remember('tables', {table: name, match: match.value, sort: sort.value});
      const rest = {
        fields: columns,
        sort: sort.value || null,
        limit: pageSize,
        continuation: continuation || null,
        explain: true,
      };
      const body = `{"match":${match.value || '{}'},${JSON.stringify(rest).slice(1)}`;
      const page = await exactJson(
        await request(path(['tables', name, 'query']), {method: 'POST', headers: jsonBody, body, signal}),
      );
      /** @type {Row[]} */
      const rows = [...earlier, ...page.records];
      /** @type {(row: Row, column: string) => HTMLElement | string} */
      const cell = (row, column) =>
        column === definition.id
          ? el('button', {onclick: () => open(cellText(row[column]))}, cellText(row[column]))
          : cellText(row[column]).slice(0, 80);
      fill(
        results,
        el(
          'p',
          {class: 'muted'},
          plural(rows.length, 'record'),
          page.continuation && ' so far',
          page.index && `, by the index of ${page.index}`,
        ),
        table(
          columns.map((column) => `${column} `),
          rows.map((row) => columns.map((column) => cell(row, column))),
        ),
        page.continuation && el('button', {class: 'more', onclick: () => find(rows, page.continuation)}, 'More…'),
      );
    });
  const exportCsv = () =>
    showDetail(async () =>
      download(await (await request(path(['tables', name, 'export'], {match: match.value}))).blob(), `${name}.csv`),
    );
  const file = el('input', {type: 'file', id: 'file', hidden: true});
  file.addEventListener('change', () =>
    showDetail(async () => {
      if (file.files?.[0]) fill(detail, await importFile(definition, file.files[0]));
      file.value = '';
      find([], '');
    }),
  );
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    find([], '');
  };
  /** @type {(id: string, label: string, onclick: () => unknown) => HTMLElement} */
  const button = (id, label, onclick) => el('button', {type: 'button', id, onclick}, label);
  const filling = Object.keys(definition.fields).filter((each) => definition.fields[each].index_ready === false);
  if (filling.length > 0)
    fill(detail, notice('info', `The index of ${filling.join(', ')} is being filled, and is not used yet.`));
  find([], '');
  const toolbar = el(
    'form',
    {class: 'card toolbar finder', onsubmit: submit},
    field('Match', match),
    field('Sort', sort),
    el('button', {class: 'primary', id: 'find'}, 'Find'),
    writable && button('new-record', 'New record', () => open(null)),
    writable && button('import', 'Import…', () => file.click()),
    button('export', 'Export CSV', exportCsv),
    button('show-definition', 'Definition', () =>
      showDetail(async () => void fill(detail, definitionCard(definition))),
    ),
    file,
  );
  return [toolbar, detail, results];
}

register({
  name: 'tables',
  title: 'Tables',
  order: 35,
  offered: (caller) => may(caller, 'read', 'table'),
  async show({root, state, caller, signal: left}) {
    /** @type {{tables: string[]}} */
    const {tables} = await json('/tables', {signal: left});
    const current = state.get('table') ?? tables[0];
    const main = el('div', {class: 'stack'}, emptyState('There is no table yet', 'Define one on the left.'));
    /** @param {string} name */
    const item = (name) =>
      el(
        'li',
        {},
        el(
          'button',
          {'aria-current': name === current && 'true', onclick: () => location.assign(link('tables', {table: name}))},
          name,
        ),
      );
    fill(
      root,
      el(
        'aside',
        {class: 'card side'},
        el('ul', {class: 'list', id: 'tables'}, tables.map(item)),
        el('button', {id: 'new-table', onclick: () => fill(main, definitionCard(null))}, 'New table'),
      ),
      main,
    );
    if (current === undefined) return;
    const definition = await exactJson(await request(path(['tables', current]), {signal: left}));
    fill(main, recordBrowser(definition, state, may(caller, 'write', 'table'), left));
  },
});
