import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, listOf, text, type ValueType } from '../../../shared/data/params/types.ts'
import { line } from '../../api/argument-types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { editText, readText } from '../configured-file.ts'
import { type ConfigFile, parseConfig, type Setting, setDirective, settingOf } from './config-file.ts'

const boolean: ValueType<boolean> = {
  label: 'true or false',
  read: (value) => (typeof value === 'boolean' ? value : undefined),
}
const given = either(boolean, either(text, listOf(text)))

export const CONF_FILE = { conf_file: defaulted(text, '/etc/logrotate.conf', 'The file, with those that it includes.') }

export const SET_PARAMS = {
  key: required(line, 'A directive of the top level. With `setting`, a log file, whose whole stanza it is for.'),
  value: required(given, "That directive's value. With `setting`, a directive of the stanza."),
  setting: optional(
    given,
    "The value of the stanza's directive. In either form, True is for no value and False removes.",
  ),
  ...CONF_FILE,
}

export interface Assignment {
  readonly log: string | undefined
  readonly name: string
  readonly value: Setting
}

export function assignmentOf({ key, value, setting }: Args<typeof SET_PARAMS>): Assignment {
  const [log, name, wanted] = setting === undefined ? [undefined, key, value] : [key, value, setting]
  if (typeof name !== 'string' || !/^[a-z]\w*$/i.test(name))
    throw new BrineError('invalid', "give either a directive and its value, or a log file, a directive and a 'setting'")
  return { log, name, value: settingOf(name, wanted) }
}

/** What logrotate itself skips in a folder that is included. */
const TABOO = /(,v|\.bak|\.cfsaved|\.disabled|\.(dpkg|ucf)-\w+|\.rhn-cfg-tmp-.*|\.rpm(new|orig|save)|\.swp|~)$/

interface ParsedFile extends ConfigFile {
  readonly path: string
}

export const logrotate = defineBackend((context) => {
  const files = context.use(hostFiles)

  /** The file and then those that it includes, each once. */
  async function parse(path: string, seen = new Set<string>()): Promise<ParsedFile[]> {
    if (!files.read.isFile(path)) throw new BrineError('not_found', `there is no file ${path}`)
    seen.add(path)
    const own = parseConfig(await readText(files.read, path))
    const all = [{ ...own, path }]
    for (const { name, value } of own.globals)
      for (const included of name === 'include' ? filesAt(String(value)) : [])
        if (!seen.has(included)) all.push(...(await parse(included, seen)))
    return all
  }

  function filesAt(path: string): string[] {
    if (!files.read.isDirectory(path)) return files.read.isFile(path) ? [path] : []
    const names = (files.read.list(path) ?? []).filter((name) => !TABOO.test(name)).sort()
    return names.map((name) => join(path, name)).filter((each) => files.read.isFile(each))
  }

  /** The file that a directive belongs in, and its value there. A default is the main file's if that has it. */
  async function find(main: string, { log, name }: Omit<Assignment, 'value'>) {
    for (const { path, globals, stanzas } of await parse(main)) {
      const directives = log === undefined ? globals : stanzas.findLast(({ logs }) => logs.includes(log))?.directives
      const value = directives?.findLast((directive) => directive.name === name)?.value
      if (value !== undefined || (log !== undefined && directives !== undefined)) return { path, value: value ?? false }
    }
    return { path: main, value: false }
  }

  return {
    read: {
      files: (main: string) => parse(main),
      get: async (main: string, which: Omit<Assignment, 'value'>): Promise<Setting> => (await find(main, which)).value,
    },
    write: {
      async set(main: string, { log, name, value }: Assignment): Promise<void> {
        const current = await find(main, { log, name })
        if (JSON.stringify(current.value) !== JSON.stringify(value))
          await editText(files, current.path, (config) => setDirective(config, log, name, value))
      },
    },
  }
})
