import { hostFiles } from '../../../modules/files/backend.ts'
import { openTextFile } from '../../../modules/files/host/text-file.ts'
import { IniDocument } from '../../../modules/files/ini/document.ts'
import { INI_PARAMS, type IniChanges, NO_SPACES_PARAM, setOptions } from '../../../modules/files/ini/edits.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import {
  anything,
  dict,
  either,
  flag,
  mapOf,
  oneOrMore,
  readAs,
  refine,
  text,
} from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { change, converged, type Plan, refused } from '../../api/plan.ts'
import { otherStates } from '../lowstate.ts'
import { definePathState, type PathProbe, requireParent } from './common/path-state.ts'
import { FILE_NAME } from './edits/plan-edit.ts'

const names = either(
  oneOrMore(text),
  refine(dict, 'a dict', (given) => given.keys().map(str)),
)
const SECTION_NAMES = defaulted(names, [], 'The names of the sections.')

async function planIni(
  probe: PathProbe,
  path: string,
  args: Args<typeof INI_PARAMS> & { readonly no_spaces?: boolean },
  edit: (ini: IniDocument) => IniChanges,
): Promise<Plan> {
  const file = await openTextFile(probe.read(hostFiles), path, args)
  const ini = new IniDocument(file.text, args.separator)
  const changes = edit(ini)
  const after = changes.size === 0 ? file.text : ini.format(args.no_spaces)
  if (changes.size > 0 && edit(new IniDocument(after, args.separator)).size > 0)
    return refused('A key or value would not read back as given: look for the separator or a comment mark in it')
  const revision = await file.revise(after)
  if (revision === undefined) return converged('No anomaly detected')
  requireParent(probe, path, false, `Unable to write file '${path}': its directory is not present`)
  return change({
    comment: `The file ${path} is set to be changed`,
    changes,
    async apply(host) {
      await revision.save(host.write(hostFiles))
      return { comment: 'Changes take effect' }
    },
  })
}

export const optionsPresent = definePathState({
  name: 'ini.options_present',
  summary: 'Keep options of an INI file at their values.',
  params: {
    name: FILE_NAME,
    sections: defaulted(
      dict,
      new Dict(),
      'A dict of options for each section. Any other value is an option before the first section.',
    ),
    ...INI_PARAMS,
    strict: defaulted(flag, false, 'Removes the options and sections that no state of the run keeps.'),
    no_spaces: NO_SPACES_PARAM,
  },
  examples: ['/etc/app.ini: {ini.options_present: [{sections: {server: {port: 8080}}}]}'],
  plan(path, args, probe) {
    const strict = args.strict && args.sections.size > 0
    const kept = strict ? sectionsOfOtherStates(probe, path) : []
    return planIni(probe, path, args, (ini) => setOptions(ini, args.sections, strict, kept))
  },
})

function sectionsOfOtherStates(probe: PathProbe, path: string): Dict[] {
  const fileAt = (name: string) => probe.read(hostFiles).wayTo(name).at(-1)
  const isHere = ({ name }: { name: string }) => fileAt(name) === fileAt(path)
  const options = otherStates(probe, ['ini.options_present'], { name: FILE_NAME, sections: required(dict, '') })
  const headings = otherStates(probe, ['ini.sections_present'], { name: FILE_NAME, sections: SECTION_NAMES })
  return [
    ...options.filter(isHere).map(({ sections }) => sections),
    ...headings.filter(isHere).map(({ sections }) => emptySections(sections)),
  ]
}

function emptySections(sections: readonly string[]): Dict {
  return new Dict(sections.map((name) => [name, new Dict()]))
}

export const optionsAbsent = definePathState({
  name: 'ini.options_absent',
  summary: 'Remove options from an INI file.',
  params: {
    name: FILE_NAME,
    sections: defaulted(
      mapOf(anything),
      new Dict(),
      'A list of keys for each section. Any other entry names an option before the first section.',
    ),
    ...INI_PARAMS,
  },
  plan: (path, args, probe) =>
    planIni(probe, path, args, (ini) => {
      const changes: IniChanges = new Map()
      for (const [name, given] of args.sections) {
        const section = ini.sections.get(name)
        if (section === undefined) {
          const old = Array.isArray(given) ? undefined : ini.top.remove(name)
          if (old !== undefined) changes.set(name, old)
          continue
        }
        const keys = readAs(names, given, `the keys of section '${name}'`)
        const removed = new Map([...section.options()].filter(([key]) => keys.includes(key)))
        for (const key of keys) section.remove(key)
        if (removed.size > 0) changes.set(name, removed)
      }
      return changes
    }),
})

export const sectionsPresent = definePathState({
  name: 'ini.sections_present',
  summary: 'Add empty sections to an INI file, where they are missing.',
  params: { name: FILE_NAME, sections: SECTION_NAMES, ...INI_PARAMS },
  plan: (path, args, probe) => planIni(probe, path, args, (ini) => setOptions(ini, emptySections(args.sections))),
})

export const sectionsAbsent = definePathState({
  name: 'ini.sections_absent',
  summary: 'Remove sections from an INI file.',
  params: { name: FILE_NAME, sections: SECTION_NAMES, ...INI_PARAMS },
  plan: (path, args, probe) =>
    planIni(probe, path, args, ({ sections }) => {
      const changes: IniChanges = new Map()
      for (const name of args.sections) {
        const options = sections.get(name)?.options()
        if (options !== undefined) changes.set(name, options)
        sections.delete(name)
      }
      return changes
    }),
})
