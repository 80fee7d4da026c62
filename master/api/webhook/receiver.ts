import { accessSync } from 'node:fs'
import { validateHeaderName, validateHeaderValue } from 'node:http'
import { BrineError, describeError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { jsonText } from '../../../shared/data/json/json-text.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { readCertificate } from '../../../shared/system/http/certificate.ts'
import { type HttpRequest, httpRequest, safeUrl } from '../../../shared/system/http/client.ts'
import type { MasterOptions } from '../../core/config.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { JobRecord, Outcome } from '../../core/store.ts'

const JSON_FORMAT_VERSION = 1
const TIMEOUT_MS = 60_000
/** These say that the report is at fault, and that another may well be taken. */
const REFUSALS = [400, 413, 422]
/** These say that none would be. */
const OUTAGES = [429, 503]

export interface Failure {
  readonly fault: string
  /** Undefined if the answer, or the lack of one, does not tell. */
  readonly blames?: 'report' | 'receiver'
}

/** The far end of the webhook. */
export class Receiver {
  readonly #request: HttpRequest & { readonly headers: readonly [string, string][] }

  /** Throws for options that could never work. */
  constructor(private readonly options: MasterOptions) {
    const { webhook_url: url = '', webhook_headers, webhook_ca_bundle: caBundle } = options
    if (!URL.canParse(url) || !/^https?:/i.test(url))
      throw new BrineError('invalid', "option 'webhook_url' must be an http:// or https:// URL")
    for (const [name, value] of webhook_headers) checkHeader(name, value)
    if (caBundle !== undefined) accessSync(caBundle)
    this.#request = {
      url,
      method: 'POST',
      headers: [['content-type', 'application/json'], ['accept', 'application/json'], ...webhook_headers],
      caBundle,
      verifyTls: options.webhook_verify_tls,
      certificate: readCertificate('webhook_ssl', options.webhook_ssl_crt, options.webhook_ssl_key),
      // A redirect turns a POST into a GET, whose success would pass for the report's.
      followRedirects: false,
      timeoutMs: TIMEOUT_MS,
    }
  }

  /** Gives nothing if the report was taken. */
  async post(job: JobRecord, outcome: Outcome): Promise<Failure | undefined> {
    const { url, headers } = this.#request
    const { jid, minion } = outcome
    const key = `${jid}/${encodeURIComponent(minion)}`
    try {
      const body = jsonText(fromPlain(this.#document(job, outcome)))
      const { status } = await httpRequest({ ...this.#request, body, headers: [...headers, ['idempotency-key', key]] })
      if (status >= 200 && status < 300) return undefined
      if (REFUSALS.includes(status))
        return {
          fault: `the report of ${minion} for job ${jid} was refused with HTTP status ${status}`,
          blames: 'report',
        }
      return {
        fault: `${safeUrl(url)}: HTTP status ${status}`,
        blames: OUTAGES.includes(status) ? 'receiver' : undefined,
      }
    } catch (error) {
      return { fault: describeError(error) }
    }
  }

  #document({ jid, fun, args, user }: JobRecord, { minion, status, retcode, finishedAt, payload }: Outcome): Plain {
    const result = payload === null ? null : fromPayload(payload)
    if (this.options.webhook_format === 'foreman') {
      // Foreman takes a dict of states or a list of errors, and knows a highstate by one name only.
      const results = new Dict([[minion, result instanceof Dict || Array.isArray(result) ? result : [result]]])
      return { job: { function: 'state.highstate', job_id: jid, result: results } }
    }
    return {
      ...{
        version: JSON_FORMAT_VERSION,
        jid,
        id: minion,
        fun,
        fun_args: argumentList({ fun, args }, this.options.secret_keys),
      },
      ...{ user, success: status === 'succeeded', retcode, finished: new Date(finishedAt ?? 0).toISOString() },
      return: result,
    }
  }
}

function checkHeader(name: string, value: string): void {
  try {
    validateHeaderName(name)
    validateHeaderValue(name, value)
  } catch (error) {
    throw new BrineError('invalid', `option 'webhook_headers': ${messageOf(error)}`)
  }
}
