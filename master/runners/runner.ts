import type { Printer } from '../../shared/cli/printer.ts'
import type { Signature } from '../../shared/params/bind.ts'
import type { Args, Params } from '../../shared/params/params.ts'
import type { Plain } from '../../shared/values/convert.ts'
import type { MasterConfig } from '../config/master-config.ts'
import type { MasterClient } from '../operator/client.ts'

export interface RunnerContext {
  readonly config: MasterConfig
  readonly master: MasterClient
  /** The outputter that suits the result, where that depends on what was found. */
  preferFormat(format: string): void
  /** Text to print in place of the result, unless the user asked for a format. */
  preferText(text: string): void
  /** For a runner that prints as it goes: `show` runs in the place of printing the result, and gives the exit status. */
  takeOver(show: (openPrinter: (natural: string) => Promise<Printer>) => Promise<number>): void
}

/** A function of `brine-run`. It runs in that command, so that however much it reads, the master only streams. */
export interface Runner<P extends Params = Params> extends Signature<P> {
  readonly summary: string
  run(args: Args<P>, context: RunnerContext): Promise<Plain>
}

export function defineRunner<P extends Params>(runner: Runner<P>): Runner<P> {
  return runner
}
