import type { Printer } from '../../shared/cli/printer.ts'
import type { Signature } from '../../shared/data/params/bind.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { configuredSecrets } from '../../shared/secrets/stored.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MasterClient } from '../control/client/client.ts'
import type { MasterConfig } from '../core/config.ts'
import type { Journal } from './journal.ts'

/** What a runner is called with, whether by `brine-run`, a reaction, the schedule or an orchestration. */
export interface RunnerCaller {
  readonly config: MasterConfig
  readonly master: MasterClient
  readonly log: Logger
  /** How many reactions led to this call. The jobs and events that it starts carry the number on. */
  readonly depth: number
  /** The minion that is calling, under `peer_run`, as its session proved. */
  readonly peer?: string
  /** How many runners this call is within. */
  readonly nesting?: number
  /** Within an orchestration, names the commits that it began with. What it reads and sends stays on them. */
  readonly snapshot?: string
  /** Set if the result goes to a program, which must get real values or a failure. A person gets masks. */
  readonly program?: {
    readonly mayUnmask: boolean
    /** A Python script, which gets real values from the history without asking for them. */
    readonly isScript?: boolean
  }
  /** Set within an orchestration, a reaction or a custom runner. These get real values, and note here which are secret. */
  readonly secrets?: Secrets
  /** Set within one of the master's own jobs. */
  readonly job?: RunningJob
}

export interface RunningJob {
  readonly jid: string
  /** Aborts when an operator cancels it. */
  readonly cancelled: AbortSignal
  readonly journal: Journal
}

export type ActingCaller = RunnerCaller & { readonly secrets: Secrets }

/** The caller for work that acts on results, and so needs their real values. */
export function acting(caller: RunnerCaller): ActingCaller {
  if (caller.secrets !== undefined) return { ...caller, secrets: caller.secrets }
  const secrets = new Secrets(caller.config.options.secret_keys).add(configuredSecrets(caller.config.opts))
  return { ...caller, secrets, log: secrets.maskLog(caller.log) }
}

export interface RunnerReturn {
  readonly value: Value
  /** An exit status. */
  readonly status: number
  /** Why a program has been left with masks in `value`. The status is then a failure. */
  readonly withheld?: string
}

/** How an orchestration or a template calls runners. It is passed in, because runners also start orchestrations. */
export interface RunnerAccess {
  readonly builtIn: ReadonlyMap<string, Runner>
  call(call: Call, caller: RunnerCaller): Promise<RunnerReturn>
}

export interface RunnerContext extends RunnerCaller {
  readonly runners: RunnerAccess
  /** Marks the call as failed although it returns a result. `status` is the exit status of `brine-run`. */
  fail(status?: number): void
  /** Fails the call because its result has masks in it, which a program would take for data. */
  withhold(reason: string): void
  /** The outputter that suits the result, where that depends on what was found. */
  preferFormat(format: string): void
  /** Text to print in place of the result, unless the user asked for a format. */
  preferText(text: string): void
  /** For a runner that prints as it goes: `show` runs in the place of printing the result, and gives the exit status. */
  takeOver(show: (openPrinter: (natural: string) => Promise<Printer>) => Promise<number>): void
}

/** A function of `brine-run`. It never runs in the daemon, so that however much it reads, the master only streams. */
export interface Runner<P extends Params = Params> extends Signature<P> {
  readonly summary: string
  /** Whether it can be called again after a crash, and then repeats nothing that it had done. */
  readonly resumable?: boolean
  /** Whether this call must outlive the command or request that makes it, and so is handed to the master as a job. */
  isJob?(args: Args<P>): boolean
  run(args: Args<P>, context: RunnerContext): Promise<Plain>
}

export function defineRunner<P extends Params>(runner: Runner<P>): Runner<P> {
  return runner
}
