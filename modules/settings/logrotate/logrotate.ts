import { basename } from 'node:path'
import { optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { assignmentOf, CONF_FILE, logrotate, SET_PARAMS } from './backend.ts'
import type { ConfigFile, Directive } from './config-file.ts'

const entriesOf = (directives: readonly Directive[]) => directives.map(({ name, value }) => [name, value] as const)

function contentsOf({ globals, stanzas }: ConfigFile): Map<string, Plain> {
  const logs = stanzas.flatMap(({ logs, directives }) =>
    logs.map((log) => [log, new Map(entriesOf(directives))] as const),
  )
  return new Map<string, Plain>([...entriesOf(globals), ...logs])
}

async function wholeConfig(main: string, context: Context): Promise<Map<string, Plain>> {
  const files = await context.use(logrotate).read.files(main)
  const all = new Map(files.flatMap((file) => [...contentsOf(file)]))
  const included = files.slice(1).map((file) => [basename(file.path), [...contentsOf(file).keys()]] as const)
  return all.has('include') ? all.set('include files', new Map(included)) : all
}

export const showConf = defineFunction({
  name: 'logrotate.show_conf',
  summary: "Give logrotate's configuration: its defaults, and each log file's stanza.",
  effect: 'reads',
  params: CONF_FILE,
  run: ({ conf_file }, context) => wholeConfig(conf_file, context),
})

export const get = defineFunction({
  name: 'logrotate.get',
  summary: "Give a default, a log file's stanza, or one directive of that. False if it is not there.",
  effect: 'reads',
  params: {
    key: required(text, 'A directive of the top level, or a log file.'),
    value: optional(text, "A directive of that log file's stanza."),
    ...CONF_FILE,
  },
  examples: ['logrotate.get /var/log/wtmp rotate'],
  run: async ({ key, value, conf_file }, context) =>
    value
      ? context.use(logrotate).read.get(conf_file, { log: key, name: value })
      : ((await wholeConfig(conf_file, context)).get(key) ?? false),
})

export const set = defineFunction({
  name: 'logrotate.set',
  summary: "Set one directive of logrotate's configuration, in whichever file has it.",
  effect: 'writes',
  params: SET_PARAMS,
  examples: ['logrotate.set rotate 2', 'logrotate.set /var/log/wtmp rotate 2'],
  async run(args, context) {
    await context.use(logrotate).write.set(args.conf_file, assignmentOf(args))
    return true
  },
})
