import { runProgram } from '../../../shared/system/process/run-program.ts'
import type { StateResult, Subject } from '../../support/contract.ts'
import type { System } from './system.ts'

type Arguments = { name: string } & Record<string, unknown>

/** What changes by itself, or whenever a program merely looks. */
const VOLATILE = [
  'srv/salt',
  'tmp',
  'var/tmp',
  'var/log',
  'var/cache',
  'var/lib/brine',
  'var/lib/apt/lists',
  'var/lib/systemd',
  'var/lib/postgresql',
  'var/lib/mysql',
  'var/lib/dnf',
  'var/lib/rpm',
  'var/lib/zypp',
  'root/.rpmdb',
  '*/.npm',
  '*/.cache',
  '*/.local/share/gem/specs',
]

/** Applies the text of an SLS file with `brine-call`, and gives the results by state ID. */
export async function applySls(system: System, sls: string, { test = false } = {}) {
  await system.write('/srv/salt/subject.sls', sls)
  return byId(await system.call('state.apply', 'subject', `test=${test}`))
}

function byId(results) {
  if (Array.isArray(results) || typeof results === 'string') throw new Error(`the SLS did not compile: ${results}`)
  return Object.fromEntries(Object.entries<StateResult>(results).map(([key, result]) => [key.split('_|-')[1], result]))
}

/**
 * One state, for the contract. Its snapshot holds the system's files and running services, and the output of the script
 * `observe`, for whatever else the state could touch, such as the rows of a database.
 */
export function stateIn(system: System, state: string, args: Arguments, observe = ''): Subject {
  const list = Object.entries(args).map(([key, value]) => ({ [key]: value }))
  const sls = `#!yaml\n${JSON.stringify({ subject: { [state]: list } })}\n`
  return {
    state,
    apply: async ({ test }) => byId(await system.applyResident(sls, test)).subject,
    snapshot: () => snapshot(system, observe),
  }
}

async function snapshot(system: System, observe: string) {
  const skipped = VOLATILE.flatMap((path) => ['-path', `./${path}`, '-prune', '-o'])
  const files = await runProgram(['find', '.', ...skipped, '!', '-type', 'd', '-printf', '%p %M %U:%G %s %T@ %l\n'], {
    cwd: system.changedFiles,
  })
  const units = 'systemctl list-units --type=service --state=running --plain --no-legend | cut -d" " -f1'
  const others = await system.sh(`${units} | { grep -vE '^(user@|systemd-)' || true; }\n${observe}`)
  return [...files.stdout.toString().split('\n').sort(), ...others.split('\n')]
}
