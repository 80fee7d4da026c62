import { ScriptObject } from '../../../data/python/script-object.ts'
import { repr } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Output } from './output.ts'
import type { TemplateRun } from './template-run.ts'

/** What `import` gives: a template's top-level variables and macros. Printed, it is the template's output. */
export class TemplateModule extends ScriptObject {
  readonly typeName = 'TemplateModule'

  constructor(
    readonly file: string,
    private readonly run: TemplateRun,
    readonly output: Output,
  ) {
    super()
  }

  override attribute(name: string): Value | undefined {
    return this.run.exported(name)
  }

  override str(): string {
    return this.output.text
  }

  override toData(): string {
    return this.output.text
  }

  override repr(): string {
    return `<TemplateModule ${repr(this.file)}>`
  }
}
