import { packages } from '../../../modules/packages/backend.ts'
import { HIDDEN, withoutCredentials } from '../../../modules/packages/credentials.ts'
import { repositories } from '../../../modules/packages/repositories.ts'
import type { RepositoryDraft } from '../../../modules/packages/system/repository-draft.ts'
import { PPA, REPOSITORY, UNSUPPORTED } from '../../../modules/packages/system/repository-params.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { type Applied, change, converged } from '../../api/plan.ts'
import { defineState, type Host } from '../../api/state.ts'
import { otherStates } from '../lowstate.ts'

const NAME = { name: required(text, 'With apt, its whole line. With dnf or zypper, its id.') }

export const managed = defineState({
  name: 'pkgrepo.managed',
  summary:
    'Keep a package repository configured. A key goes to the file that `signed-by` names, or else is trusted by all of apt.',
  params: { ...NAME, ...REPOSITORY },
  unsupported: UNSUPPORTED,
  examples: [
    "'deb [signed-by=/etc/apt/keyrings/acme.gpg] https://apt.example.com stable main': {pkgrepo.managed: [{file: /etc/apt/sources.list.d/acme.list}, {key_url: 'salt://acme.asc'}]}",
    "acme: {pkgrepo.managed: [{humanname: Acme}, {baseurl: 'https://rpm.example.com/el9'}, {gpgcheck: true}]}",
  ],

  plan(args, probe) {
    const { name } = args
    const read = probe.read(repositories)
    const ppa = read.isApt ? ppaOf(args) : undefined
    const others = args.clean_file ? otherStates(probe, ['pkgrepo.managed'], NAME).map((other) => other.name) : []
    const draft = ppa === undefined ? read.draft(name, args, others) : undefined
    const wanted = args.enabled ?? !args.disabled
    if (ppa === undefined ? draft === undefined : read.hasPpa(ppa) === wanted)
      return converged(`Package repo '${name}' already configured`)
    return change({
      comment: `Package repo '${name}' would be configured. Package states that follow may do more than they predict.`,
      changes: (draft && differences(draft)) ?? { repo: ppa ?? name },
      async apply(host) {
        if (ppa !== undefined) await host.write(repositories).setPpa(ppa, wanted)
        if (draft !== undefined)
          await host.write(repositories).configure(draft, args, args.saltenv ?? probe.origin.saltenv)
        return finish(
          host,
          `Configured package repo '${name}'`,
          read.isApt && (args.refresh_db ?? args.refresh ?? true),
        )
      },
    })
  },
})

export const absent = defineState({
  name: 'pkgrepo.absent',
  summary: 'Keep a package repository out of the configuration.',
  params: {
    ...NAME,
    ...PPA,
    keyid: optional(text, 'With apt, a signing key to remove along with it.'),
    refresh: defaulted(flag, true, 'With apt, refresh the index after a change.'),
    file: optional(text, 'Has no effect: the repository is removed from whichever files have it.'),
  },
  unsupported: UNSUPPORTED,

  plan(args, probe) {
    const read = probe.read(repositories)
    const ppa = read.isApt ? ppaOf(args) : undefined
    const name = ppa ?? args.name
    // Trees name a repository by its dnf id on every system, and Salt finds no such line with apt.
    const edits = ppa === undefined && (!read.isApt || /\s/.test(name)) ? read.draftRemoval(name) : new Map()
    if (ppa === undefined ? edits.size === 0 : !read.hasPpa(ppa)) return converged(`Package repo ${name} is absent`)
    const keyid = read.isApt ? args.keyid : undefined
    return change({
      comment: `Package repo '${name}' will be removed. Package states that follow may do more than they predict.`,
      changes: { repo: name, keyid },
      async apply(host) {
        const write = host.write(repositories)
        if (ppa === undefined) await write.remove(edits)
        else await write.setPpa(ppa, false)
        if (keyid !== undefined) await write.removeKey(keyid)
        return finish(host, `Removed repo ${name}`, read.isApt && args.refresh)
      },
    })
  },
})

function ppaOf({ name, ppa }: { name: string; ppa: string | undefined }): string | undefined {
  if (ppa !== undefined) return `ppa:${ppa.replace(/^ppa:/, '')}`
  return name.startsWith('ppa:') ? name : undefined
}

/** Undefined for a new repository, or one whose settings stay as they are. */
function differences({ before, after }: RepositoryDraft): Plain | undefined {
  if (before === undefined) return undefined
  const changes = [...new Set([...after.keys(), ...before.keys()])]
    .map((key) => [key, { old: fromPlain(before.get(key)), new: fromPlain(after.get(key)) }] as const)
    .filter(([, values]) => !equals(values.old, values.new))
    .map(
      ([key, values]) =>
        [key, { old: withoutPassword(key, values.old), new: withoutPassword(key, values.new) }] as const,
    )
  return changes.length > 0 ? new Map(changes) : undefined
}

function withoutPassword(key: string, value: Value): Value {
  if (typeof value !== 'string') return value
  return key.endsWith('password') ? HIDDEN : withoutCredentials(value)
}

/** The files have changed even if the refresh fails, and the result must say so. */
async function finish(host: Host, comment: string, refresh: boolean): Promise<Applied> {
  try {
    if (refresh) await host.write(packages).refresh({ refresh })
    return { comment }
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    return { comment: `${comment}, but the index could not be refreshed: ${error.message}`, failed: true }
  }
}
