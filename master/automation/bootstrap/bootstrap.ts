import { BrineError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { readTrustedText } from '../../../shared/system/files/trusted.ts'
import { render } from '../../../shared/templates/render/render.ts'
import { masterAddresses } from '../../core/keys/join-command.ts'
import { MinionPackages } from '../minion-package.ts'
import { withRuntime } from '../orchestration/runtime.ts'
import type { RunnerContext } from '../runner.ts'
import { type Enrolment, enrol } from './enrol.ts'
import { type Entries, entriesIn, entriesOf, readEntry } from './roster.ts'
import { requireKeysKept, runAsRoot, type SshSettings } from './ssh.ts'

export interface BootstrapRequest extends SshSettings {
  /** Destinations, or with a roster, patterns of its ids. */
  readonly hosts: readonly string[]
  readonly roster: string | undefined
  readonly package: string
  readonly address: string | undefined
  readonly batch: number
  readonly timeout: number
}

export async function bootstrapHosts(request: BootstrapRequest, context: RunnerContext) {
  const entries = await entriesFor(request, context)
  const enrolment: Enrolment = {
    caller: context,
    keys: (await context.master.ask('keys', {})).keys,
    packages: new MinionPackages(request.package, context),
    masters: masterAddresses(request.address, context.config.options, (others) =>
      context.log.warning(`this master is also at ${others}; address= chooses another`),
    ),
    timeoutMs: request.timeout * 1000,
    reached: new Map(),
  }
  const ids = { changed: [] as string[], unchanged: [] as string[] }
  const failures = new Map<string, string>()

  async function attempt(id: string, entry: Value): Promise<void> {
    try {
      const host = readEntry(entry)
      await requireKeysKept(host, request)
      const outcome = await enrol(id, (script) => runAsRoot(host, request, script), enrolment)
      ids[outcome].push(id)
      context.log.info(`${id}: ${outcome}`)
    } catch (error) {
      if (!isExpected(error)) throw error
      failures.set(id, error.message)
      context.log.info(`${id}: ${error.message}`)
    }
  }

  // The workers share one iterator, so each takes the next host as it becomes free.
  const waiting = entries.entries()
  async function work(): Promise<void> {
    for (const [id, entry] of waiting) await attempt(id, entry)
  }
  await Promise.all(Array.from({ length: Math.min(request.batch, entries.size) }, work))
  const failed = new Dict([...failures].sort(([a], [b]) => (a < b ? -1 : 1)))
  return { changed: ids.changed.sort(), unchanged: ids.unchanged.sort(), failed }
}

async function entriesFor({ hosts, roster: path }: BootstrapRequest, caller: RunnerContext): Promise<Entries> {
  if (path === undefined) {
    if (hosts.length === 0) throw new BrineError('invalid', 'name the hosts, or a file of them with roster=PATH')
    return entriesOf(hosts)
  }
  // Its templates and its `ssh_options` can run commands here, so it must be as well kept as the configuration.
  const text = readTrustedText(path)
  if (text === undefined) throw new BrineError('not_found', `there is no roster file ${path}`)
  const { value } = await withRuntime(caller, caller.runners, async ({ context }) =>
    render(await context.renderScope(), { path, saltenv: 'base', text }),
  )
  return entriesIn(value, hosts, path)
}
