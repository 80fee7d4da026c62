import { constants } from 'node:fs'
import { readdir, readFile, realpath, stat, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { fallBackOnSystemError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { anything, either, flag, listOf, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { float, int, type Value } from '../../shared/data/values/value.ts'
import { defineFunction } from '../api/function.ts'

const key = required(text, 'A path within /sys.')

/** With its links followed, or false if it is not there. */
function resolved(path: string): Promise<string | false> {
  return fallBackOnSystemError<string | false>(realpath(path.startsWith('/sys') ? path : join('/sys', path)), false)
}

/** A number where it reads as one, and false if it is empty or cannot be read. Some attributes would block. */
async function readAttribute(path: string): Promise<Value> {
  const reading = readFile(path, { encoding: 'utf8', flag: constants.O_RDONLY | constants.O_NONBLOCK })
  const contents = (await fallBackOnSystemError(reading, '')).trim()
  if (/^-?\d+$/.test(contents)) return int(BigInt(contents))
  return /^-?\d+\.\d+$/.test(contents) ? float(Number(contents)) : contents || false
}

async function readTree(folder: string): Promise<Dict> {
  const tree = new Dict()
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name)
    const value = entry.isDirectory() ? await readTree(path) : await readAttribute(path)
    if (value !== false && !(value instanceof Dict && value.size === 0)) tree.set(entry.name, value)
  }
  return tree
}

async function readKey(path: string): Promise<Value> {
  const real = await resolved(path)
  return real && ((await stat(real)).isDirectory() ? readTree(real) : readAttribute(real))
}

async function writeKey(path: string, value: Value): Promise<boolean> {
  const real = await resolved(path)
  if (real !== false) await writeFile(real, `${str(value)}\n`)
  return real !== false
}

export const attr = defineFunction({
  name: 'sysfs.attr',
  summary: 'Read an attribute, or write it if given a value. For a folder, or a link to one, give where it leads.',
  effect: 'writes',
  params: { key, value: optional(anything, 'What to write.') },
  async run(args) {
    const real = await resolved(args.key)
    if (real === false || (await stat(real)).isDirectory()) return real
    return args.value === undefined ? readAttribute(real) : writeKey(real, args.value)
  },
})

export const read = defineFunction({
  name: 'sysfs.read',
  summary: 'Read an attribute, several of them, or all in a folder. False if it is not there.',
  effect: 'reads',
  params: {
    key: required(either(text, listOf(text)), 'A path within /sys, or a list.'),
    root: defaulted(text, '', 'What each is relative to.'),
  },
  async run({ key: keys, root }) {
    if (typeof keys === 'string') return readKey(join(root, keys))
    const found = new Dict()
    for (const each of keys) {
      const value = await readKey(join(root, each))
      if (value !== false) found.set(each, value)
    }
    return found
  },
})

export const write = defineFunction({
  name: 'sysfs.write',
  summary: 'Write an attribute. False if it is not there.',
  effect: 'writes',
  params: { key, value: required(anything, 'What to write.') },
  run: (args) => writeKey(args.key, args.value),
})

export const target = defineFunction({
  name: 'sysfs.target',
  summary: 'Give where a path leads. False if it is not there.',
  effect: 'reads',
  params: { key, full: defaulted(flag, true, 'False gives only the last part.') },
  async run(args) {
    const real = await resolved(args.key)
    return real && (args.full ? real : basename(real))
  },
})
