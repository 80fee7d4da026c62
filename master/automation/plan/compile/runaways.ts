import { BrineError, type ErrorCode } from '../../../../shared/base/errors/brine-error.ts'
import { type CurrentRender, MAX_LABEL_LENGTH } from './current-render.ts'

/** A file whose renders differ between minions may run away for each of them. */
const MAX_RUNAWAYS = 3

/** Keeps a template that goes past a limit from holding up the plan again and again. */
export class Runaways {
  readonly #counts = new Map<string, number>()
  readonly #barred: Map<string, string>

  /** `barred` are the renders that ended an earlier thread, with how. */
  constructor(
    barred: Iterable<readonly [label: string, reason: string]>,
    private readonly current: CurrentRender,
  ) {
    this.#barred = new Map(barred)
  }

  /** Why this is not to be rendered any more, if it is not. */
  refusal(label: string): BrineError | undefined {
    const reason = this.#barred.get(label.slice(0, MAX_LABEL_LENGTH))
    return reason === undefined ? undefined : new BrineError('limit', `${label}: ${reason}`)
  }

  begin(label: string): void {
    this.current.label = label
  }

  end(label: string, failure: ErrorCode | undefined): void {
    this.current.label = undefined
    if (failure !== 'limit') return
    const count = (this.#counts.get(label) ?? 0) + 1
    this.#counts.set(label, count)
    if (count === MAX_RUNAWAYS)
      this.#barred.set(label.slice(0, MAX_LABEL_LENGTH), `it went past a limit for ${count} other minions`)
  }
}
