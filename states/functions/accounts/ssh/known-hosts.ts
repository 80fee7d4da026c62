import { sshFiles } from '../../../../modules/accounts/ssh/backend.ts'
import {
  addHostKeys,
  describeHostKeys,
  type HostKey,
  hostLabel,
  keysOfHost,
  removeHostKeys,
} from '../../../../modules/accounts/ssh/known-hosts.ts'
import { HOSTS_FILE_PARAM, hostName, PORT_PARAM, TIMEOUT_PARAM } from '../../../../modules/accounts/ssh/params.ts'
import { HASH_TYPE_PARAM, hasFingerprint, isHostKeyData, keyType } from '../../../../modules/accounts/ssh/public-key.ts'
import { accountName } from '../../../../modules/accounts/users/params.ts'
import { word } from '../../../../modules/api/argument-types.ts'
import { which } from '../../../../modules/process/which.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, refine, text } from '../../../../shared/data/params/types.ts'
import { blocked, converged, refused } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { planSave } from './plan-save.ts'

const HOST = {
  name: required(hostName, 'The server.'),
  user: optional(accountName, "Whose file; the system's if left out."),
  config: HOSTS_FILE_PARAM,
  port: PORT_PARAM,
}

const keyData = refine(text, 'a public key in base 64', (key) => (isHostKeyData(key.trim()) ? key.trim() : undefined))

export const present = defineState({
  name: 'ssh_known_hosts.present',
  summary: "Keep a server's key known. Without `key` or `fingerprint`, whatever the server offers is trusted.",
  params: {
    ...HOST,
    fingerprint: optional(word, 'Asks the server for the key with this fingerprint: hex with colons, or `SHA256:...`.'),
    key: optional(keyData, 'The key itself. It needs `enc`, and overrides `fingerprint`.'),
    enc: optional(keyType, 'The type of the key.'),
    hash_known_hosts: defaulted(flag, true, 'Stores the name of the server as a hash.'),
    timeout: TIMEOUT_PARAM,
    fingerprint_hash_type: HASH_TYPE_PARAM,
  },
  async plan(args, probe) {
    const { name, key, enc, fingerprint_hash_type: hashType } = args
    const fingerprint = key ? undefined : args.fingerprint
    if (key && !enc) return refused("'key' needs 'enc'")
    const read = probe.read(sshFiles)
    const file = await read.knownHosts(args.user, args.config)
    const label = hostLabel(name, args.port)
    const stored = keysOfHost(file.text, label)
    const isPinned = (entry: HostKey) =>
      fingerprint ? hasFingerprint(entry.key, fingerprint, hashType) : entry.key === key
    const exists = converged(`${name} already exists in ${file.path}`)
    if (stored.some(isPinned)) return exists

    if (!key && which('ssh-keyscan') === undefined) return blocked('ssh-keyscan is not installed')
    const offered = key && enc ? [{ hostname: label, key, enc }] : await read.scan(name, args)
    if (offered.length === 0) return blocked('Unable to receive remote host keys')
    const wanted = fingerprint ? offered.filter(isPinned) : offered
    if (wanted.length === 0) return refused(`None of the keys that ${name} offers has the given fingerprint`)
    const types = enc || fingerprint ? wanted.map((entry) => entry.enc) : undefined
    if (listing(stored.filter((entry) => types?.includes(entry.enc) ?? true)) === listing(wanted)) return exists
    return planSave(file, addHostKeys(removeHostKeys(file.text, label, types), wanted, args.hash_known_hosts), {
      comment: `Key for ${name} is set to be ${stored.length > 0 ? 'updated in' : 'added to'} ${file.path}`,
      done: `${name}'s key saved to ${file.path}`,
      changes: { old: describeHostKeys(stored, hashType), new: describeHostKeys(wanted, hashType) },
    })
  },
})

export const absent = defineState({
  name: 'ssh_known_hosts.absent',
  summary: "Keep a server's keys out of a file of known hosts.",
  params: HOST,
  async plan({ name, user, config, port }, probe) {
    const file = await probe.read(sshFiles).knownHosts(user, config)
    const label = hostLabel(name, port)
    const stored = keysOfHost(file.text, label)
    if (stored.length === 0) return converged('Host is already absent')
    return planSave(file, removeHostKeys(file.text, label), {
      comment: `Key for ${name} is set to be removed from ${file.path}`,
      done: `Key for ${name} removed from ${file.path}`,
      changes: { old: describeHostKeys(stored, 'sha256'), new: null },
    })
  },
})

function listing(keys: readonly HostKey[]): string {
  return [...new Set(keys.map(({ key }) => key))].sort().join()
}
