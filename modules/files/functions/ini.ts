import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { openTextFile } from '../host/text-file.ts'
import { IniDocument } from '../ini/document.ts'
import { INI_PARAMS, NO_SPACES_PARAM, setOptions } from '../ini/edits.ts'
import { definePathFunction, type HostAccess, PATH } from './host-access.ts'

const SECTION = required(text, 'The name of the section.')
const OPTION_PARAMS = {
  file_name: PATH,
  section: optional(text, 'The name of the section; None for what comes before the first.'),
  option: required(text, 'The key.'),
  ...INI_PARAMS,
}

interface Format {
  readonly separator: string
  readonly encoding: string | undefined
  readonly no_spaces?: boolean
}

/** Writes the file back only if `use` changed something in it. */
async function withIni(
  path: string,
  format: Format,
  host: HostAccess,
  use: (ini: IniDocument) => Plain | undefined,
): Promise<Plain | undefined> {
  const file = await openTextFile(host.read, path, format)
  const ini = new IniDocument(file.text, format.separator)
  const before = ini.format(format.no_spaces)
  const result = use(ini)
  const after = ini.format(format.no_spaces)
  if (after !== before) await (await file.revise(after))?.save(host.write)
  return result
}

export const getIni = definePathFunction({
  name: 'ini.get_ini',
  summary: 'Give all the options and sections of an INI file.',
  effect: 'reads',
  params: { file_name: PATH, ...INI_PARAMS },
  run: (path, args, host) =>
    withIni(path, args, host, ({ top, sections }) => {
      return new Map<string, Plain>([
        ...top.options(),
        ...Array.from(sections, ([name, section]) => [name, section.options()] as const),
      ])
    }),
})

export const getSection = definePathFunction({
  name: 'ini.get_section',
  summary: 'Give the options of one section.',
  effect: 'reads',
  params: { file_name: PATH, section: SECTION, ...INI_PARAMS },
  run: (path, args, host) => withIni(path, args, host, (ini) => ini.sections.get(args.section)?.options() ?? {}),
})

export const getOption = definePathFunction({
  name: 'ini.get_option',
  summary: 'Give the value of an option, or None.',
  effect: 'reads',
  params: OPTION_PARAMS,
  run: (path, args, host) =>
    withIni(path, args, host, (ini) =>
      (args.section ? ini.sections.get(args.section) : ini.top)?.options().get(args.option),
    ),
})

export const setOption = definePathFunction({
  name: 'ini.set_option',
  summary: 'Set options, and give what changed.',
  effect: 'writes',
  params: {
    file_name: PATH,
    sections: defaulted(dict, new Dict(), 'The options, by section.'),
    ...INI_PARAMS,
    no_spaces: NO_SPACES_PARAM,
  },
  run: (path, args, host) => withIni(path, args, host, (ini) => setOptions(ini, args.sections)),
})

export const removeOption = definePathFunction({
  name: 'ini.remove_option',
  summary: 'Remove an option, and give its value.',
  effect: 'writes',
  params: OPTION_PARAMS,
  run: (path, args, host) =>
    withIni(path, args, host, (ini) => (args.section ? ini.sections.get(args.section) : ini.top)?.remove(args.option)),
})

export const removeSection = definePathFunction({
  name: 'ini.remove_section',
  summary: 'Remove a section, and give its options.',
  effect: 'writes',
  params: { file_name: PATH, section: SECTION, ...INI_PARAMS },
  run: (path, args, host) =>
    withIni(path, args, host, ({ sections }) => {
      const options = sections.get(args.section)?.options()
      sections.delete(args.section)
      return options
    }),
})
