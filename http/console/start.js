// Asks for a token if the node needs one, and shows the view that the URL names.
import {ApiError, hasToken, json, setToken} from './api.js';
import {el, emptyState, field, fill, notice} from './dom.js';
import {latestOnly, views} from './shell.js';

const [bar, session, main] = ['views', 'session', 'view'].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);
const navigate = latestOnly(main);

/** @param {string | null} token */
function signIn(token) {
  setToken(token);
  show();
}

/** @param {string} refusal Empty if no token has been tried. */
function askForToken(refusal) {
  setToken(null);
  fill(bar);
  fill(session);
  const input = el('input', {id: 'token', type: 'password', required: true, autocomplete: 'off', pattern: '[ -~]+'});
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(input.value.trim());
  };
  fill(
    main,
    el(
      'form',
      {class: 'card sign-in', onsubmit},
      el('img', {src: new URL('logo.svg', import.meta.url).href, alt: '', width: 48, height: 48}),
      el('h1', {}, 'This cluster needs a token'),
      el(
        'p',
        {class: 'muted'},
        'Use one from ',
        el('code', {}, 'dendro token create'),
        '. It is kept in this tab only.',
      ),
      field('Token', input),
      refusal !== '' && notice('bad', refusal),
      el('button', {class: 'primary'}, 'Sign in'),
    ),
  );
  input.focus();
}

function show() {
  return navigate(async (signal) => {
    /** @type {import('./api.js').Caller} */
    let caller;
    try {
      caller = await json('/whoami', {signal});
    } catch (failure) {
      if (!(failure instanceof ApiError) || failure.status !== 401) throw failure;
      return askForToken(hasToken() ? failure.message : '');
    }
    const [name, state] = location.hash.slice(1).split('?');
    const offered = views.filter((view) => view.offered(caller));
    const view = offered.find((each) => each.name === name) ?? offered[0];
    fill(
      bar,
      offered.map((each) => el('a', {href: `#${each.name}`, 'aria-current': each === view && 'page'}, each.title)),
    );
    fill(
      session,
      el('span', {}, caller.access_control ? caller.label || caller.id || 'Administrator' : 'No access control'),
      caller.access_control && el('button', {onclick: () => signIn(null)}, 'Sign out'),
    );
    const root = el('div', {class: view?.name});
    fill(main, root);
    if (!view)
      return void fill(root, emptyState('Nothing to show', 'This token has no right that the console can use.'));
    document.title = `${view.title} · Dendro`;
    await view.show({root, caller, state: new URLSearchParams(state), signal});
  });
}

window.addEventListener('hashchange', show);
window.addEventListener('unauthorized', show);
show();
