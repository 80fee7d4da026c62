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
  return exchange(path, {}, signal)
}

export function post<T>(path: string, body: object = {}): Promise<T> {
  return exchange(path, { method: 'POST', body: JSON.stringify(body) })
}

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error
  throw error
}

async function exchange<T>(path: string, request: RequestInit, unwanted?: AbortSignal): Promise<T> {
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(unwanted ? [unwanted] : [])])
  const headers = { Accept: 'application/json', ...(request.body ? { 'Content-Type': 'application/json' } : {}) }
  try {
    const answer = await read<T>(await fetch(urlOf(path), { ...request, headers, signal }))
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

async function read<T>(response: Response): Promise<T> {
  if (response.ok) return response.json()
  // A proxy in between may answer with a page of its own.
  const problem: Partial<Problem> | null = await response.json().catch(() => null)
  throw new ApiError(response.status, problem?.error ?? `The server answered with status ${response.status}.`)
}
