import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Syntax } from '../syntax/options.ts'
import type { Native, NativeKind } from '../values/native.ts'
import type { Output } from './output.ts'

/** A Map or a Dict will do. */
export interface Lookup<T> {
  get(name: string): T | undefined
}

export interface TemplateSource {
  /** Names the template in errors. */
  readonly file: string
  /** An import without context runs once a render for each identity, which is `file` unless it is given. */
  readonly identity?: string
  readonly text: string
  /** Over the environment's, for a template that runs on its own: the first one, or one loaded without context. */
  readonly globals?: Lookup<Value>
}

/** All that a template can reach. Globals, filters and tests lie over Jinja's own. */
export interface Environment {
  readonly syntax?: Partial<Syntax>
  /** An undefined name prints as nothing, is false and is empty, where otherwise any use of it is an error. */
  readonly lenient?: boolean
  readonly autoescape?: boolean
  readonly globals?: Lookup<Value>
  readonly filters?: Lookup<Native>
  readonly tests?: Lookup<Native>
  /** Asked, when it is applied, for a filter or test that is found nowhere else. */
  findLate?(kind: NativeKind, name: string): MaybePromise<Native | undefined>
  /** Finds what `import`, `include` and `extends` name; undefined if there is no such template. */
  load?(name: string, importer: TemplateSource): MaybePromise<TemplateSource | undefined>
  /** How `{{ }}` prints a dict, list or tuple, in place of Python's `str()`. */
  print?(value: Value): string
  /** Told of each output that becomes a value, as a macro's does. */
  onCaptured?(output: Output): void
  /** Has the last word on the template's output. */
  finish?(output: Output): Output
  /** Told when the output comes to depend on chance. */
  noteImpure?(cause: string): void
}
