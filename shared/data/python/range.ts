import { BrineError } from '../../base/errors/brine-error.ts'
import { equals } from '../values/compare.ts'
import type { Value } from '../values/value.ts'
import { invalid } from './errors.ts'
import { indexOf } from './expect.ts'
import { ScriptObject } from './script-object.ts'

/** The same as in Jinja's sandbox, which Salt uses. */
const MAX_RANGE = 100_000

export class Range extends ScriptObject {
  readonly typeName = 'range'

  constructor(
    readonly start: number,
    readonly stop: number,
    readonly step: number,
  ) {
    super()
    if (step === 0) throw invalid('range() arg 3 must not be zero')
    if (this.length() > MAX_RANGE) throw new BrineError('limit', `a range is past the limit of ${MAX_RANGE} items`)
    if (![start, stop, step].every(Number.isSafeInteger))
      throw new BrineError('limit', 'the bounds of a range are past the limit of 2 ** 53')
  }

  override length(): number {
    return Math.max(0, Math.ceil((this.stop - this.start) / this.step))
  }

  override toData(): number[] {
    const numbers: number[] = []
    for (let index = 0, length = this.length(); index < length; index++) numbers.push(this.start + index * this.step)
    return numbers
  }

  override iterate(): Iterable<Value> {
    return this.toData()
  }

  override item(key: Value): Value | undefined {
    const index = indexOf(key)
    const length = this.length()
    if (index === undefined || index >= length || index < -length) return undefined
    return this.start + ((index + length) % length) * this.step
  }

  override attribute(name: string): Value | undefined {
    return name === 'start' || name === 'stop' || name === 'step' ? this[name] : undefined
  }

  override equals(other: Value): boolean {
    return other instanceof Range && equals(this.toData(), other.toData())
  }

  override repr(): string {
    return `range(${this.start}, ${this.stop}${this.step === 1 ? '' : `, ${this.step}`})`
  }
}
