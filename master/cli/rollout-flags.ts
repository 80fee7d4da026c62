import { type Command, InvalidArgumentError, Option } from 'commander'
import { shellWords } from '../../shared/base/text/shell-words.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { parseSeconds } from '../../shared/cli/program.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import type { RolloutRequest } from '../control/protocol/messages.ts'
import { type Amount, isZero, readAmount } from '../core/jobs/amount.ts'

const SAFE_BATCH = { count: 8 }

export interface RolloutFlags {
  readonly batch?: Amount
  readonly batchSafeLimit?: number
  readonly batchSafeSize?: Amount
  readonly batchWait?: number
  readonly failhard?: boolean
  readonly maxFailures?: Amount
  readonly canary?: RolloutRequest['canary']
  readonly check?: RolloutRequest['check']
}

export function withRolloutFlags(command: Command): Command {
  return command
    .option('-b, --batch <count|percent>', 'run on this many minions at a time, such as 5 or 10%', parseWindow)
    .option('--batch-safe-limit <count>', 'run in batches if the target matches this many minions, or more', parseCount)
    .option(
      '--batch-safe-size <count|percent>',
      `the size of those batches; ${SAFE_BATCH.count} unless given`,
      parseWindow,
    )
    .option('--batch-wait <seconds>', 'wait this long after a minion has ended before starting another', parseSeconds)
    .addOption(new Option('--failhard', 'start no more minions after the first failure').conflicts('maxFailures'))
    .option('--max-failures <count|percent>', 'start no more once there are more failures than this', parseAmount)
    .option(
      '--canary <count|percent|target>',
      'run on these first, and go on only if all succeed; the target is a compound one',
      parseCanary,
    )
    .option(
      '--check <call>',
      "run this on each batch once it has ended, such as 'service.status nginx', and stop if it fails",
      parseCheck,
    )
}

/** Undefined for a job that goes to all its minions at once. */
export function rolloutOf({
  batch,
  batchSafeLimit,
  batchSafeSize = SAFE_BATCH,
  batchWait,
  failhard,
  maxFailures,
  canary,
  check,
}: RolloutFlags): RolloutRequest | undefined {
  const windowFrom = batch === undefined ? batchSafeLimit : undefined
  const window = windowFrom === undefined ? batch : batchSafeSize
  if (window === undefined && canary === undefined) return undefined
  return {
    window,
    windowFrom,
    canary,
    check,
    waitMs: (batchWait ?? 0) * 1000,
    maxFailures: failhard ? { count: 0 } : maxFailures,
  }
}

/** A limit that could stop nothing must not look as if it protected the fleet. */
export function checkRolloutFlags(command: Command): void {
  const flags = command.opts<RolloutFlags>()
  if ((flags.failhard || flags.maxFailures !== undefined) && (flags.batch ?? flags.batchSafeLimit) === undefined)
    command.error('error: --failhard and --max-failures need --batch')
  if (flags.batchWait !== undefined && rolloutOf(flags) === undefined)
    command.error('error: --batch-wait needs --batch or --canary')
  if (flags.check !== undefined && rolloutOf(flags) === undefined)
    command.error('error: --check needs --batch or --canary')
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.')
  return Number(text)
}

function parseAmount(text: string): Amount {
  const amount = readAmount(text)
  if (amount === undefined) throw new InvalidArgumentError('Give a count such as 5, or a share such as 10%.')
  return amount
}

function parseWindow(text: string): Amount {
  const amount = parseAmount(text)
  if (isZero(amount)) throw new InvalidArgumentError('It must be above zero.')
  return amount
}

function parseCanary(text: string): RolloutRequest['canary'] {
  return /^\d+$|%$/.test(text) ? parseWindow(text) : { target: text, targetType: 'compound' }
}

function parseCheck(text: string): RolloutRequest['check'] {
  const [fun = '', ...words] = shellWords(text) ?? []
  if (!/^[\w-]+\.\w+$/.test(fun))
    throw new InvalidArgumentError("Give a function and its arguments as one word, such as 'service.status nginx'.")
  return { fun, args: encodeArguments(parseArguments(words)) }
}
