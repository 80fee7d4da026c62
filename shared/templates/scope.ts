import type { MaybePromise } from '../base/async/maybe-promise.ts'
import type { SourceLocation } from '../base/errors/source-error.ts'
import type { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Secret } from '../secrets/forms.ts'
import type { Secrets } from '../secrets/secrets.ts'
import type { FileSource } from '../system/files/file-source.ts'
import type { Logger } from '../system/log/logger.ts'
import type { Environment } from './jinja/runtime/environment.ts'
import type { RenderedText } from './jinja/runtime/source-map.ts'

/** What one renderer hands to the next, with the way back to the line that its author wrote. */
export interface Stage extends Rendered {
  /** Where the character at `offset` came from, if `value` is text. */
  locateOffset(offset: number): SourceLocation
  /** Jinja's output, if it may be quoted once it is masked. */
  readonly quotableOutput?: string
}

/** What stands behind `salt[...]`. */
export interface FunctionCaller {
  /** Also takes a bare module's name. */
  has(name: string): MaybePromise<boolean>
  call(name: string, positional: readonly Value[], named: Dict): MaybePromise<Value>
}

/** Everything outside itself that a template can reach. A pillar render watches what is read through this. */
export interface RenderScope {
  readonly grains: Dict
  readonly pillar: Dict
  readonly opts: Dict
  /** Where imports and includes come from. */
  readonly files: FileSource
  readonly functions: FunctionCaller
  readonly log: Logger
  /** Told whenever the output comes to depend on something else: the clock, randomness, DNS, the disk, a program. */
  noteImpure(cause: string): void
  /** Told of everything that is decrypted, so that it can be masked in output. */
  noteSecret?(secret: Secret): void
  /** Set where gpg must not run: gives the text that stands in for a value that holds an encrypted message. */
  standInFor?(encrypted: string): string
  /** What the run masks. Whatever a filter makes of one of them is noted as a secret too. */
  readonly secrets?: Secrets
  /** Whether each thing that a template prints into a data file is one value, whatever characters it holds. */
  readonly printsValues?: boolean
  /** With `printsValues`, may change each parsed file while it still tells what was printed from what was written. */
  beforeRestoring?(value: Value, printed: { restore(value: Value): Value }): void
  /** Told of each text that a filter turns into another that is long enough to be a secret. */
  noteFiltered?(given: string, made: string | Uint8Array): void
  readonly memory?: ScopeMemory
  runPython(render: PythonRender): Promise<Value>
}

/** Gives what an earlier run made, where doing the work again is sure to make the same. Otherwise it has the work done. */
export interface ScopeMemory {
  jinja(
    scope: RenderScope,
    request: RenderRequest,
    render: (scope: RenderScope) => Promise<RenderedText>,
  ): Promise<RenderedText>
  yaml(text: string, parse: () => Value): Value
}

/** A file for a renderer that is written in Python: `py`, or one of Salt's. */
export interface PythonRender {
  readonly renderer: string
  /** What follows the renderer's name on the `#!` line. Undefined for the template of a managed file. */
  readonly argline?: string
  readonly file: string
  /** Text, or what an earlier renderer made of it. */
  readonly source: Value
  readonly variables: Dict
  /** Where its imports and includes come from. */
  readonly files: FileSource
}

export interface RenderRequest {
  /** Relative to the roots where the file is in the tree; it gives `tpldir` and names the file in errors. */
  readonly path: string
  readonly saltenv: string
  readonly text: string
  /** The dotted name, when the file is an SLS. */
  readonly sls?: string
  /** More variables: `context` and `defaults` of a managed file, or `defaults` of a pillar include. */
  readonly variables?: Dict
  /** Changes the environment that Jinja runs in, to put placeholders in its output. */
  watch?(environment: Environment): Environment
}

export interface Rendered {
  readonly value: Value
  /** The line of the source, before templating, that produced the entry at these keys and indexes. */
  locate(keys: readonly Value[]): SourceLocation
}
