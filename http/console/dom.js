// Builds the page. Text only ever becomes a text node, so no name or value can be taken for markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Replaces the children of `parent`. Those that are false or null are left out.
 * @template {Element} E
 * @param {E} parent
 * @param {...(Child | Child[])} children
 * @returns {E}
 */
export function fill(parent, ...children) {
  const shown = children.flat().filter((child) => child !== false && child !== null && child !== undefined);
  const fragment = new DocumentFragment();
  for (const child of shown) fragment.append(child instanceof Node ? child : String(child));
  parent.replaceChildren(fragment);
  return parent;
}

/**
 * A function is a listener, as in `onclick`. "--name" is a custom property of the style.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @returns {E}
 */
function equip(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : String(value));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  return fill(equip(document.createElement(tag), attributes), ...children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  return fill(equip(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), ...children);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @returns {HTMLElement}
 */
export function field(label, control) {
  return el('label', {class: 'field'}, el('span', {}, label), control);
}

/**
 * @param {string[]} choices
 * @param {string} chosen
 * @param {Attributes} attributes
 * @returns {HTMLSelectElement}
 */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map((value) => el('option', {value, selected: value === chosen}, value || 'automatic'));
  return el('select', attributes, options);
}

/**
 * A text input that offers choices, and takes others too.
 * @param {string} id
 * @param {string[]} choices
 * @param {Attributes} attributes
 * @returns {HTMLElement}
 */
export function combo(id, choices, attributes) {
  return el(
    'span',
    {class: 'combo'},
    el('input', {id, list: `${id}-choices`, autocomplete: 'off', ...attributes}),
    el(
      'datalist',
      {id: `${id}-choices`},
      choices.map((value) => el('option', {value})),
    ),
  );
}

/**
 * A heading that ends in "#" is that of a column of numbers.
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 * @returns {HTMLElement}
 */
export function table(headings, rows) {
  const kinds = headings.map((heading) => ({class: heading.endsWith('#') && 'number'}));
  return el(
    'div',
    {class: 'scroll'},
    el(
      'table',
      {},
      el(
        'thead',
        {},
        el(
          'tr',
          {},
          headings.map((heading, at) => el('th', kinds[at], heading.replace(/#$/, ''))),
        ),
      ),
      el(
        'tbody',
        {},
        rows.map((row) =>
          el(
            'tr',
            {},
            row.map((cell, at) => el('td', kinds[at], cell)),
          ),
        ),
      ),
    ),
  );
}

/**
 * @param {'good' | 'warn' | 'bad' | 'info'} tone
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function notice(tone, ...children) {
  return el('p', {class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : 'status'}, ...children);
}

/**
 * @param {string} title
 * @param {...Child} advice
 * @returns {HTMLElement}
 */
export function emptyState(title, ...advice) {
  return el('div', {class: 'empty'}, el('h2', {}, title), el('p', {}, ...advice));
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function download(blob, name) {
  // Under its own type, a stored page would have this origin if its URL were opened.
  const href = URL.createObjectURL(new Blob([blob], {type: 'application/octet-stream'}));
  el('a', {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const palette = [
  '#2f8f6b',
  '#e0962c',
  '#3d7fd0',
  '#d05a4e',
  '#8b68c8',
  '#1fa3b3',
  '#c5579b',
  '#86a12f',
  '#a0714f',
  '#64748b',
];

/** @param {number} index */
export function colour(index) {
  return palette[index] ?? `hsl(${Math.round(index * 137.5) % 360}, 52%, ${index % 2 ? 44 : 56}%)`;
}

/** @param {number} count */
export function countText(count) {
  return count.toLocaleString('en');
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} value */
export function valueText(value, digits = 7) {
  return String(Number(value.toPrecision(digits)));
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}
