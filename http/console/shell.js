// The views, and the part of the URL that says what one of them shows. A view is a file view-NAME.js that calls
// register(); the node loads every such file.
import {ApiError} from './api.js';
import {fill, notice} from './dom.js';

/**
 * @typedef {object} Visit
 * @property {HTMLElement} root What the view fills.
 * @property {import('./api.js').Caller} caller
 * @property {URLSearchParams} state What remember() or link() has put in the URL.
 * @property {AbortSignal} signal Fires when the view is left.
 */

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {number} order Its place in the bar.
 * @property {(caller: import('./api.js').Caller) => boolean} offered
 * @property {(visit: Visit) => Promise<void>} show
 */

/** @type {View[]} */
export const views = [];

/** @param {View} view */
export function register(view) {
  views.push(view);
  views.sort((left, right) => left.order - right.order);
}

/**
 * @param {string} name
 * @param {string[][] | Record<string, string>} state
 */
export function link(name, state) {
  return `#${name}?${new URLSearchParams(state)}`;
}

/**
 * Changes the URL without showing the view anew, so that it can be reloaded or shared.
 * @param {string} name
 * @param {string[][] | Record<string, string>} state
 */
export function remember(name, state) {
  history.replaceState(null, '', link(name, state));
}

/**
 * Makes a runner of which only the latest run counts: each aborts the one before. A failure is shown in `place`.
 * @param {HTMLElement} place
 * @param {AbortSignal} [left]
 * @returns {(work: (signal: AbortSignal) => Promise<void>) => Promise<void>}
 */
export function latestOnly(place, left) {
  let current = new AbortController();
  left?.addEventListener('abort', () => current.abort());
  return async (work) => {
    current.abort();
    const {signal} = (current = new AbortController());
    place.setAttribute('aria-busy', 'true');
    try {
      await work(signal);
    } catch (failure) {
      if (signal.aborted) return;
      fill(place, notice('bad', failure instanceof ApiError ? failure.message : String(failure)));
    }
    if (!signal.aborted) place.removeAttribute('aria-busy');
  };
}
