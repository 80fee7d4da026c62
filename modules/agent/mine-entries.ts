import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { oneOf, readAs, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { MAX_MINE_ENTRY_BYTES } from '../../shared/protocol/limits.ts'
import type { MineEntry } from '../../shared/protocol/mine.ts'
import { toPayload } from '../../shared/protocol/payload.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'
import type { Context } from '../api/context.ts'

/** Reads one of `mine_functions`. Its `spec` is a dict of keywords, or a list of positional values and one-key dicts. */
export function readSpec(name: string, spec: Value): Call & Pick<MineEntry, 'readers'> {
  const items = spec instanceof Dict ? Array.from(spec, (pair) => new Dict([pair])) : asItems(spec ?? [])
  const isKeyword = (item: Value): item is Dict => item instanceof Dict && item.size === 1
  const named = new Dict(items.filter(isKeyword).flatMap((item) => [...item]))
  const take = (key: string): Value | undefined => named.take(key) ?? undefined
  const fun = readAs(text, take('mine_function') ?? name, `'mine_function' of ${name}`)
  const [allowed, allowedType = 'glob'] = [take('allow_tgt'), take('allow_tgt_type')]
  const readers =
    allowed === undefined
      ? undefined
      : { target: targetText(allowed), targetType: readAs(oneOf(...TARGET_TYPES), allowedType, "'allow_tgt_type'") }
  return { fun, positional: items.filter((item) => !isKeyword(item)), named, readers }
}

/** Runs one of `mine_functions`. */
export async function gather(name: string, spec: Value, parent: Context): Promise<MineEntry> {
  const { fun, positional, named, readers } = readSpec(name, spec)
  const context = parent.derive()
  const payload = toPayload(await context.invoke(fun, positional, named))
  if (context.retcode !== 0) throw new BrineError('failed', `${fun} failed with the return code ${context.retcode}`)
  if (payload.length > MAX_MINE_ENTRY_BYTES)
    throw new BrineError('limit', `an entry in the mine may take ${MAX_MINE_ENTRY_BYTES} bytes compressed`)
  return { name, payload, readers }
}

export function targetText(target: Value): string {
  return asItems(target)
    .map((item) => readAs(text, item, 'a target'))
    .join()
}
