// salt-api's settings, as Brine's own options.

import { BrineError } from '../base/errors/brine-error.ts'
import { readParam } from '../data/params/bind.ts'
import { dict, flag, readAs, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import { API_OPTIONS } from './api-options.ts'
import { type ConfigFiles, subjectOf } from './config-files.ts'
import { type ConfigFault, faultsOf } from './faults.ts'

const OPTION = 'rest_cherrypy'

const RENAMED = new Map<string, keyof typeof API_OPTIONS>([
  ['port', 'api_port'],
  ['host', 'api_interface'],
  ['ssl_crt', 'api_ssl_crt'],
  ['ssl_key', 'api_ssl_key'],
  ['ssl_chain', 'api_ssl_chain'],
  ['max_request_body_size', 'api_max_body_bytes'],
  ['root_prefix', 'api_root_prefix'],
  ['authorized_ips', 'api_allowed_addresses'],
  ['api_acl', 'api_user_addresses'],
])

/** Only Salt's default can be obeyed. Each gives why another value cannot. */
const FIXED = new Map<string, (value: Value, subject: string) => string | false>([
  [
    'webhook_disable_auth',
    (value, subject) => readAs(flag, value, subject) && "a hook takes a token, of a user who is granted '@hook'",
  ],
  ['webhook_url', (value, subject) => !/^\/*hook$/.test(readAs(text, value, subject)) && 'hooks are at /hook'],
  [
    'enable_sessions',
    (value, subject) => !readAs(flag, value, subject) && '/login and its cookie cannot be turned off',
  ],
])

/** Sets the `api_*` options that `rest_cherrypy` stands for. Adds to `faults`, and gives a warning for each setting of no effect. */
export function adaptRestCherrypy(files: ConfigFiles, faults: ConfigFault[]): string[] {
  const { settings } = files
  const given = settings.get(OPTION) ?? null
  if (!(given instanceof Dict)) return []
  const subject = subjectOf(files, OPTION)
  // A blend of the two could open to the network an API that `api_port` keeps on loopback.
  if ((settings.get('api_port') ?? null) !== null) return [`${subject} is not used by Brine, because api_port is set`]

  const warnings: string[] = []
  const options = Dict.of({ api_interface: '0.0.0.0' })
  const check = (entry: string, work: (about: string) => void): void =>
    void faults.push(...faultsOf(OPTION, () => work(`${subject}: '${entry}'`)).map((fault) => ({ ...fault, entry })))
  const isSet = (name: string): boolean => (given.get(name) ?? null) !== null
  const faultsBefore = faults.length

  let isPlain = false
  check('disable_ssl', (about) => {
    isPlain = readAs(flag, given.get('disable_ssl') ?? false, about)
  })
  for (const name of isPlain ? ['port'] : ['port', 'ssl_crt', 'ssl_key'])
    check(name, (about) => {
      if (!isSet(name))
        throw new BrineError('invalid', `${about} is required${name === 'port' ? '' : ', or disable_ssl'}`)
    })

  for (const name of given.keys().map(str).filter(isSet)) {
    if (name === 'disable_ssl' || (isPlain && name.startsWith('ssl_') && RENAMED.has(name))) continue
    check(name, (about) => {
      const value = given.get(name) ?? null
      const option = RENAMED.get(name)
      const refusal = FIXED.get(name)?.(value, about)
      if (refusal) throw new BrineError('unsupported', `${about} is not supported: ${refusal}`)
      if (option !== undefined) {
        const adapted = name === 'api_acl' ? usersOf(value, about) : value
        readParam(API_OPTIONS[option], adapted, about)
        if (settings.has(option)) throw new BrineError('invalid', `${about} and ${option} are both set; keep one`)
        options.set(option, adapted)
      } else if (refusal === undefined) warnings.push(`${about} is not used by Brine`)
    })
  }
  if (faults.length === faultsBefore)
    for (const [name, value] of options) settings.set(name, settings.get(name) ?? value)
  return warnings
}

/** Salt lets nobody in if `api_acl` holds something, and no user. */
function usersOf(acl: Value, subject: string): Value {
  const entries = readAs(dict, acl, subject)
  if (entries.size === 0) return entries
  const users = entries.get('users')
  if (entries.size === 1 && users instanceof Dict && users.size > 0) return users
  throw new BrineError('invalid', `${subject} must hold only 'users', with the addresses of each`)
}
