import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { shownResult } from '../../master/display/outcomes.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { ifPresent } from '../../shared/base/errors/brine-error.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { toPlain } from '../../shared/data/values/convert.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { until } from './fleet.ts'
import { scratch } from './scratch.ts'

const LONG_MS = 100_000

/** Like `brine --async`, without the cost of starting a command. */
export async function submit(master: Master, target: string, [fun, ...words]: string[], ttlMs = LONG_MS) {
  const args = encodeArguments(parseArguments(words))
  const { jid } = await master.client.ask('submit', { target, targetType: 'glob', fun, args, ttlMs })
  if (jid === undefined) throw new Error(`no minion matches ${target}`)
  return jid
}

/** Waits for the end of a job on each of its minions. */
export async function outcomes(master: Master, jid: string, patienceMs: number | undefined = LONG_MS) {
  const all = []
  for await (const page of master.client.stream('follow', { jid, patienceMs })) all.push(...page)
  return all.map((each) => ({ status: each.status, value: toPlain(shownResult(each)) }))
}

export async function outcome(master: Master, jid: string) {
  return (await outcomes(master, jid))[0]
}

export async function run(master: Master, minion: string, ...call: string[]) {
  return outcome(master, await submit(master, minion, call))
}

export async function statusOf(master: Master, jid: string) {
  return (await master.client.ask('job', { jid })).deliveries[0].status
}

export const history = (master: Master) => master.client.ask('jobs', { limit: 1000 })
export const health = (master: Master) => master.client.ask('health', {})
export const succeeded = (value: unknown) => ({ status: 'succeeded', value })
export const occurrences = (text: string, part: string) => text.split(part).length - 1

/** A file that commands write to themselves, so that what ran is known without asking Brine. */
export class Ledger {
  readonly folder = scratch()

  get entries(): string[] {
    return (ifPresent(() => readFileSync(join(this.folder, 'ledger'), 'utf8')) ?? '').split('\n').slice(0, -1)
  }

  /** A shell command that writes an entry. */
  write(name: string): string {
    return `echo ${name} >> ${this.folder}/ledger`
  }

  /** A shell command that writes an entry, and then waits to be released, or for the test to end. */
  hold(name: string, meanwhile = 'sleep 0.05'): string {
    return `${this.write(name)}; while test -d ${this.folder} -a ! -e ${this.folder}/${name}.go; do ${meanwhile}; done`
  }

  job(name: string): string[] {
    return ['cmd.run', `${this.write(name)}; echo ${name}`]
  }

  heldJob(name: string, meanwhile?: string): string[] {
    return ['cmd.run', `${this.hold(name, meanwhile)}; echo ${name}`]
  }

  release(name: string): void {
    writeFileSync(join(this.folder, `${name}.go`), '')
  }

  async shows(name: string): Promise<void> {
    await until(`${name} to start`, () => this.entries.includes(name))
  }
}
