import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { accountName } from '../users/params.ts'
import { keyStatus, parseKeys, readKey, removeKey, setKey, splitOptions } from './authorized-keys.ts'
import { sshFiles } from './backend.ts'
import { describeHostKeys, hostLabel, keysOfHost, removeHostKeys } from './known-hosts.ts'
import {
  HOSTS_FILE_PARAM,
  hostName,
  KEY_DETAILS,
  KEY_FILE_PARAM,
  keyDefaults,
  PORT_PARAM,
  TIMEOUT_PARAM,
} from './params.ts'
import { fingerprintOf, HASH_TYPE_PARAM, keyType } from './public-key.ts'

const USER = { user: required(accountName, 'Whose keys.') }
const KEY = { ...USER, key: required(text, 'The public key, in base 64.') }
const KEY_FILE = { config: KEY_FILE_PARAM, fingerprint_hash_type: HASH_TYPE_PARAM }
const HOST = { hostname: required(hostName, 'The server.') }
const KNOWN_HOST = {
  user: optional(accountName, "Whose file; the system's if left out."),
  ...HOST,
  config: HOSTS_FILE_PARAM,
  port: PORT_PARAM,
}

export const authKeys = defineFunction({
  name: 'ssh.auth_keys',
  summary: "Give a user's authorized keys.",
  effect: 'reads',
  params: { ...USER, ...KEY_FILE },
  async run({ user, config, fingerprint_hash_type }, context) {
    const keys = parseKeys((await context.use(sshFiles).read.authorizedKeys(user, config)).text)
    return new Map(
      keys.map(({ key, enc, comment, options }) => [
        key,
        { enc, comment, options: splitOptions(options), fingerprint: fingerprintOf(key, fingerprint_hash_type) },
      ]),
    )
  },
})

export const checkKey = defineFunction({
  name: 'ssh.check_key',
  maxPositional: 6,
  summary: 'Tell what authorizing a key would do: `add`, `update`, or nothing as it `exists`.',
  effect: 'reads',
  params: { ...KEY, ...KEY_DETAILS, ...KEY_FILE },
  async run(args, context) {
    const file = await context.use(sshFiles).read.authorizedKeys(args.user, args.config)
    return keyStatus(file.text, readKey(args.key, keyDefaults(args)))
  },
})

export const setAuthKey = defineFunction({
  name: 'ssh.set_auth_key',
  maxPositional: 6,
  summary: 'Authorize a key for a user. Gives `new`, `replace` or `no change`.',
  effect: 'writes',
  params: { ...KEY, ...KEY_DETAILS, ...KEY_FILE },
  async run(args, context) {
    const { read, write } = context.use(sshFiles)
    const file = await read.authorizedKeys(args.user, args.config)
    const key = readKey(args.key, keyDefaults(args))
    await write.save(file, setKey(file.text, key))
    return { add: 'new', update: 'replace', exists: 'no change' }[keyStatus(file.text, key)]
  },
})

export const rmAuthKey = defineFunction({
  name: 'ssh.rm_auth_key',
  summary: "Remove one of a user's authorized keys.",
  effect: 'writes',
  params: { ...KEY, ...KEY_FILE },
  async run({ user, key, config }, context) {
    const { read, write } = context.use(sshFiles)
    const file = await read.authorizedKeys(user, config)
    const rest = removeKey(file.text, key)
    await write.save(file, rest)
    return rest === file.text ? 'Key not present' : 'Key removed'
  },
})

export const getKnownHostEntries = defineFunction({
  name: 'ssh.get_known_host_entries',
  summary: 'List the keys that are known for a server, or give None.',
  effect: 'reads',
  params: { ...KNOWN_HOST, fingerprint_hash_type: HASH_TYPE_PARAM },
  async run({ user, hostname, config, port, fingerprint_hash_type }, context) {
    const file = await context.use(sshFiles).read.knownHosts(user, config)
    return describeHostKeys(keysOfHost(file.text, hostLabel(hostname, port)), fingerprint_hash_type)
  },
})

export const recvKnownHostEntries = defineFunction({
  name: 'ssh.recv_known_host_entries',
  summary: 'List the keys that a server offers, or give None.',
  effect: 'reads',
  params: {
    ...HOST,
    enc: optional(keyType, 'Only keys of this type.'),
    port: PORT_PARAM,
    hash_known_hosts: defaulted(flag, true, 'Has no effect: the name is given as it is.'),
    timeout: TIMEOUT_PARAM,
    fingerprint_hash_type: HASH_TYPE_PARAM,
  },
  run: async (args, context) =>
    describeHostKeys(await context.use(sshFiles).read.scan(args.hostname, args), args.fingerprint_hash_type),
})

export const rmKnownHost = defineFunction({
  name: 'ssh.rm_known_host',
  summary: 'Forget the keys of a server.',
  effect: 'writes',
  params: KNOWN_HOST,
  async run({ user, hostname, config, port }, context) {
    const { read, write } = context.use(sshFiles)
    const file = await read.knownHosts(user, config)
    await write.save(file, removeHostKeys(file.text, hostLabel(hostname, port)))
    return { status: 'removed', comment: `${hostname} is not in ${file.path} any more` }
  },
})
