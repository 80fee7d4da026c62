import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Locate } from './problems.ts'

/** One item of a state's list, such as `- mode: 644`. It shares data with the render, so it is never changed. */
export interface Argument {
  /** An item may hold several pairs, but `extend` and the `_in` requisites look only at the first. */
  readonly key: string
  readonly value: Value
  readonly pairs: Dict
  readonly locate: Locate
}

/** What an ID declares for one state module. A string among the items names the function. */
export interface Block {
  readonly items: (string | Argument)[]
  readonly locate: Locate
}

export interface Declaration {
  readonly id: string
  readonly sls?: string
  readonly saltenv?: string
  readonly blocks: Map<string, Block>
  readonly locate: Locate
}

/** The states of some SLS files, as they were declared: Salt's high data. */
export interface High {
  readonly declarations: Map<string, Declaration>
  readonly extensions: Declaration[]
  readonly excludes: Value[]
  /** Every SLS that was rendered. One that declares nothing can still be required. */
  readonly rendered: Set<string>
}

export function emptyHigh(): High {
  return { declarations: new Map(), extensions: [], excludes: [], rendered: new Set() }
}

export function argument(key: string, value: Value, locate: Locate): Argument {
  return { key, value, pairs: new Dict([[key, value]]), locate }
}

export function argumentsOf(block: Block | undefined): Argument[] {
  return block?.items.filter((item) => typeof item !== 'string') ?? []
}

/** The names or globs that `exclude` gives for one kind of thing. A bare name is an SLS. */
export function excluded(high: High, kind: 'sls' | 'id'): string[] {
  return high.excludes.flatMap((item) => {
    const name = item instanceof Dict ? item.get(kind) : kind === 'sls' ? item : undefined
    return name === undefined ? [] : [str(name)]
  })
}

/** High data in the shape that `state.show_sls` prints and `state.high` takes. */
export function highData(high: High): Dict {
  const data = new Dict(Array.from(high.declarations, ([id, declaration]) => [id, declarationData(declaration)]))
  const extensions = high.extensions.map((extension) => new Dict([[extension.id, declarationData(extension)]]))
  if (extensions.length > 0) data.set('__extend__', extensions)
  if (high.excludes.length > 0) data.set('__exclude__', high.excludes)
  return data
}

function declarationData({ blocks, sls, saltenv }: Declaration): Dict {
  const data = new Dict()
  for (const [module, { items }] of blocks)
    data.set(
      module,
      items.map((item) => (typeof item === 'string' ? item : item.pairs)),
    )
  return data.update(Dict.of({ __sls__: sls, __env__: saltenv }))
}
