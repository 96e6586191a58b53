// Requests to the node that served the page. The token is kept for this tab only.

const tokenKey = 'dendro-token';

/** @typedef {{company?: string, bucket?: string, table?: string, cluster?: boolean, rights: string[]}} Grant */
/** @typedef {{id: string | null, label?: string, access_control: boolean, grants: Grant[]}} Caller */
/** @typedef {{method?: string, body?: BodyInit, headers?: Record<string, string>, signal?: AbortSignal, tolerate?: number[]}} Options */

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasToken() {
  return sessionStorage.getItem(tokenKey) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(tokenKey);
  else sessionStorage.setItem(tokenKey, token);
}

/**
 * @param {string[]} segments
 * @param {Record<string, string | string[] | undefined>} parameters Those that are empty are left out.
 */
export function path(segments, parameters = {}) {
  // A browser would take these for steps in the path, and so reach another resource.
  if (segments.some((segment) => segment === '.' || segment === '..'))
    throw new ApiError(0, 'A browser cannot reach a name of . or .., but the command line can.');
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  return `/${segments.map(encodeURIComponent).join('/')}${String(query) && '?'}${query}`;
}

/**
 * Throws an ApiError for a failure whose status is not tolerated.
 * @param {string} target
 * @param {Options} options
 * @returns {Promise<Response>}
 */
export async function request(target, {headers = {}, tolerate = [], ...options} = {}) {
  const token = sessionStorage.getItem(tokenKey);
  const authorization = token === null ? undefined : {Authorization: `Bearer ${token}`};
  const response = await fetch(target, {...options, cache: 'no-store', headers: {...headers, ...authorization}}).catch(
    (failure) => {
      throw failure instanceof TypeError ? new ApiError(0, 'The node cannot be reached.') : failure;
    },
  );
  if (response.ok || tolerate.includes(response.status)) return response;
  if (response.status === 401 && target !== '/whoami') window.dispatchEvent(new Event('unauthorized'));
  throw new ApiError(response.status, (await response.text()).trim());
}

/**
 * @param {string} target
 * @param {Options} options
 * @returns {Promise<any>}
 */
export async function json(target, options = {}) {
  return (await request(target, options)).json();
}

/**
 * Whether the caller has the right on anything of that kind.
 * @param {Caller} caller
 * @param {'read' | 'write'} right
 * @param {'company' | 'bucket' | 'table' | 'cluster'} realm
 */
export function may(caller, right, realm) {
  return caller.grants.some(
    (grant) =>
      (grant.rights.includes('admin') && (grant.cluster || realm in grant)) ||
      (grant.rights.includes(right) && realm in grant),
  );
}
