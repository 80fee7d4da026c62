import { accepts } from 'hono/accepts'
import { HTTPException } from 'hono/http-exception'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { BrineError } from '../../../shared/errors/brine-error.ts'
import { jsonText } from '../../../shared/json/json-text.ts'
import { loadJson } from '../../../shared/json/load.ts'
import { fromPlain, type Plain } from '../../../shared/values/convert.ts'
import { Dict } from '../../../shared/values/dict.ts'
import type { Value } from '../../../shared/values/value.ts'
import { dumpYaml } from '../../../shared/yaml/dump.ts'
import { loadYaml } from '../../../shared/yaml/load.ts'
import type { Exchange } from './exchange.ts'

const MAX_LOWS = 1000
const JSON_TYPE = 'application/json'
const YAML_TYPE = 'application/x-yaml'

const READERS = new Map<string, (body: string) => Value>([
  [JSON_TYPE, loadJson],
  ['application/x-www-form-urlencoded', readForm],
  [YAML_TYPE, loadYaml],
  ['application/yaml', loadYaml],
  ['text/yaml', loadYaml],
  ['text/plain', readPlain],
])

/** Null if it is empty, and undefined if its type is not one that holds data. */
export async function readBody(c: Exchange): Promise<Value | undefined> {
  const body = await c.req.text()
  const [type = ''] = (c.req.header('content-type') ?? '').split(';')
  return body === '' ? null : READERS.get(type.trim().toLowerCase())?.(body)
}

/** The body as a list of what Salt calls lows: dicts that each ask for one thing. */
export async function readLows(c: Exchange): Promise<Dict[]> {
  const body = await readBody(c)
  if (body === undefined)
    throw new HTTPException(415, { message: `the Content-Type must be one of ${[...READERS.keys()].join(', ')}` })
  const lows = body === null ? [] : Array.isArray(body) ? body : [body]
  if (lows.length > MAX_LOWS) throw new BrineError('limit', `a body may hold up to ${MAX_LOWS} objects`)
  if (lows.every((low) => low instanceof Dict)) return lows
  throw new BrineError('invalid', 'the body must be an object, or a list of objects')
}

export async function readObject(c: Exchange): Promise<Dict> {
  const [object, ...more] = await readLows(c)
  if (object === undefined || more.length > 0) throw new BrineError('invalid', 'the body must be one object')
  return object
}

/** As in Salt, a field that is repeated is a list, an empty one is left out, and `arg` and `kwarg` are YAML. */
function readForm(body: string): Dict {
  const fields = new Map<string, Value[]>()
  for (const [name, written] of new URLSearchParams(body)) {
    if (written === '') continue
    const values = fields.get(name) ?? []
    values.push(name === 'arg' || name === 'kwarg' ? readWord(written) : written)
    fields.set(name, values)
  }
  return new Dict(
    Array.from(fields, ([name, values]) => [name, name === 'arg' || values.length > 1 ? values : (values[0] ?? null)]),
  )
}

/** `name=value` stays as it is, for the client to read. */
function readWord(word: string): Value {
  const [value = word] = parseArguments([word]).positional
  return value
}

function readPlain(body: string): Value {
  try {
    return loadJson(body)
  } catch (error) {
    if (error instanceof BrineError) return body
    throw error
  }
}

/** Answers as Salt does: in JSON, unless the client prefers YAML. */
export function reply(c: Exchange, body: Plain, status: ContentfulStatusCode = 200): Response {
  const type = accepts(c, { header: 'Accept', supports: [JSON_TYPE, YAML_TYPE], default: JSON_TYPE })
  const value = fromPlain(body)
  const text = type === YAML_TYPE ? dumpYaml(value, { flowStyle: false }) : jsonText(value)
  return c.body(text, status, { 'content-type': type })
}
