// The JSON API, and the token that opens it.

const TOKEN = "remit-token";
const PATIENCE_MS = 20_000;

/** A request that came to nothing. */
export class Failure extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @template {keyof Replies} Path
 * @param {Path} path
 * @param {Record<string, string | number>} query
 */
export const get = (path, query = {}) => /** @type {Promise<Replies[Path]>} */ (send(path, query));

/**
 * @param {"approve" | "reject" | "halt" | "resume"} path
 * @param {string} task
 * @param {object} body
 */
export const post = (path, task, body) => send(path, { task }, body);

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 * @param {object} [body]
 */
async function send(path, query, body) {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const unanswered = () => Promise.reject(new Failure(0, "The service does not answer."));
  const response = await fetch(`v1/${path}?${search}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(unanswered);
  const text = await response.text().catch(unanswered);
  if (response.ok) return parseExactly(text);
  // A proxy in between refuses in its own format.
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Failure(response.status, isOurs ? JSON.parse(text).error.message : `HTTP status ${response.status}`);
}

/**
 * A number that a double would spell differently is kept as its text, which `JSON.stringify` gives back.
 * @param {string} text
 */
function parseExactly(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}
