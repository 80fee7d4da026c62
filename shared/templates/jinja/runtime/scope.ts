import type { Value } from '../../../data/values/value.ts'
import type { Lookup } from './environment.ts'

/** The variables of a template, loop step, macro call or other block. Assignments never reach an outer scope. */
export class Scope implements Lookup<Value> {
  readonly own = new Map<string, Value>()

  constructor(readonly parent: Lookup<Value>) {}

  /** The search ends at `outermost`, if that is given. */
  get(name: string, outermost?: Scope): Value | undefined {
    const value = this.own.get(name)
    if (value !== undefined || this === outermost) return value
    return this.parent instanceof Scope ? this.parent.get(name, outermost) : this.parent.get(name)
  }

  set(name: string, value: Value): void {
    this.own.set(name, value)
  }

  /** The variables as they are now, over the same globals. Later assignments do not show in it. */
  snapshot(): Scope {
    const copy = this.parent instanceof Scope ? this.parent.snapshot() : new Scope(this.parent)
    for (const [name, value] of this.own) copy.set(name, value)
    return copy
  }
}
