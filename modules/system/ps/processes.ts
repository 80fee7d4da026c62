import { readlinkSync } from 'node:fs'
import { constants } from 'node:os'
import { setTimeout as delay } from 'node:timers/promises'
import { BrineError, unlessSystemError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, integer, listOf, nonEmptyText, refine, text } from '../../../shared/data/params/types.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { float } from '../../../shared/data/values/value.ts'
import { processIds } from '../../../shared/system/process/process-stat.ts'
import { sendSignal } from '../../../shared/system/process/process-tree.ts'
import { seconds } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import { bootTime } from '../proc/counters.ts'
import { type Process, readProcesses } from '../proc/processes.ts'
import { reading } from '../reading.ts'

/** To kill(2), zero and negative numbers mean whole groups of processes. */
const processId = refine(integer, 'a process id above 0', (pid) => (pid > 0 && pid < 2 ** 31 ? pid : undefined))

const SIGNAL_NUMBERS = new Map<string, number>(Object.entries(constants.signals))
const signalName = refine(text, 'a name such as HUP', (name) =>
  SIGNAL_NUMBERS.get(name.toUpperCase().replace(/^(SIG)?/, 'SIG')),
)

const PID = required(processId, 'The process.')
const SIGNAL = defaulted(either(integer, signalName), 15, 'The signal.')
const PATTERN = required(nonEmptyText, "Part of the process's name.")
const USER = optional(text, 'Only processes of this user.')
const FULL = defaulted(flag, false, 'Looks in the whole command line.')

/** Leaves out this job, whose own command line may hold the pattern. */
function findProcesses(matches: (line: string) => boolean, { user, full }: { user?: string; full: boolean }): number[] {
  return readProcesses()
    .filter(({ pid, username }) => pid !== process.pid && (user === undefined || user === username))
    .filter(({ cmdline, name }) => matches(full ? cmdline.join(' ') : name))
    .map(({ pid }) => pid)
}

export const getPidList = reading('ps.get_pid_list', 'Lists the ids of all processes.', processIds)

export const pgrep = defineFunction({
  name: 'ps.pgrep',
  summary: 'Lists the ids of the processes that match, or gives None.',
  effect: 'reads',
  params: {
    pattern: PATTERN,
    user: USER,
    full: FULL,
    pattern_is_regex: defaulted(flag, false, 'The pattern is a regular expression.'),
  },
  run(args) {
    const regex = args.pattern_is_regex ? compileRegex(args.pattern) : undefined
    const pids = findProcesses((line) => regex?.test(line) ?? line.includes(args.pattern), args)
    return pids.length > 0 ? pids : null
  },
})

export const pkill = defineFunction({
  name: 'ps.pkill',
  summary: 'Signals the processes that match. Gives their ids under `killed`, or None.',
  effect: 'writes',
  params: { pattern: PATTERN, user: USER, signal: SIGNAL, full: FULL },
  run(args) {
    const killed = findProcesses((line) => line.includes(args.pattern), args).filter((pid) =>
      sendSignal(pid, args.signal),
    )
    return killed.length > 0 ? { killed } : null
  },
})

export const killPid = defineFunction({
  name: 'ps.kill_pid',
  summary: 'Signals a process. Gives False if there is none.',
  effect: 'writes',
  params: { pid: PID, signal: SIGNAL },
  run: ({ pid, signal }) => sendSignal(pid, signal),
})

export const procInfo = defineFunction({
  name: 'ps.proc_info',
  summary: 'Describes a process.',
  effect: 'reads',
  params: { pid: PID, attrs: optional(listOf(text), 'Only these fields.') },
  run({ pid, attrs }) {
    const [found] = readProcesses([pid])
    if (found === undefined) throw new BrineError('not_found', `there is no process ${pid}`)
    const { started, threads, cpu, memory, ...basics } = found
    const link = (name: string): string | null => unlessSystemError(() => readlinkSync(`/proc/${pid}/${name}`)) ?? null
    const more = { exe: link('exe'), cwd: link('cwd'), create_time: float(bootTime() + started), num_threads: threads }
    const fields = new Map<string, Plain>(Object.entries({ ...basics, ...more, cpu_times: cpu, memory_info: memory }))
    if (attrs?.some((name) => !fields.has(name)))
      throw new BrineError('unsupported', `ps.proc_info has only these attrs: ${[...fields.keys()].join(', ')}`)
    return new Map([...fields].filter(([name]) => attrs?.includes(name) ?? true))
  },
})

export const top = defineFunction({
  name: 'ps.top',
  summary: 'Lists the processes that use the most CPU.',
  effect: 'reads',
  params: {
    num_processes: defaulted(integer, 5, 'How many.'),
    interval: defaulted(seconds, 3, 'How long to measure.'),
  },
  async run({ num_processes, interval }) {
    const total = ({ cpu }: Process): number => cpu.user + cpu.system
    const before = new Map(readProcesses().map((each) => [each.pid, total(each)]))
    await delay(interval * 1000)
    const used = (each: Process): number => total(each) - (before.get(each.pid) ?? 0)
    const busiest = readProcesses().sort((a, b) => used(b) - used(a))
    return busiest.slice(0, num_processes).map(({ cmdline, name, username, status, pid, started, cpu, memory }) => {
      const cmd = cmdline.length > 0 ? cmdline : name
      return { cmd, user: username, status, pid, create_time: float(bootTime() + started), cpu, mem: memory }
    })
  },
})
