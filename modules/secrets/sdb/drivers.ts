import { readFileSync } from 'node:fs'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError, hasCode, ifPresent } from '../../../shared/base/errors/brine-error.ts'
import { SourceError } from '../../../shared/base/errors/source-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../../shared/config/python-options.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, keywords } from '../../../shared/data/params/params.ts'
import { dict, flag, oneOf, oneOrMore, readAs, text } from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MERGE_STRATEGIES, merge } from '../../../shared/data/values/merge.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { createLogger, type Logger } from '../../../shared/system/log/logger.ts'
import { decryptValue } from '../../../shared/templates/render/gpg.ts'
import { decodeSource } from '../../../shared/templates/source-text.ts'
import { readVariable } from '../../core/host/variables.ts'
import { ifReadable, type SecretStore } from '../vault/store.ts'

/** What a driver may use of the program that asks. */
export interface SdbHost {
  readonly opts: Dict
  readonly log: Pick<Logger, 'warning'>
  vault(): SecretStore
}

/** One profile's store. A key that has no value gives None. */
export interface Driver {
  get(key: string): MaybePromise<Value>
  set?(key: string, value: Value): MaybePromise<Value>
  delete?(key: string): MaybePromise<Value>
}

const DRIVERS = new Map<string, (profile: Dict, host: SdbHost) => Driver>([
  ['env', envDriver],
  ['yaml', yamlDriver],
  ['vault', vaultDriver],
])

export function isBuiltInDriver(name: string): boolean {
  return DRIVERS.has(name)
}

/** The one place where a driver is found by its name. */
export function openDriver(name: string, profile: Dict, host: SdbHost): Driver {
  const open = DRIVERS.get(name)
  if (open !== undefined) return open(profile, host)
  if (saltPythonOf(host.opts) !== undefined) return saltDriver(name, profile, host)
  const known = `Brine has no sdb driver '${name}', only ${[...DRIVERS.keys()].join(', ')}`
  throw new BrineError('unsupported', `${known}. For others, ${INSTALL_SALT}`)
}

function saltDriver(name: string, profile: Dict, { opts, log }: SdbHost): Driver {
  async function call(operation: string, ...args: Value[]): Promise<Value> {
    const { bareContext, SaltHost } = await import('../../extensions/salt-host.ts')
    const context = await bareContext(
      opts,
      createLogger('warning', (_level, message) => log.warning(message)),
    )
    return SaltHost.for(opts, name).call(context, 'sdb', `${name}.${operation}`, args, Dict.of({ profile }))
  }
  return {
    get: (key) => call('get', key),
    set: (key, value) => call('set', key, value),
    delete: (key) => call('delete', key),
  }
}

function envDriver(): Driver {
  return {
    get: (key) => readVariable(key) ?? null,
    /** As in Salt, a variable that has a value keeps it. */
    set(key, value) {
      process.env[key] = readVariable(key) ?? readAs(text, value, 'the value of an environment variable')
      return process.env[key]
    },
  }
}

const YAML_PROFILE = {
  files: defaulted(oneOrMore(text), [], 'Later files are merged over earlier ones.'),
  merge: defaulted(dict, new Dict(), '`strategy` and `merge_lists`.'),
  gpg: defaulted(flag, false, 'Decrypt the value.'),
  others: keywords('Ignored.'),
}

function yamlDriver(profile: Dict, { opts, log }: SdbHost): Driver {
  const { files, merge: how, gpg } = bind({ name: 'an sdb profile for yaml', params: YAML_PROFILE }, [], profile)
  const options = {
    strategy: readAs(oneOf(...MERGE_STRATEGIES), how.get('strategy') ?? 'smart', "an sdb profile's merge strategy"),
    mergeLists: readAs(flag, how.get('merge_lists') ?? false, "an sdb profile's merge_lists"),
  }
  function read(path: string): Dict {
    const contents = ifPresent(() => readFileSync(path))
    if (contents === undefined) log.warning(`${path}, which an sdb profile names, does not exist`)
    return readAs(dict, (contents && parseQuietly(contents, path)) ?? new Dict(), path)
  }
  return {
    get(key) {
      const found = traverse(
        files.map(read).reduce((sum, data) => merge(sum, data, options), new Dict()),
        key,
      )
      return gpg ? decryptValue(found ?? null, files.join(', '), opts) : (found ?? null)
    },
  }
}

/** A syntax error would quote its line, and the lines of this file are secrets. */
function parseQuietly(contents: Uint8Array, path: string): Value {
  try {
    return loadYaml(decodeSource(contents, path), path)
  } catch (error) {
    if (!(error instanceof SourceError)) throw error
    throw new BrineError('invalid', `${path} is not valid YAML, at line ${error.location.line}`)
  }
}

function vaultDriver(_profile: Dict, host: SdbHost): Driver {
  const store = host.vault()
  const dataAt = (path: string): Promise<Dict | undefined> =>
    store.read(path).then(
      ({ data }) => data,
      (error: unknown) => (hasCode(error, 'not_found') ? undefined : Promise.reject(error)),
    )
  return {
    /** If the last part is no key of a secret, it may be the name of a whole one. */
    async get(address) {
      const { path, key } = splitAddress(address)
      const whole = () => ifReadable(dataAt(`${path}/${key}`))
      try {
        const found = (await dataAt(path))?.get(key)
        if (found !== undefined) return found
      } catch (error) {
        // A policy that grants a secret need not grant the path above it.
        return (hasCode(error, 'denied') ? await whole() : undefined) ?? Promise.reject(error)
      }
      return (await whole()) ?? null
    },
    async set(address, value) {
      const { path, key } = splitAddress(address)
      await store.write(path, ((await ifReadable(dataAt(path))) ?? new Dict()).set(key, value))
      return true
    },
  }
}

function splitAddress(address: string): { path: string; key: string } {
  const at = address.lastIndexOf(address.includes('?') ? '?' : '/')
  if (at <= 0) throw new BrineError('invalid', `'${address}' must be the path of a secret in Vault, a slash and a key`)
  return { path: address.slice(0, at), key: address.slice(at + 1) }
}
