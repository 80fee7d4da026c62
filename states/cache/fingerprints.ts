import { digest, slotOf } from '../../modules/pillar/assemble/layer.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { Snapshot } from './snapshot.ts'

/**
 * To check a value costs time in proportion to its lists and dicts. So that a run's time stays linear, one with more than
 * this many is checked only so often, and the templates that read it after that are rendered afresh.
 */
const MAX_CHEAP_CONTAINERS = 2000
const MAX_COSTLY_CHECKS = 200

interface Known {
  readonly value: Value
  readonly place: string
  readonly snapshot: Snapshot
  readonly fingerprint: string | undefined
  checks: number
}

/**
 * Fingerprints of grains, options and pillar as they are at each moment of one job, whoever has written to them. Two are
 * equal only if a template could not tell the values apart. Where that cannot be told, there is none.
 */
export class Fingerprints {
  readonly #known = new Map<string, Known>()
  /** Where each list and dict was first met. */
  readonly #homes = new WeakMap<object, Known>()

  /** Of one top-level key of the dict that is called `name`, or with no key, of all of it. */
  of(name: string, dict: Dict, key: string | null): string | undefined {
    if (key !== null) return this.#ofValue(name, key, dict.get(key))
    const entries = Array.from(dict, ([each, value]) => [new Snapshot(each).text, this.#ofValue(name, each, value)])
    return entries.flat().includes(undefined) ? undefined : digest(JSON.stringify([dict.ordered, entries]))
  }

  #ofValue(name: string, key: Value, value: Value | undefined): string | undefined {
    if (value === undefined) return ''
    if (typeof value === 'string' || typeof value === 'boolean' || value === null)
      return shortened(JSON.stringify(value))
    if (typeof value !== 'object') return shortened(new Snapshot(value).text)
    const place = name + slotOf(key)
    const known = this.#known.get(place)
    if (known?.value !== value) return this.#take(value, place, 0)
    if (known.snapshot.containers.size > MAX_CHEAP_CONTAINERS && ++known.checks > MAX_COSTLY_CHECKS) return undefined
    return known.snapshot.isCurrent() ? known.fingerprint : this.#take(value, place, known.checks)
  }

  #take(value: Value, place: string, checks: number): string | undefined {
    const snapshot = new Snapshot(value)
    const own: object[] = []
    // A list or dict that also stands under another key shows as an alias when both are dumped as YAML.
    let shared = ''
    snapshot.containers.forEach((index, container) => {
      const home = this.#homes.get(container)
      if (home === undefined || home.place === place) own.push(container)
      else shared += JSON.stringify([index, home.place, home.snapshot.containers.get(container)])
    })
    const known = { value, place, snapshot, checks, fingerprint: shortened(snapshot.text && snapshot.text + shared) }
    for (const container of own) this.#homes.set(container, known)
    this.#known.set(place, known)
    return known.fingerprint
  }
}

/** No digest is as short as the text that stands for itself. */
export function shortened(text: string | undefined): string | undefined {
  return text === undefined || text.length < 40 ? text : digest(text)
}
