import { Dict } from '../values/dict.ts'
import { repr } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import { ScriptObject } from './script-object.ts'

/** Python's set. Its order, which Python leaves open, is that of insertion. */
export class PySet extends ScriptObject {
  readonly typeName = 'set'
  readonly #members = new Dict()

  constructor(members: Iterable<Value> = []) {
    super()
    for (const member of members) this.add(member)
  }

  add(member: Value): void {
    this.#members.set(member, null)
  }

  delete(member: Value): boolean {
    return this.#members.delete(member)
  }

  /** Takes the members of `other` in place of its own. */
  become(other: PySet): void {
    const members = other.toData()
    this.#members.clear()
    for (const member of members) this.add(member)
  }

  union(other: PySet): PySet {
    return new PySet([...this.toData(), ...other.toData()])
  }

  intersection(other: PySet): PySet {
    return new PySet(this.toData().filter((member) => other.contains(member)))
  }

  difference(other: PySet): PySet {
    return new PySet(this.toData().filter((member) => !other.contains(member)))
  }

  symmetricDifference(other: PySet): PySet {
    return this.difference(other).union(other.difference(this))
  }

  isSubsetOf(other: PySet): boolean {
    return this.toData().every((member) => other.contains(member))
  }

  override contains(member: Value): boolean {
    return this.#members.has(member)
  }

  override length(): number {
    return this.#members.size
  }

  override toData(): Value[] {
    return this.#members.keys()
  }

  override iterate(): Iterable<Value> {
    return this.toData()
  }

  override equals(other: Value): boolean {
    return other instanceof PySet && other.length() === this.length() && this.isSubsetOf(other)
  }

  override repr(): string {
    return this.length() === 0 ? 'set()' : `{${this.toData().map(repr).join(', ')}}`
  }
}
