// Browses buckets, their keys, and a key's siblings.
import {json, may, path, request} from './api.js';
import {bytesText, download, el, emptyState, field, fill, notice, select, table} from './dom.js';
import {latestOnly, link, register, remember} from './shell.js';

const pageSize = 200;
const shownBytes = 64 * 1024;
const shownHeaders = /^(content-type|content-encoding|last-modified|etag|x-riak-(meta-|index-|deleted))/;

/**
 * A list of names, fetched a page at a time, with a filter by prefix.
 * @param {'buckets' | 'keys'} kind
 * @param {string[]} segments Of its route.
 * @param {string | null} current
 * @param {(name: string) => void} open
 * @param {AbortSignal} left
 */
function browser(kind, segments, current, open, left) {
  const list = el('ul', {class: 'list', id: kind});
  const run = latestOnly(list, left);
  const filter = el('input', {type: 'search', placeholder: 'Begins with', oninput: () => load('')});
  /** @param {string} name */
  const item = (name) => {
    const button = el('button', {'aria-current': name === current && 'true', title: name}, name);
    button.addEventListener('click', () => {
      list.querySelector('[aria-current]')?.removeAttribute('aria-current');
      button.setAttribute('aria-current', 'true');
      open((current = name));
    });
    return el('li', {}, button);
  };
  /** @param {string} continuation */
  const load = (continuation) =>
    run(async (signal) => {
      const parameters = {[kind]: 'true', prefix: filter.value, max_results: String(pageSize), continuation};
      const page = await json(path(segments, parameters), {signal});
      const earlier = continuation ? [...list.children].slice(0, -1) : [];
      fill(
        list,
        earlier,
        page[kind].map(item),
        page.continuation &&
          el('li', {}, el('button', {class: 'more', onclick: () => load(page.continuation)}, 'More…')),
      );
      if (list.children.length === 0) fill(list, el('li', {class: 'muted'}, `No ${kind}`));
    });
  load('');
  return [field(kind === 'keys' ? 'Keys' : 'Buckets', filter), list];
}

/**
 * As text if it is UTF-8, and else as a dump of its first bytes. JSON is left as it is, since parsing it would round
 * its numbers.
 * @param {Blob} value
 */
async function valueText(value) {
  const bytes = new Uint8Array(await value.slice(0, shownBytes).arrayBuffer());
  const more = value.size > shownBytes;
  try {
    if (!bytes.includes(0))
      return new TextDecoder('utf-8', {fatal: true}).decode(bytes, {stream: more}) + (more ? '…' : '');
  } catch {
    // It is not text.
  }
  const dump = Array.from(
    bytes.slice(0, 512),
    (byte, at) => byte.toString(16).padStart(2, '0') + (at % 16 === 15 ? '\n' : ' '),
  );
  return dump.join('') + (value.size > 512 ? '…' : '');
}

/**
 * @param {string} title
 * @param {string} key
 * @param {Response} response
 */
async function valueCard(title, key, response) {
  const value = await response.blob();
  const headers = [...response.headers].filter(([name]) => shownHeaders.test(name));
  return el(
    'section',
    {class: 'card value'},
    el(
      'h2',
      {},
      el('span', {}, title),
      el('small', {}, bytesText(value.size)),
      el('button', {onclick: () => download(value, key)}, 'Download'),
    ),
    el('pre', {}, await valueText(value)),
    table(['Header', 'Value'], headers),
  );
}

/**
 * @param {string[]} bucket The segments of its route.
 * @param {string} key
 * @param {boolean} dataType
 * @param {AbortSignal} signal
 */
async function describeKey(bucket, key, dataType, signal) {
  const segments = [...bucket, dataType ? 'datatypes' : 'keys', key];
  const response = await request(path(segments), {signal, tolerate: [300], headers: {Accept: 'text/plain, */*;q=0.5'}});
  if (response.status !== 300) return [await valueCard(key, key, response)];
  const vtags = (await response.text()).trim().split('\n').slice(1);
  const cards = await Promise.all(
    vtags.map(async (vtag, at) =>
      valueCard(`${key} · sibling ${at + 1}`, key, await request(path(segments, {vtag}), {signal, tolerate: [404]})),
    ),
  );
  return [
    notice('warn', `This key has ${vtags.length} siblings: they were written without knowing of each other.`),
    ...cards,
  ];
}

register({
  name: 'objects',
  title: 'Objects',
  order: 30,
  offered: (caller) => may(caller, 'read', 'bucket'),
  async show({root, state, signal: left}) {
    /** @type {{types: string[]}} */
    const {types} = await json('/types', {signal: left});
    const type = state.get('type') ?? (types.includes('default') ? 'default' : types[0]);
    const choice = select(types, type, {id: 'type'});
    choice.addEventListener('change', () => location.assign(link('objects', {type: choice.value})));
    const keys = el('aside', {class: 'card side', hidden: true});
    const detail = el('div', {class: 'stack'}, emptyState('No bucket is open', 'Pick one on the left.'));
    const run = latestOnly(detail, left);

    /** @type {(bucket: string, key: string) => void} */
    const openKey = (bucket, key) => {
      remember('objects', {type, bucket, key});
      const segments = ['types', type, 'buckets', bucket];
      run(async (signal) => {
        const {props} = await json(path([...segments, 'props']), {signal});
        fill(detail, await describeKey(segments, key, Boolean(props.datatype), signal));
      });
    };
    /** @type {(bucket: string, key?: string | null) => void} */
    const openBucket = (bucket, key = null) => {
      remember('objects', {type, bucket});
      fill(
        keys,
        browser('keys', ['types', type, 'buckets', bucket, 'keys'], key, (name) => openKey(bucket, name), left),
      ).hidden = false;
      if (key !== null) openKey(bucket, key);
      else run(async () => void fill(detail, emptyState('No key is open', 'Pick one on the left.')));
    };

    const bucket = state.get('bucket');
    fill(
      root,
      el(
        'aside',
        {class: 'card side'},
        field('Bucket type', choice),
        browser('buckets', ['types', type, 'buckets'], bucket, openBucket, left),
      ),
      keys,
      detail,
    );
    if (bucket !== null) openBucket(bucket, state.get('key'));
  },
});
