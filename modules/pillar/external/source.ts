import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'

/** Files and folders by absolute path. Those below a root are read from the run's revision. */
export interface SourceFiles {
  /** Undefined unless it is a file. Throws for a link that leads nowhere. */
  read(path: string): Uint8Array | undefined
  /** Sorted by name. Undefined unless it is a folder. */
  list(path: string): readonly { readonly name: string; readonly isLink: boolean }[] | undefined
  /** The folders of an environment of `pillar_roots`, as they are configured. */
  pillarRoots(saltenv: string): readonly string[]
}

/** What a built-in source runs with. The cache learns of all that it reads through this. */
export interface SourceCall {
  /** Reading it makes the result this minion's alone. */
  readonly id: string
  /** Has the minion's grains, and the pillar so far if the source `seesPillar`. */
  readonly context: Context
  readonly files: SourceFiles
  readonly nodegroups: Dict
  readonly timeoutMs: number
}

export type RunSource = (call: SourceCall) => Promise<Value>

export interface BuiltInSource {
  /** It depends on nothing but its `SourceCall`, so its result is cached and shared as that of an SLS is. */
  readonly isPure?: boolean
  readonly seesPillar?: boolean
  /** A module of its name in `_pillar` runs in its place, as in Salt. Trees often carry their own `stack.py`. */
  readonly isReplaceable?: boolean
  /** Checks the arguments, at start-up. `label` names the source in errors. */
  configure(label: string, config: Value): RunSource
}
