import { dict, flag, integer, listOf, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Fields } from '../engine/shapes.ts'
import { absolutePath, capitalised, every, form, itemsIn, mapping, settings, words } from './forms.ts'

function bindIn([source, target]: readonly [Value, Value]): string | undefined {
  if (typeof target === 'string') return `${str(source)}:${target}:rw`
  if (!(target instanceof Dict) || !target.has('bind') || (target.has('ro') && target.has('mode'))) return undefined
  const mode = target.get('mode') ?? (flag.read(target.get('ro') ?? false) ? 'ro' : 'rw')
  const options = [mode, target.get('propagation') ?? []].flat().map(str)
  return `${str(source)}:${str(target.get('bind') ?? '')}:${options.join(',')}`
}

/** In text, a comma also separates the options of one bind, as in `/a:/b:ro,z`. */
export const binds = form('a list of SOURCE:TARGET[:OPTIONS], or a dict by source', (value) => {
  const items = typeof value === 'string' && value ? value.split(/\s*,\s*(?=[^,]*[:/])/) : itemsIn(value)
  return every(items, (item) => (item instanceof Dict ? every([...item], bindIn) : text.read(item)))?.flat()
})

export const volumePaths = refine(words, 'a list of absolute paths', (paths) => every(paths, absolutePath.read))

export const devices = form('a list of HOST[:CONTAINER[:PERMISSIONS]]', (value) =>
  every(itemsIn(value), (item): Fields | undefined => {
    if (item instanceof Dict) return capitalised(item)
    const [PathOnHost, PathInContainer = PathOnHost, CgroupPermissions = 'rwm'] = text.read(item)?.split(':') ?? []
    return PathOnHost ? { PathOnHost, PathInContainer, CgroupPermissions } : undefined
  }),
)

export const ulimits = form('a list of NAME=SOFT[:HARD]', (value) =>
  every(itemsIn(value), (item): Fields | undefined => {
    if (item instanceof Dict) return capitalised(item).Name === undefined ? undefined : capitalised(item)
    const [, Name, soft, hard = soft] = /^(\w+)\s*=\s*(-?\d+)(?:\s*:\s*(-?\d+))?$/.exec(str(item)) ?? []
    return Name === undefined ? undefined : { Name, Soft: Number(soft), Hard: Number(hard) }
  }),
)

/** YAML reads an unquoted `no` as False. */
export const restartPolicy = form('no, always, unless-stopped or on-failure[:RETRIES]', (value) => {
  const fields = mapping.read(value)
  const [only = '', another] = value === false ? ['no'] : itemsIn(value)
  const [name, retries] = fields ? [fields.get('Name'), fields.get('MaximumRetryCount')] : str(only).split(':')
  const [Name, MaximumRetryCount] = [name === false ? 'no' : str(name ?? ''), integer.read(retries ?? 0)]
  const isValid = /^(no|always|unless-stopped|on-failure)$/.test(Name) && (fields || another === undefined)
  return isValid && MaximumRetryCount !== undefined ? { Name, MaximumRetryCount } : undefined
})

export const logConfig = refine(mapping, 'a dict with `type` and `config`', (given): Fields | undefined => {
  const Config = settings.read(given.get('Config') ?? given.get('config') ?? [])
  return Config && { Type: str(given.get('Type') ?? given.get('type') ?? ''), Config }
})

export const tmpfs = form('a dict of paths and their options', (value) => {
  const entries = itemsIn(value).flatMap((item): Value[][] =>
    item instanceof Dict ? [...item] : [str(item).split(/:(.*)/, 2)],
  )
  return Object.fromEntries(entries.map(([path = '', options]) => [str(path), str(options ?? '')]))
})

/** Its times are in nanoseconds. */
export const healthcheck = refine(mapping, 'a dict with `test`, `interval`, `timeout` and so on', (given): Fields => {
  const { Test, ...rest } = capitalised(given)
  return { ...rest, Test: typeof Test === 'string' ? ['CMD-SHELL', Test] : Test }
})

export const apiObjects = refine(listOf(dict), 'a list of dicts', (items) => items.map(capitalised))

export const user = refine(text, 'a name or a uid', (name) => (/^-\d+$/.test(name) ? undefined : name))
