import type { Problem } from '../../master/api/shapes.ts'
import { Cell } from './cell.ts'

export type Query = Readonly<Record<string, string | number | undefined>>

const PATIENCE_MS = 30_000
/** No answer at all, or a proxy's or the API's word that the master is away. */
const AWAY_STATUSES = [0, 502, 503, 504]

export class ApiError extends Error {
  constructor(
    /** Zero if nothing answered. */
    readonly status: number,
    message: string,
  ) {
    super(message)
  }

  get isMasterAway(): boolean {
    return AWAY_STATUSES.includes(this.status)
  }
}

/** What the latest answers say of the master and of the session. */
export const awaySince = new Cell<number | undefined>(undefined)
export const signedOut = new Cell(false)

export function queryString(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))
  return given.length === 0 ? '' : `?${new URLSearchParams(given)}`
}

/** Relative to the page, so that a proxy may serve the whole API below any path. */
export function urlOf(path: string): string {
  return `../${path}`
}

export function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return exchange(path, {}, readJson<T>, signal)
}

export function post<T>(path: string, body: object = {}): Promise<T> {
  return exchange(path, { method: 'POST', body: JSON.stringify(body) }, readJson<T>)
}

/** For work that may take minutes, and so answers with server-sent events. Gives the data of the one that is named. */
export function postForEvent<T>(path: string, body: object, name: string, signal: AbortSignal): Promise<T> {
  async function read(response: Response): Promise<T> {
    const [, last, data = ''] = /event: (.*)\ndata: ([^\n]*)\n\n(:\n\n)*$/.exec(await response.text()) ?? []
    if (last === name) return JSON.parse(data)
    if (last !== 'problem') throw new ApiError(0, 'The connection to the master was lost.')
    const { status, error }: Problem = JSON.parse(data)
    throw new ApiError(status, error)
  }
  return exchange(path, { method: 'POST', body: JSON.stringify(body), signal }, read, signal)
}

const readJson = <T>(response: Response): Promise<T> => response.json()

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error
  throw error
}

/** A request that has no `signal` of its own is given up after a while. */
async function exchange<T>(
  path: string,
  request: RequestInit,
  read: (response: Response) => Promise<T>,
  unwanted?: AbortSignal,
): Promise<T> {
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(unwanted ? [unwanted] : [])])
  const headers = { Accept: 'application/json', ...(request.body ? { 'Content-Type': 'application/json' } : {}) }
  try {
    const response = await fetch(urlOf(path), { signal, ...request, headers })
    if (!response.ok) throw await errorOf(response)
    const answer = await read(response)
    awaySince.set(undefined)
    return answer
  } catch (cause) {
    const error = cause instanceof ApiError ? cause : new ApiError(0, 'The master does not answer.')
    if (unwanted?.aborted) throw error
    awaySince.set(error.isMasterAway ? (awaySince.value ?? Date.now()) : undefined)
    if (error.status === 401) signedOut.set(true)
    throw error
  }
}

async function errorOf(response: Response): Promise<ApiError> {
  // A proxy in between may answer with a page of its own.
  const problem: Partial<Problem> | null = await response.json().catch(() => null)
  return new ApiError(response.status, problem?.error ?? `The server answered with status ${response.status}.`)
}
