import { type Args, defaulted, optional, type Params } from '../../shared/data/params/params.ts'
import {
  anything,
  dict,
  either,
  flag,
  integer,
  listOf,
  number,
  oneOrMore,
  refine,
  text,
} from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'

export interface Retry {
  readonly attempts: number
  readonly interval: number
  readonly splay: number
  readonly until: boolean
}

const retry = refine(
  either(flag, dict),
  'true, or a dict of attempts, interval, splay and until',
  (given): Retry | false | undefined => {
    if (given === false) return false
    const field = (key: string, fallback: Value) => (given === true ? fallback : (given.get(key) ?? fallback))
    const attempts = integer.read(field('attempts', 2))
    const interval = number.read(field('interval', 30))
    const splay = number.read(field('splay', 0))
    const until = flag.read(field('until', true))
    if (attempts === undefined || interval === undefined || splay === undefined || until === undefined) return undefined
    return { attempts, interval, splay, until }
  },
)

const umask = refine(text, 'an octal number such as 022', (digits) =>
  /^(0o)?0*[0-7]{1,3}$/.test(digits) ? Number.parseInt(digits.replace('o', ''), 8) : undefined,
)

/** The arguments that change how any state is run. */
export const MODIFIERS = {
  onlyif: optional(oneOrMore(anything), 'Run only if all of these hold.'),
  unless: optional(oneOrMore(anything), 'Do not run if all of these hold.'),
  creates: optional(either(text, listOf(text)), 'Do not run if all of these paths exist.'),
  cmd_opts_exclude: defaulted(oneOrMore(text), [], 'Arguments that the commands of conditions do not inherit.'),
  check_cmd: optional(oneOrMore(text), 'Commands that decide afterwards whether the state succeeded.'),
  retry: defaulted(retry, false, 'Run again until the result is the wanted one.'),
  umask: optional(umask, 'The umask while the state runs.'),
  runas: optional(text, 'The user for the commands of conditions and of `cmd` functions.'),
  saltenv: optional(text, 'The environment of `salt://` URLs that name none.'),
  reload_modules: defaulted(flag, false, 'Load modules again after a change.'),
  force_reload_modules: defaulted(flag, false, 'Load modules again, change or no change.'),
  reload_grains: defaulted(flag, false, 'Collect grains again afterwards.'),
  reload_pillar: defaulted(flag, false, 'Fetch pillar again afterwards.'),
  fire_event: defaulted(either(flag, text), false, 'Send the result as an event, under this name if one is given.'),
} satisfies Params

export type Modifiers = Args<typeof MODIFIERS>

export function modifiersIn(low: Dict): Dict {
  const given = new Dict()
  low.forEach((value, key) => {
    if (typeof key === 'string' && Object.hasOwn(MODIFIERS, key)) given.set(key, value)
  })
  return given
}
