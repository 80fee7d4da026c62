import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { parseEntry, type ScheduleEntry } from '../../../shared/schedule/entry.ts'
import type { EntryRecord, ScheduleMemory } from '../../../shared/schedule/memory.ts'
import { FileMemory } from '../../../shared/schedule/memory.ts'
import { Scheduler } from '../../../shared/schedule/scheduler.ts'
import { START_TURN } from '../../../shared/schedule/turns.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { digest, RepeatableClient } from '../../control/client/repeatable-client.ts'
import { MASTER_ID } from '../../core/store.ts'
import type { TaskQueue, TaskQueues } from '../../core/task-queues.ts'
import { runOnFleet, TARGET_PARAMS } from '../fleet-job.ts'
import { outcomeOnMaster, sendToMaster } from '../master-job.ts'
import type { RunnerCaller } from '../runner.ts'

const collection = 'schedule-times-v1'
const MAX_FORGOTTEN_AT_ONCE = 2000
const MAX_RUNNING_READ = 1000
/** Long enough for every master to have offered a turn. */
const TURN_MEMORY_MS = 600_000

type Run = (entry: ScheduleEntry, turn: string) => Promise<void>

export function startSchedule(caller: RunnerCaller, queues: TaskQueues, isRestart: boolean): void {
  const run: Run = queues.areShared
    ? shareTurns(caller, queues)
    : (entry) => runEntry(entry, randomUUID(), caller, new AbortController().signal)
  const { log, master, config } = caller
  const memory = queues.areShared
    ? storeMemory(master)
    : new FileMemory(join(config.options.data_dir, 'schedule-times-v1.json'), log)
  new Scheduler({ run, memory, log, isRestart }).update(config.options.schedule)
}

/** Every master of a cluster offers each turn as a task, under the same key, and one runs it. */
function shareTurns(caller: RunnerCaller, queues: TaskQueues): Run {
  const written = [...caller.config.options.schedule].filter(([name]) => name !== 'enabled')
  const byEntry = new Map(
    written.map(([name, spec]) => [str(name), openQueue(parseEntry(str(name), spec), caller, queues)]),
  )
  return async ({ name, maxRunning }, turn) => {
    if (!(await byEntry.get(name)?.add(turn, turn === START_TURN ? randomUUID() : turn)))
      caller.log.info(skipped(name, maxRunning))
  }
}

function openQueue(entry: ScheduleEntry, caller: RunnerCaller, queues: TaskQueues): TaskQueue<string> {
  const { name, maxRunning, intervalMs, longestSplayMs } = entry
  const limits = {
    width: maxRunning,
    capacity: 0,
    rememberMs: Math.ceil(intervalMs + longestSplayMs + TURN_MEMORY_MS),
  }
  return queues.open(`schedule-${digest(name)}`, limits, async (turn: string, signal) => {
    await runEntry(entry, turn, caller, signal).catch((error: unknown) =>
      caller.log.error(`the schedule entry '${name}' failed: ${describeError(error)}`),
    )
  })
}

/** An entry with `tgt` is a job for minions, and any other a runner. */
function runEntry(entry: ScheduleEntry, turn: string, outer: RunnerCaller, signal: AbortSignal): Promise<void> {
  const { name, spec } = entry
  const attempt = { key: `schedule ${name} ${turn}`, matchBy: 'order', signal, cause: { schedule: name } } as const
  const caller = { ...outer, master: new RepeatableClient(outer.config.paths, attempt) }
  return spec.has('tgt') ? runFleetJob(entry, caller) : runRunner(entry, caller)
}

/** Waits for the job to end. Whoever runs it logs a failure, since it may outlive this process. */
async function runRunner({ name, call, maxRunning }: ScheduleEntry, caller: RunnerCaller): Promise<void> {
  const { master, log } = caller
  // Those that were resumed after a restart are known only to the store.
  const open = await master.ask('jobs', { minion: MASTER_ID, statuses: ['running'], limit: MAX_RUNNING_READ })
  if (open.filter(({ cause }) => cause?.schedule === name).length >= maxRunning) log.info(skipped(name, maxRunning))
  else await outcomeOnMaster(await sendToMaster('runner', call, caller), master)
}

function skipped(name: string, maxRunning: number): string {
  return `a run of the schedule entry '${name}' was skipped: maxrunning is ${maxRunning}`
}

/** Waits for the job to end, which is what `maxrunning` counts. The results are in the job history. */
async function runFleetJob({ call, spec }: ScheduleEntry, caller: RunnerCaller): Promise<void> {
  const dispatch = bind({ name: 'the entry', params: TARGET_PARAMS }, [], spec, () => {})
  let [total, unsuccessful] = [0, 0]
  for await (const { status } of runOnFleet(call, dispatch, caller)) {
    total++
    if (status !== 'succeeded') unsuccessful++
  }
  if (total === 0) throw new BrineError('failed', 'no minions matched its target')
  if (unsuccessful > 0)
    throw new BrineError('failed', `${call.fun} did not succeed on ${unsuccessful} of ${total} minions`)
}

/** The masters of a cluster keep one count of each interval, in the store. */
function storeMemory(master: MasterClient): ScheduleMemory {
  return {
    isShared: true,
    async read(name) {
      const stored = await master.ask('record', { collection, key: digest(name) })
      return stored === null ? undefined : (unpack(stored.value) as EntryRecord)
    },
    async write(name, record) {
      await master.ask('putRecord', { collection, key: digest(name), value: pack(record) })
    },
    async keepOnly(names) {
      const kept = new Set(Array.from(names, digest))
      for (const { key } of await master.ask('records', { collection, limit: MAX_FORGOTTEN_AT_ONCE }))
        if (!kept.has(key)) await master.ask('deleteRecord', { collection, key })
    },
  }
}
