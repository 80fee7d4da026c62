import type { Progress } from '../../modules/api/agent.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'

/** Masks a job's progress. Output comes in chunks, so the end of each is held back while it may be part of a secret. */
export class MaskedProgress {
  readonly #held = { stdout: '', stderr: '' }
  #statesRunning = 0

  constructor(
    private readonly secrets: Secrets,
    private readonly send: (progress: Progress) => void,
  ) {}

  report(progress: Progress): void {
    if (progress.kind === 'state') this.send({ ...progress, id: this.secrets.maskText(progress.id) })
    else if (progress.kind === 'result') this.#reportResult(progress)
    else if (progress.kind === 'changing') this.send(progress)
    else {
      const { shown, held } = this.secrets.maskSoFar(this.#held[progress.stream] + progress.text)
      this.#held[progress.stream] = held
      if (shown !== '') this.send({ ...progress, text: shown })
    }
  }

  #reportResult(progress: Extract<Progress, { kind: 'result' }>): void {
    this.#statesRunning += progress.ended ? -1 : 1
    // What is held back of one state's output must not come out as the start of the next one's.
    if (this.#statesRunning === 0) this.flush()
    const read = (): [string, Dict] => {
      const [tag, result] = progress.read()
      return [this.secrets.maskText(tag), this.secrets.mask(result)]
    }
    this.send({ ...progress, read })
  }

  /** There will be no more output. */
  flush(): void {
    for (const stream of ['stdout', 'stderr'] as const) {
      const held = this.#held[stream]
      this.#held[stream] = ''
      if (held !== '') this.send({ kind: 'output', stream, text: this.secrets.maskText(held) })
    }
  }
}
