import { defaulted, optional, type Param, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { accounts } from './backend.ts'
import type { Ageing } from './entries.ts'
import { field, USER } from './params.ts'
import { cryptSalt, hashPassword } from './passwords.ts'

const NO_ENTRY = { name: '', passwd: '', lstchg: '', min: '', max: '', warn: '', inact: '', expire: '' }
const unsupported = ['root']

export const info = defineFunction({
  name: 'shadow.info',
  summary: "Give a user's entry in /etc/shadow, with every field empty if there is none.",
  effect: 'reads',
  params: USER,
  unsupported,
  run: ({ name }, context) => context.use(accounts).read.shadow(name) ?? NO_ENTRY,
})

export const defaultHash = defineFunction({
  name: 'shadow.default_hash',
  summary: 'Give what stands in /etc/shadow for a password that was never set.',
  effect: 'pure',
  params: {},
  run: () => '!',
})

export const genPassword = defineFunction({
  name: 'shadow.gen_password',
  summary: 'Hash a password for /etc/shadow.',
  effect: 'reads',
  params: {
    password: required(text, 'The password.'),
    crypt_salt: optional(cryptSalt, 'Random if left out.'),
    algorithm: defaulted(oneOf('sha512', 'sha256'), 'sha512', 'The kind of hash.'),
  },
  run: ({ password, crypt_salt, algorithm }) => hashPassword(password, algorithm, crypt_salt),
})

export const setPassword = defineFunction({
  name: 'shadow.set_password',
  summary: "Set the hash of a user's password.",
  effect: 'writes',
  params: {
    ...USER,
    password: required(field, 'The hash.'),
    use_usermod: defaulted(flag, false, 'Has no effect: the hash always goes to chpasswd, on standard input.'),
  },
  unsupported,
  async run({ name, password }, context) {
    await context.use(accounts).write.setHash(name, password)
    return true
  },
})

export const delPassword = defineFunction({
  name: 'shadow.del_password',
  summary: "Make a user's password empty.",
  effect: 'writes',
  params: USER,
  unsupported,
  async run({ name }, context) {
    await context.use(accounts).write.setHash(name, '')
    return true
  },
})

export const lockPassword = defineFunction({
  name: 'shadow.lock_password',
  summary: "Lock a user's password.",
  effect: 'writes',
  params: USER,
  unsupported,
  async run({ name }, context) {
    await context.use(accounts).write.editUser(name, { lock: true })
    return true
  },
})

export const unlockPassword = defineFunction({
  name: 'shadow.unlock_password',
  summary: "Unlock a user's password. False if that would leave it empty.",
  effect: 'writes',
  params: USER,
  unsupported,
  async run({ name }, context) {
    const { read, write } = context.use(accounts)
    await write.editUser(name, { unlock: true })
    return read.shadow(name)?.passwd.startsWith('!') === false
  },
})

export const setDate = ageingSetter('date', 'lstchg', 'the day on which the password was last changed')
export const setExpire = ageingSetter('expire', 'expire', 'the day on which the account expires')
export const setMindays = ageingSetter('mindays', 'min', 'the least number of days between changes of the password')
export const setMaxdays = ageingSetter('maxdays', 'max', 'the number of days for which a password is valid')
export const setWarndays = ageingSetter('warndays', 'warn', 'the number of days of warning before a password expires')
export const setInactdays = ageingSetter('inactdays', 'inact', 'the number of days for which an expired password works')

function ageingSetter(argument: string, key: keyof Ageing, meaning: string) {
  const params: typeof USER & Record<string, Param<string>> = {
    ...USER,
    [argument]: required(text, 'In days, or -1 for none. A day counts from 1970, or is written YYYY-MM-DD.'),
  }
  return defineFunction({
    name: `shadow.set_${argument}`,
    summary: `Set ${meaning}.`,
    effect: 'writes',
    params,
    unsupported,
    async run(args, context) {
      await context.use(accounts).write.setAgeing(args.name, { [key]: args[argument] })
      return true
    },
  })
}
