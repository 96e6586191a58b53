// The ring with its owners, each node's health, and a rebalance under way.
import {json, may} from './api.js';
import {bytesText, colour, el, fill, notice, plural, svg, table} from './dom.js';
import {latestOnly, register} from './shell.js';

/**
 * @typedef {object} Member
 * @property {string} id
 * @property {string} address
 * @property {string} zone
 * @property {string} state
 * @property {boolean} up
 * @property {number} replicas
 * @property {number} replicas_after
 * @property {number} [stored_bytes] This and the rest only while it is up.
 * @property {string | null} [sick]
 * @property {number} [transfers_total]
 * @property {number} [transfers_done]
 * @property {number} [transferred_bytes]
 * @property {boolean} [handing_off]
 * @property {string} [waiting_for]
 */
/** @typedef {{epoch: number, partitions: number, stage: string | null, failures_tolerated: number, nodes: Member[]}} Status */
/** @typedef {{replicas: string[][], replicas_after: string[][] | null}} Partitions */
/** @typedef {{status: 'ok' | 'degraded' | 'unavailable', problems: string[], copies: number}} Health */

const refreshMs = 1000;
// The inner and the outer radius of each copy's band, and of the band that shows where copies are going.
const bands = [
  [150, 186],
  [126, 147],
  [108, 123],
];
const arrivals = [191, 199];

/**
 * @param {number} partition
 * @param {number} partitions
 * @param {number[]} band
 */
function sector(partition, partitions, [inner, outer]) {
  const gap = partitions <= 128 ? 0.05 : 0;
  const [from, to] = [partition + gap, partition + 1 - gap].map((place) => (place / partitions) * 2 * Math.PI);
  /** @type {(angle: number, radius: number) => string} */
  const point = (angle, radius) => `${(radius * Math.sin(angle)).toFixed(2)} ${(-radius * Math.cos(angle)).toFixed(2)}`;
  return `M${point(from, outer)}A${outer} ${outer} 0 0 1 ${point(to, outer)}L${point(to, inner)}A${inner} ${inner} 0 0 0 ${point(from, inner)}Z`;
}

/**
 * @param {Status} status
 * @param {Partitions} ring
 */
function drawRing(status, {replicas, replicas_after: after}) {
  const shapes = new Map(status.nodes.map((node) => [node.id, {held: '', arriving: ''}]));
  replicas.forEach((ids, partition) =>
    ids.forEach((id, rank) => {
      const shape = shapes.get(id);
      if (shape) shape.held += sector(partition, replicas.length, bands[rank]);
    }),
  );
  after?.forEach((ids, partition) => {
    const before = replicas[Math.floor((partition * replicas.length) / after.length)];
    const gainers = ids.filter((id) => !before.includes(id));
    gainers.forEach((id, at) => {
      const shape = shapes.get(id);
      if (shape) shape.arriving += sector(partition * gainers.length + at, after.length * gainers.length, arrivals);
    });
  });
  return svg(
    'svg',
    {viewBox: '-202 -202 404 404', role: 'img', 'aria-label': 'The ring, coloured by node'},
    status.nodes.map((node, index) =>
      svg(
        'g',
        {class: node.up ? 'up' : 'down', fill: colour(index)},
        svg('title', {}, node.address),
        svg('path', {class: 'held', d: shapes.get(node.id)?.held}),
        svg('path', {class: 'arriving', d: shapes.get(node.id)?.arriving}),
      ),
    ),
    svg('text', {class: 'count', y: 6}, status.partitions),
    svg('text', {y: 30}, 'partitions'),
  );
}

/**
 * @param {Status} status
 * @param {'stored_bytes' | 'transfers_total' | 'transfers_done' | 'transferred_bytes'} figure
 */
function total(status, figure) {
  return status.nodes.reduce((sum, node) => sum + (node[figure] ?? 0), 0);
}

