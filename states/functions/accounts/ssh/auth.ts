import {
  type AuthorizedKey,
  keyStatus,
  parseKeys,
  readKey,
  removeKey,
  setKey,
} from '../../../../modules/accounts/ssh/authorized-keys.ts'
import { type KeyFile, sshFiles } from '../../../../modules/accounts/ssh/backend.ts'
import { KEY_DETAILS, KEY_FILE_PARAM, keyDefaults } from '../../../../modules/accounts/ssh/params.ts'
import { HASH_TYPE_PARAM } from '../../../../modules/accounts/ssh/public-key.ts'
import { accountName } from '../../../../modules/accounts/users/params.ts'
import { decodeUtf8 } from '../../../../modules/files/text/encoding.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, optional, required } from '../../../../shared/data/params/params.ts'
import { listOf, text } from '../../../../shared/data/params/types.ts'
import { converged, type Plan, refused } from '../../../api/plan.ts'
import { defineState, type Probe } from '../../../api/state.ts'
import { otherStates } from '../../lowstate.ts'
import { planFromSource } from '../open-source.ts'
import { planSave } from './plan-save.ts'

const PARAMS = {
  name: required(text, 'The key: in base 64, or as a whole line of authorized_keys. With `source`, only a label.'),
  user: required(accountName, 'Whose keys.'),
  ...KEY_DETAILS,
  source: optional(text, 'A file of keys, one a line, to use instead of `name`.'),
  config: KEY_FILE_PARAM,
  fingerprint_hash_type: HASH_TYPE_PARAM,
}

export const present = defineState({
  name: 'ssh_auth.present',
  summary: 'Keep a key authorized for a user.',
  params: PARAMS,
  examples: ['deploy-keys: {ssh_auth.present: [{user: deploy}, {source: salt://keys/deploy.pub}]}'],
  plan: (args, probe) =>
    withKeys(args, args.source ? [] : [args.name], probe, (file, keys) => {
      const { user } = args
      const name = labelOf(args)
      const after = keys.reduce(setKey, file.text)
      if (after === file.text) return converged(`The authorized host key ${name} is already present for user ${user}`)
      const updates = keys.some((key) => keyStatus(file.text, key) === 'update')
      const verb = updates ? 'updated' : 'added'
      return planSave(file, after, {
        comment: `Key ${name} for user ${user} is set to be ${verb}`,
        done: `The authorized host key ${name} for user ${user} was ${verb}`,
        changes: new Map([[name, updates ? 'Updated' : 'New']]),
      })
    }),
})

export const absent = defineState({
  name: 'ssh_auth.absent',
  summary: "Keep a key out of a user's authorized keys.",
  params: PARAMS,
  plan: (args, probe) =>
    withKeys(args, args.source ? [] : [args.name], probe, (file, keys) => {
      const after = keys.map(({ key }) => key).reduce(removeKey, file.text)
      if (after === file.text) return converged('Key is already absent')
      return planSave(file, after, {
        comment: `Key ${labelOf(args)} for user ${args.user} is set for removal`,
        done: 'Key removed',
        changes: new Map([[labelOf(args), 'Removed']]),
      })
    }),
})

export const manage = defineState({
  name: 'ssh_auth.manage',
  summary: 'Keep only these keys authorized for a user, and those of `ssh_auth.present` states in the run.',
  params: {
    ...PARAMS,
    name: required(text, 'Only a label.'),
    ssh_keys: required(listOf(text), 'The keys: each in base 64, or as a whole line of authorized_keys.'),
    source: optional(text, 'A file of more keys, one a line.'),
  },
  async plan(args, probe) {
    const kept = await keysOfOtherStates(args, probe)
    // With a `source`, trees fill this required list with an empty text.
    const listed = args.source ? args.ssh_keys.filter((key) => key !== '') : args.ssh_keys
    return withKeys(args, listed, probe, (file, keys) => {
      const strays = parseKeys(file.text)
        .map(({ key }) => key)
        .filter((key) => !kept.has(key) && !keys.some((wanted) => wanted.key === key))
      const after = keys.reduce(setKey, strays.reduce(removeKey, file.text))
      if (after === file.text) return converged(`The authorized keys of user ${args.user} are in the correct state`)
      const changes = new Map(strays.map((key) => [key, 'Key removed']))
      for (const key of keys) {
        const status = keyStatus(file.text, key)
        if (status !== 'exists') changes.set(key.key, status === 'add' ? 'New' : 'Updated')
      }
      return planSave(file, after, {
        comment: `The authorized keys of user ${args.user} are set to be changed`,
        done: `The authorized keys of user ${args.user} were changed`,
        changes,
      })
    })
  },
})

/** The keys that the run's `ssh_auth.present` states keep in the same file. */
async function keysOfOtherStates({ user, config }: Args<typeof PARAMS>, probe: Probe): Promise<Set<string>> {
  const pathOf = async (file: string) => (await probe.read(sshFiles).authorizedKeys(user, file)).path
  const found = new Set<string>()
  for (const other of otherStates(probe, ['ssh_auth.present'], PARAMS)) {
    if (other.user !== user || (await pathOf(other.config)) !== (await pathOf(config))) continue
    try {
      await withKeys(other, other.source ? [] : [other.name], probe, (_file, keys) => {
        for (const { key } of keys) found.add(key)
        return converged('')
      })
    } catch (error) {
      // That state fails in its own turn, which must not keep other keys from being revoked.
      if (!isExpected(error)) throw error
    }
  }
  return found
}

function labelOf(args: Args<typeof PARAMS>): string {
  return args.source ? args.name : readKey(args.name, keyDefaults(args)).key
}

async function withKeys(
  args: Args<typeof PARAMS>,
  written: readonly string[],
  probe: Probe,
  plan: (file: KeyFile, keys: AuthorizedKey[]) => Plan,
): Promise<Plan> {
  const defaults = keyDefaults(args)
  const keys = written.map((key) => readKey(key, defaults))
  const file = await probe.read(sshFiles).authorizedKeys(args.user, args.config)
  if (!args.source) return plan(file, lastOfEach(keys))
  return planFromSource(probe, args.source, { skip_verify: true }, async (source) => {
    const listed = parseKeys(decodeUtf8(await source.bytes(), source.label))
    if (listed.length === 0) return refused(`No keys detected in ${source.label}`)
    return plan(
      file,
      lastOfEach([...keys, ...listed.map((key) => ({ ...key, options: defaults.options || key.options }))]),
    )
  })
}

/** A key that is listed twice would otherwise be updated on every run. */
function lastOfEach(keys: readonly AuthorizedKey[]): AuthorizedKey[] {
  return [...new Map(keys.map((key) => [key.key, key])).values()]
}
