import { BrineError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, oneOf, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { JobStatus } from '../../../shared/protocol/job.ts'
import { fingerprint } from '../../../shared/system/crypto/keys.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import type { Sighting } from '../../core/fleet/presence.ts'
import { countOf, isZero, readAmount } from '../../core/jobs/amount.ts'
import { nextStep } from '../../core/jobs/rollout-step.ts'
import { kindOf, type MinionKind } from '../../core/keys/key-text.ts'
import type { Delivery, RolloutPlan } from '../../core/store.ts'
import type { HostHandover } from '../host-handover.ts'
import { defineRunner, type RunnerContext } from '../runner.ts'
import { PACKAGE_PARAM } from './bootstrap.ts'

const amount = refine(text, 'a count, or a percentage such as 25%', readAmount)
const someAmount = refine(amount, 'a count or percentage above zero', (size) => (isZero(size) ? undefined : size))

const PARAMS = {
  tgt: required(text, 'The minions.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
  batch: optional(someAmount, 'Change this many at a time, such as 5 or 10%; 10 unless given.'),
  canary: optional(
    either(someAmount, text),
    'Change these first, and go on only if all succeed: a count, a percentage or a compound target.',
  ),
  max_failures: optional(amount, 'Start no more once there are more failures than this; 0 unless given.'),
  timeout: defaulted(positive, 120, 'Seconds to wait for each step on a host, other than installing the package.'),
}

type Rollout = Args<typeof PARAMS>

interface Host extends Sighting {
  readonly handover: HostHandover
}

export const check = defineRunner({
  name: 'migrate.check',
  summary:
    'List all that stands between a Salt installation and Brine, and say what can be swapped. It needs no running master, changes nothing, and runs no command or Python of the trees.',
  params: {
    config: defaulted(text, '/etc/salt', "Salt's configuration folder."),
    salt_python: optional(either(flag, text), 'The Python to ask for what is not built in, in place of that option.'),
  },
  async run({ config, salt_python }, context) {
    const { checkInstallation } = await import('../migration/check.ts')
    const { dataOf, textOf } = await import('../migration/report.ts')
    const verdict = await checkInstallation(config, salt_python, context)
    context.fail(verdict.status)
    context.preferText(textOf(verdict))
    return dataOf(verdict)
  },
})

export const minions = defineRunner({
  name: 'migrate.minions',
  summary:
    'Turn Salt minions into Brine minions, which keep their ids, grains and settings. A failure leaves the Salt minion in charge. If it is cut short, run it again.',
  params: {
    ...PARAMS,
    package: PACKAGE_PARAM,
  },
  async run(args, context) {
    const masterFinger = fingerprint((await context.master.ask('keys', {})).masterKey)
    const packages = new (await import('../minion-package.ts')).MinionPackages(args.package, context)
    return changeKind('brine', args, context, async ({ connected, handover }) => {
      if (!connected) return 'expired'
      await handover.exclusively(() => handover.toBrine({ packages, masterFinger }))
      return 'succeeded'
    })
  },
})

export const revert = defineRunner({
  name: 'migrate.revert',
  summary:
    'Put the Salt minion back in charge of hosts that `migrate.minions` changed. Brine stays installed, and stopped.',
  params: PARAMS,
  run: (args, context) =>
    changeKind('salt', args, context, async ({ connected, handover }) => {
      await handover.exclusively(() => handover.toSalt(connected))
      return 'succeeded'
    }),
})

async function changeKind(
  to: MinionKind,
  args: Rollout,
  context: RunnerContext,
  change: (host: Host) => Promise<JobStatus>,
): Promise<Dict> {
  if (!context.config.options.salt_minions)
    throw new BrineError('invalid', "this needs 'salt_minions: True' on the master")
  const { hosts, unknown } = await hostsOf(args, context)
  const failed = new Dict()
  async function attempt(id: string, work: () => Promise<JobStatus>): Promise<JobStatus> {
    try {
      return await work()
    } catch (error) {
      if (!isExpected(error)) throw error
      failed.set(id, error.message)
      return 'failed'
    }
  }

  const unchanged: string[] = []
  const finished: string[] = []
  for (const { id, connected, handover } of hosts.filter(({ kind }) => kind === to)) {
    const record = await handover.record()
    if (record === undefined || record.isDone) unchanged.push(id)
    else if (!connected) failed.set(id, 'an earlier run was cut short, and the minion is not connected')
    else {
      await attempt(id, async () => {
        await handover.exclusively(() => handover.finish(record.keys, to))
        finished.push(id)
        return 'succeeded'
      })
    }
  }

  const changing = hosts.filter(({ kind }) => kind !== to)
  const plan = await planOf(changing, args, context)
  const { statuses, haltedFor } = await rollOut(changing, plan, (host) => attempt(host.id, () => change(host)))
  const having = (wanted: JobStatus): string[] =>
    changing.map(({ id }) => id).filter((id) => statuses.get(id) === wanted)
  const absent = [...unknown, ...having('expired')]
  if (failed.size > 0) context.fail()
  else if (absent.length > 0) context.fail(Exit.incomplete)
  return Dict.of({
    changed: [...finished, ...having('succeeded')].sort(),
    unchanged,
    failed,
    absent,
    not_started: having('queued'),
    halted: haltedFor,
  })
}

async function hostsOf({ tgt, tgt_type, timeout }: Rollout, context: RunnerContext) {
  const { master } = context
  const { HostHandover } = await import('../host-handover.ts')
  const { minions: matched, unknown } = await master.ask('minions', { target: tgt, targetType: tgt_type })
  if (matched.length === 0) throw new BrineError('not_found', 'no minion matches the target')
  const accepted = (await master.ask('keys', {})).keys.filter(({ state }) => state === 'accepted')
  const keys = new Map(accepted.map(({ id, algorithm, publicKey }) => [id, { id, algorithm, publicKey }]))
  const hosts = matched.flatMap((minion): Host[] => {
    const key = keys.get(minion.id)
    return key ? [{ ...minion, kind: kindOf(key), handover: new HostHandover(key, timeout * 1000, context) }] : []
  })
  return { hosts, unknown }
}

async function planOf(hosts: readonly Host[], args: Rollout, { master }: RunnerContext): Promise<RolloutPlan> {
  const { batch = { count: 10 }, max_failures = { count: 0 }, canary } = args
  let canaries: readonly Sighting[] = []
  if (typeof canary === 'string') {
    const named = await master.ask('minions', { target: canary, targetType: 'compound' })
    const ids = new Set(named.minions.map(({ id }) => id))
    canaries = hosts.filter(({ id }) => ids.has(id))
    if (canaries.length === 0 && hosts.length > 0)
      throw new BrineError('invalid', 'the canary target matches none of the minions that are to be changed')
  } else if (canary !== undefined) {
    const connectedFirst = hosts.toSorted((a, b) => Number(b.connected) - Number(a.connected))
    canaries = connectedFirst.slice(0, Math.max(1, countOf(canary, hosts.length)))
  }
  return {
    window: Math.max(1, countOf(batch, hosts.length)),
    waitMs: 0,
    maxFailures: countOf(max_failures, hosts.length),
    canaries: canaries.map(({ id }) => id),
  }
}

/** Follows the rules of a job's rollout, for work that takes several jobs on each minion. */
async function rollOut(hosts: readonly Host[], plan: RolloutPlan, work: (host: Host) => Promise<JobStatus>) {
  const statuses = new Map<string, JobStatus>(hosts.map(({ id }) => [id, 'queued']))
  const underWay = new Map<string, Promise<void>>()
  async function start(host: Host): Promise<void> {
    statuses.set(host.id, 'running')
    statuses.set(host.id, await work(host))
    underWay.delete(host.id)
  }
  for (;;) {
    const deliveries = [...statuses].map(
      ([minion, status]): Delivery => ({
        jid: '',
        minion,
        status,
        held: status === 'queued',
        retcode: null,
        finishedAt: null,
      }),
    )
    const step = nextStep(plan, deliveries, new Set(), Date.now())
    if (step.kind !== 'release') {
      await Promise.all(underWay.values())
      return { statuses, haltedFor: step.kind === 'halt' ? step.reason : undefined }
    }
    for (const host of hosts.filter(({ id }) => step.minions.includes(id))) underWay.set(host.id, start(host))
    await Promise.race(underWay.values())
  }
}