/** @param {Status} status */
function describeChange(status) {
  if (status.stage) {
    const [done, all] = [total(status, 'transfers_done'), total(status, 'transfers_total')];
    const copying = status.stage === 'copying';
    return el(
      'section',
      {class: 'card rebalance'},
      el('h2', {}, 'Rebalancing'),
      el('progress', {max: all || 1, value: copying ? done : all || 1}),
      el(
        'p',
        {class: 'muted'},
        copying
          ? `${done} of ${all} copies are up to date, and ${bytesText(total(status, 'transferred_bytes'))} has moved`
          : 'Switching to the new ring',
      ),
    );
  }
  const staged = status.nodes.filter((node) => node.state !== 'active').length;
  return (
    staged > 0 &&
    notice('info', `${plural(staged, 'change')} staged. Apply with `, el('code', {}, 'dendro ring rebalance'), '.')
  );
}

/** @param {Status} status */
function listNodes(status) {
  return table(
    ['Node', 'Zone', 'State', 'Copies#', 'Stored#'],
    status.nodes.map((node, index) => [
      [
        el('i', {class: 'swatch', '--colour': colour(index)}),
        node.address,
        el('small', {}, node.waiting_for || (node.handing_off ? 'freeing what it gave up' : '')),
      ],
      node.zone || '–',
      [
        el('span', {class: `badge ${node.up ? 'good' : 'bad'}`}, node.up ? 'up' : 'down'),
        node.sick && el('span', {class: 'badge warn'}, node.sick.replace('_', ' ')),
        node.state !== 'active' && el('span', {class: 'badge info'}, node.state),
      ],
      node.replicas_after === node.replicas ? node.replicas : `${node.replicas} → ${node.replicas_after}`,
      node.stored_bytes === undefined ? '–' : bytesText(node.stored_bytes),
    ]),
  );
}

/**
 * @param {Status} status
 * @param {Partitions} ring
 * @param {Health} health
 */
function overview(status, ring, health) {
  /** @type {(label: string, value: string | number, tone?: string) => HTMLElement} */
  const tile = (label, value, tone = '') =>
    el('div', {class: `card tile ${tone}`}, el('span', {}, label), el('strong', {}, value));
  const [word, tone] = {ok: ['Healthy', 'good'], degraded: ['Degraded', 'warn'], unavailable: ['Unavailable', 'bad']}[
    health.status
  ];
  return [
    el(
      'div',
      {class: 'tiles'},
      tile('Status', word, tone),
      tile('Nodes up', `${status.nodes.filter((node) => node.up).length} of ${status.nodes.length}`),
      tile('Copies of each key', health.copies),
      tile('Stored, with all copies', bytesText(total(status, 'stored_bytes'))),
    ),
    el(
      'section',
      {class: 'card ring'},
      drawRing(status, ring),
      el(
        'p',
        {class: 'muted'},
        'Each slice is a partition, with its owner outside and its other copies within.',
        ring.replicas_after && ' The thin rim shows which nodes gain a copy.',
      ),
    ),
    el(
      'div',
      {class: 'stack'},
      health.problems.map((problem) => notice('warn', `${problem[0].toUpperCase()}${problem.slice(1)}.`)),
      status.failures_tolerated === 0 &&
        notice('warn', 'With fewer than three nodes, the cluster tolerates no failure.'),
      describeChange(status),
      el(
        'section',
        {class: 'card'},
        el('h2', {}, 'Nodes', el('small', {}, `epoch ${status.epoch}`)),
        listNodes(status),
      ),
    ),
  ];
}

register({
  name: 'cluster',
  title: 'Cluster',
  order: 10,
  offered: (caller) => may(caller, 'read', 'cluster'),
  async show({root, signal: left}) {
    const run = latestOnly(root, left);
    let shown = '';
    /** @param {AbortSignal} signal */
    const refresh = async (signal) => {
      const before = shown;
      shown = '';
      const [status, ring, health] = await Promise.all([
        json('/ring/status', {signal}),
        json('/ring/partitions', {signal}),
        json('/health', {signal, tolerate: [503]}),
      ]);
      // Drawing only what is new keeps a selection or a tooltip in place.
      shown = JSON.stringify([status, ring.epoch, health]);
      if (shown !== before) fill(root, overview(status, ring, health));
    };
    const poll = async () => {
      if (left.aborted) return;
      if (!document.hidden || shown === '') await run(refresh);
      setTimeout(poll, refreshMs);
    };
    await poll();
  },
});
