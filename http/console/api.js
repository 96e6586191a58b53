// Requests to the node that served the page. The token is kept for this tab only.

// What a proxy puts before the node's paths. Clusters under different prefixes must not get each other's tokens.
const prefix = new URL('..', import.meta.url).pathname.slice(0, -1);
const tokenKey = `dendro-token${prefix}`;
const packedBytesMax = 64 * 1024 * 1024;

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

// A node never words an error as a web page, so such a page is a proxy's.
class ProxyError extends ApiError {
  /** @param {number} status */
  constructor(status) {
    super(
      status,
      status === 413
        ? 'This is too large for the proxy in front of the node. Raise its limit, which in nginx is ' +
            'client_max_body_size, 1 MB by default. Or load the file with dendro ingest or dendro import, which send it in parts.'
        : `The proxy in front of the node answered in its place, with status ${status}.`,
    );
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
  // The node refuses the request if a proxy has decoded these, and so made the path name something else.
  const [sentPath] = target.split('?');
  const sent = /%2[FB]/.test(sentPath) ? {'X-Dendro-Sent-Path': sentPath} : undefined;
  const response = await fetch(prefix + target, {
    ...options,
    cache: 'no-store',
    headers: {...headers, ...authorization, ...sent},
  }).catch((failure) => {
    throw failure instanceof TypeError ? new ApiError(0, 'The node cannot be reached.') : failure;
  });
  if (response.status >= 400 && response.headers.get('Content-Type')?.startsWith('text/html'))
    throw new ProxyError(response.status);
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
 * Posts a file, and again gzipped if it is too large for a proxy.
 * @param {string} target
 * @param {Blob} file
 * @param {Options} options
 * @returns {Promise<Response>}
 */
export async function upload(target, file, options) {
  try {
    return await request(target, {...options, method: 'POST', body: file});
  } catch (failure) {
    if (!(failure instanceof ProxyError) || failure.status !== 413 || file.size > packedBytesMax) throw failure;
    const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
    if (first === 0x1f && second === 0x8b) throw failure;
    const packed = await new Response(file.stream().pipeThrough(new CompressionStream('gzip'))).blob();
    return request(target, {...options, method: 'POST', body: packed});
  }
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
