import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { httpRequest, requireSuccess } from '../../../shared/system/http/client.ts'
import { configuredProxy } from '../../api/proxy.ts'
import type { HTTP_PARAMS } from './params.ts'
import type { SourceCall } from './source.ts'

export async function fetchJsonSource(
  args: Args<typeof HTTP_PARAMS>,
  { id, context, timeoutMs }: SourceCall,
): Promise<Value> {
  const url = args.url.replace(args.with_grains ? /%s|<([^<>]*)>/g : /%s/g, (placeholder) =>
    placeholder === '%s' ? urlSegment(id, "the minion's id") : grainSegment(context.grains, placeholder.slice(1, -1)),
  )
  const [username = args.username, password = args.password ?? ''] = args.auth ?? []
  const response = await httpRequest({
    url,
    headers: args.header_dict,
    auth: username === undefined ? undefined : { username, password },
    proxy: configuredProxy(context),
    timeoutMs,
    idleTimeoutMs: timeoutMs,
  })
  requireSuccess(url, response)
  const data = loadJson(new TextDecoder('utf-8', { fatal: true }).decode(response.body), 'response')
  return args.namespace ? new Dict([[args.namespace, data]]) : data
}

function grainSegment(grains: Dict, name: string): string {
  const value = traverse(grains, name) ?? ''
  if (value === '') throw new BrineError('not_found', `the address needs the grain '${name}', which this minion lacks`)
  return urlSegment(str(value), `the grain '${name}'`)
}

function urlSegment(text: string, subject: string): string {
  // URL parsers resolve these two even when they are percent-encoded.
  if (text === '.' || text === '..') throw new BrineError('denied', `${subject} cannot go in an address`)
  return encodeURIComponent(text)
}
