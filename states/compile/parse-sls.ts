import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { sequenceItems, typeName, type Value } from '../../shared/data/values/value.ts'
import type { Argument, Block, Declaration } from './high.ts'
import type { Locate, Problems } from './problems.ts'

export interface SlsOrigin {
  readonly sls?: string
  readonly saltenv?: string
  readonly locate: Locate
}

export interface Include {
  /** As written: perhaps relative, perhaps a glob. */
  readonly name: string
  readonly saltenv?: string
  readonly locate: Locate
}

interface ParsedSls {
  readonly declarations: Declaration[]
  readonly includes: Include[]
  readonly extensions: Declaration[]
  readonly excludes: Value[]
}

/** Reads what an SLS rendered to. What is malformed is reported and left out. */
export function parseSls(data: Value, origin: SlsOrigin, problems: Problems): ParsedSls {
  return new SlsParser(origin, problems).parse(data)
}

class SlsParser {
  readonly #parsed: ParsedSls = { declarations: [], includes: [], extensions: [], excludes: [] }

  constructor(
    private readonly origin: SlsOrigin,
    private readonly problems: Problems,
  ) {}

  parse(data: Value): ParsedSls {
    if (data instanceof Dict) for (const [key, body] of data) this.#topLevel(key, body)
    else if (isTruthy(data)) this.#error([], `an SLS must render to a dict of IDs (got ${typeName(data)})`)
    return this.#parsed
  }

  #topLevel(key: Value, body: Value): void {
    if (key === 'include') for (const [index, item] of this.#list([key], body).entries()) this.#include(index, item)
    else if (key === 'exclude' || key === '__exclude__') this.#parsed.excludes.push(...this.#list([key], body))
    else if (key === 'extend') this.#extend([key], body)
    else if (key === '__extend__')
      for (const [index, item] of this.#list([key], body).entries()) this.#extend([key, index], item)
    else if (!str(key).startsWith('__')) this.#declare(this.#parsed.declarations, [], key, body)
  }

  #include(index: number, item: Value): void {
    const [saltenv, name] = item instanceof Dict ? ([...item].at(-1) ?? []) : [undefined, item]
    const keys = ['include', index]
    if (typeof name !== 'string') this.#error(keys, 'an include must be an SLS name, or `environment: name`')
    else
      this.#parsed.includes.push({
        name,
        saltenv: saltenv === undefined ? undefined : str(saltenv),
        locate: this.#at(keys),
      })
  }

  #extend(keys: Value[], body: Value): void {
    if (body instanceof Dict) for (const [id, each] of body) this.#declare(this.#parsed.extensions, keys, id, each)
    else this.#error(keys, `'extend' must be a dict of IDs (got ${typeName(body)})`)
  }

  #declare(into: Declaration[], parent: Value[], id: Value, written: Value): void {
    const keys = [...parent, id]
    const body = typeof written === 'string' && written.includes('.') ? new Dict([[written, []]]) : written
    if (typeof id !== 'string') this.#error(keys, `an ID must be a string (got ${typeName(id)}); put it in quotes`)
    else if (!(body instanceof Dict)) this.#error(keys, `ID '${id}' must hold a dict of states (got ${typeName(body)})`)
    else {
      const sls = body.get('__sls__') ?? this.origin.sls
      const saltenv = body.get('__env__') ?? this.origin.saltenv
      into.push({
        id,
        sls: sls === undefined ? undefined : str(sls),
        saltenv: saltenv === undefined ? undefined : str(saltenv),
        blocks: this.#blocks(keys, id, body),
        locate: this.#at(keys),
      })
    }
  }

  #blocks(parent: Value[], id: string, body: Dict): Map<string, Block> {
    const blocks = new Map<string, Block>()
    // Salt numbers `file:` before `pkg.installed:`, whichever was written first.
    const entries = [...body].sort(([a], [b]) => Number(str(a).includes('.')) - Number(str(b).includes('.')))
    for (const [key, list] of entries) {
      const written = str(key)
      if (written.startsWith('__')) continue
      const keys = [...parent, key]
      const [module = written, fun] = written.split('.')
      if (list === null)
        this.#error(keys, `'${written}' in ID '${id}' has a trailing colon but no arguments; drop the colon or add []`)
      else if (!Array.isArray(list))
        this.#error(keys, `'${written}' in ID '${id}' must hold a list: start each argument with a dash`)
      else if (blocks.has(module))
        this.#error(keys, `ID '${id}' contains multiple state declarations of the same type, '${module}'`)
      else {
        const items = list.flatMap((item, index) => this.#item([...keys, index], item))
        blocks.set(module, { items: fun === undefined ? items : [...items, fun], locate: this.#at(keys) })
      }
    }
    return blocks
  }

  #item(keys: Value[], item: Value): (string | Argument)[] {
    if (typeof item === 'string') {
      if (/^[\w-]+$/.test(item)) return [item]
      const hint = item.includes(':\xa0') ? '; this has a no-break space (U+00A0)' : ''
      this.#error(keys, `this is neither a function's name nor an argument, which needs a colon and a space${hint}`)
    } else if (item instanceof Dict) {
      for (const [key, value] of item) return [{ key: str(key), value, pairs: item, locate: this.#at(keys) }]
    } else if (item !== null) {
      this.problems.warning(`an argument must be \`name: value\`; this ${typeName(item)} is ignored`, this.#at(keys)())
    }
    return []
  }

  #list(keys: Value[], value: Value): readonly Value[] {
    const items = sequenceItems(value)
    if (items === undefined) this.#error(keys, `'${keys.map(str).join()}' must be a list (got ${typeName(value)})`)
    return items ?? []
  }

  #at(keys: Value[]): Locate {
    return (...inner) => this.origin.locate(...keys, ...inner)
  }

  #error(keys: Value[], reason: string): void {
    this.problems.error(reason, this.origin.locate(...keys))
  }
}
