import { BrineError, type ErrorCode, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import { httpRequest } from '../../../shared/system/http/client.ts'
import type { VaultServer } from './settings.ts'

export interface VaultRequest {
  readonly method: 'GET' | 'LIST' | 'POST' | 'DELETE'
  /** What follows `/v1/`. */
  readonly path: string
  readonly body?: Dict
}

const TIMEOUT_MS = 120_000
const ERROR_CODES: Readonly<Record<number, ErrorCode>> = { 403: 'denied', 404: 'not_found', 503: 'unavailable' }

/** Gives Vault's answer, which is empty if it has none. Any status but success throws. */
export async function askVault(server: VaultServer, request: VaultRequest, token?: string): Promise<Dict> {
  const { method, path, body } = request
  const { namespace, verify = true } = server
  const send = (url: string) =>
    httpRequest({
      url,
      method: method === 'LIST' ? 'GET' : method,
      headers: Object.entries({
        'content-type': 'application/json',
        ...(token !== undefined && { 'x-vault-token': token }),
        ...(namespace !== undefined && { 'x-vault-namespace': namespace }),
      }),
      body: body && dumpJson(body),
      timeoutMs: TIMEOUT_MS,
      verifyTls: verify !== false,
      caBundle: typeof verify === 'string' ? verify : undefined,
      followRedirects: false,
    })

  const url = `${server.url.replace(/\/+$/, '')}/v1/${urlPath(path)}${method === 'LIST' ? '?list=true' : ''}`
  let response = await send(url)
  // A standby that does not forward requests names the active server, which needs the token too.
  const active = response.status === 307 ? response.headers.get('location') : undefined
  if (active !== undefined && (active.startsWith('https://') || url.startsWith('http://')))
    response = await send(active)

  const { status } = response
  if (status === 204) return new Dict()
  const answer = unlessRefused(() => loadJson(response.body.toString()))
  // What a proxy says is not Vault's word on whether a secret exists.
  if (!(answer instanceof Dict))
    throw new BrineError('unavailable', `what answered for ${path}, with status ${status}, is not Vault`)
  if (status === 200) return answer
  const reasons = (sequenceItems(answer.get('errors') ?? null) ?? []).map(str).join('; ').replace(/\s+/g, ' ').trim()
  const reason = reasons || (status === 404 ? 'there is nothing at that path' : `status ${status}`)
  throw new BrineError(ERROR_CODES[status] ?? 'failed', `Vault refused to ${method} ${path}: ${reason}`)
}

export function segmentsOf(path: string): string[] {
  return path.split('/').filter(Boolean)
}

/** A path may hold a minion's id or grains, which must not lead elsewhere. */
function urlPath(path: string): string {
  const segments = segmentsOf(path)
  if (segments.some((segment) => segment === '.' || segment === '..'))
    throw new BrineError('invalid', `a path in Vault cannot have . or .. in it: ${path}`)
  return segments.map(encodeURIComponent).join('/')
}
