import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../../shared/base/errors/source-error.ts'
import { text } from '../../../shared/data/params/types.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Rendered } from '../../../shared/templates/scope.ts'
import { parseTop } from '../../../shared/templates/top/top-file.ts'
import type { Include } from '../assemble/parts.ts'
import { isOwnName, targetOf } from '../assemble/top.ts'
import type { PillarSettings } from '../settings.ts'

/** Finds a top file's faults now, while their lines can still be told. Names that pillar has no use for are only logged. */
export function checkTop(rendered: Rendered, settings: PillarSettings, log: Logger): void {
  const complain = ({ file, line }: SourceLocation, reason: string): void =>
    log.error(`pillar ${file}:${line}: ${reason}`)
  for (const entry of [...parseTop(rendered).environments.values()].flatMap((entries) => [...entries.values()])) {
    try {
      targetOf(entry, settings)
    } catch (error) {
      throw error instanceof BrineError ? new SourceError(error.code, error.message, entry.locate()) : error
    }
    for (const item of entry.items)
      if (!isOwnName(item)) complain(item.locate(), 'pillar ignores subfilters and names from other environments')
  }
}

/** Takes the `include` list out of an SLS's data. */
export function takeIncludes(data: Dict, rendered: Rendered): Include[] {
  const entries = data.get('include')
  if (entries === undefined) return []
  if (!Array.isArray(entries))
    throw new SourceError('invalid', "'include' must be a list", rendered.locate(['include']))
  data.delete('include')
  return entries.map((entry, index) => {
    const include = readInclude(entry)
    if (include !== undefined) return include
    const reason = "an include must be an SLS name, or one name with a dict of 'defaults' and a 'key' under it"
    throw new SourceError('invalid', reason, rendered.locate(['include', index]))
  })
}

function readInclude(entry: Value): Include | undefined {
  if (!(entry instanceof Dict)) {
    const pattern = text.read(entry)
    return pattern ? { pattern } : undefined
  }
  const [[name, options] = [null, null], ...others] = entry
  const pattern = text.read(name)
  if (!pattern || others.length > 0 || !(options instanceof Dict)) return undefined
  const defaults = options.get('defaults') ?? new Dict()
  const key = text.read(options.get('key') ?? '')
  return defaults instanceof Dict && key !== undefined ? { pattern, key, defaults: encodeValue(defaults) } : undefined
}
