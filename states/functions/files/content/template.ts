import { isUtf8 } from 'node:buffer'
import { orNothing } from '../../../../modules/api/argument-types.ts'
import type { Source } from '../../../../modules/files/sources/sources.ts'
import { looksBinary } from '../../../../modules/files/text/diff.ts'
import { decodeText, type Encoding, encodeText } from '../../../../modules/files/text/encoding.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, optional } from '../../../../shared/data/params/params.ts'
import { dict, text } from '../../../../shared/data/params/types.ts'
import { deepCopy } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { renderText } from '../../../../shared/templates/render/render.ts'
import type { Probe } from '../../../api/state.ts'

export const engineName = orNothing(text, '')

export const VARIABLE_PARAMS = {
  context: optional(dict, 'Variables for the template.'),
  defaults: optional(orNothing(dict, new Dict()), 'Variables for the template, which `context` overrides.'),
}

export interface Template {
  readonly engine: string
  readonly variables: Dict
}

/** A copy, since a template may change what it is given. */
export function variablesOf({ defaults, context }: Args<typeof VARIABLE_PARAMS>, base = new Dict()): Dict {
  return deepCopy(new Dict([...base, ...(defaults ?? []), ...(context ?? [])]))
}

export function renderInline(
  probe: Probe,
  name: string,
  body: string,
  { engine, variables }: Template,
): Promise<string> {
  const request = { path: `<contents of ${name}>`, saltenv: probe.origin.saltenv, text: body, variables }
  return renderText(probe.renderScope, request, engine)
}

/** Renders a source in its encoding. One that is not UTF-8 and has nothing to render, such as an image, stays as it is. */
export async function renderSource(
  probe: Probe,
  source: Source,
  template: Template,
  encoding: Encoding,
): Promise<Uint8Array> {
  const bytes = await source.bytes()
  if (encoding.encoding === undefined && (!isUtf8(bytes) || looksLikeUtf16(bytes))) {
    if (!isTextWithTags(bytes)) return bytes
    throw new BrineError('invalid', `The template ${source.label} is not UTF-8 text: set 'encoding'`)
  }
  const { path, saltenv } = source.inTree ?? { path: source.label, saltenv: probe.origin.saltenv }
  const [, mark = '', body = ''] = /^(\ufeff?)(.*)$/s.exec(await decodeText(bytes, source.label, encoding)) ?? []
  const request = { path, saltenv, text: body, variables: template.variables }
  return encodeText(mark + (await renderText(probe.renderScope, request, template.engine)), encoding)
}

function isTextWithTags(bytes: Uint8Array): boolean {
  if (looksBinary(bytes) && !looksLikeUtf16(bytes)) return false
  return /\{\0*[{%#]/.test(Buffer.from(bytes).toString('latin1'))
}

function looksLikeUtf16(bytes: Uint8Array): boolean {
  return /^(?:\xff\xfe|\xfe\xff|(?:[^\0]\0){4}|(?:\0[^\0]){4})/.test(String.fromCharCode(...bytes.subarray(0, 8)))
}
