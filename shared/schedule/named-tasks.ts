import { describeError } from '../base/errors/brine-error.ts'
import { equals } from '../data/values/compare.ts'
import type { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import type { Logger } from '../system/log/logger.ts'

/** Keeps one background task going for each entry of a dict. An entry that has not changed is left undisturbed. */
export class NamedTasks {
  readonly #tasks = new Map<string, { readonly spec: Value; readonly stop: AbortController }>()

  constructor(
    private readonly kind: string,
    private readonly run: (name: string, spec: Value, signal: AbortSignal) => Promise<void>,
    private readonly log: Logger,
  ) {}

  /** A bad entry is logged once, and costs only itself. */
  update(entries: Dict): void {
    const wanted = new Map(Array.from(entries, ([name, spec]) => [str(name), spec]))
    for (const [name, { spec, stop }] of this.#tasks) {
      if (wanted.has(name) && equals(spec, wanted.get(name) ?? null)) continue
      stop.abort()
      this.#tasks.delete(name)
    }
    for (const [name, spec] of wanted) {
      if (this.#tasks.has(name)) continue
      const stop = new AbortController()
      this.#tasks.set(name, { spec, stop })
      this.run(name, spec, stop.signal).catch((error: unknown) =>
        this.log.error(`the ${this.kind} '${name}' is off: ${describeError(error)}`),
      )
    }
  }

  stop(): void {
    for (const { stop } of this.#tasks.values()) stop.abort()
    this.#tasks.clear()
  }
}
