import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { SourceError } from '../../../shared/base/errors/source-error.ts'
import type { InspectedConfig } from '../../../shared/config/load.ts'
import { sdbUrlsIn } from '../../../shared/config/sdb-urls.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Gap } from './gaps.ts'
import { placeOfOption } from './installation.ts'
import type { Setting } from './setting.ts'

/** A message of the loader's begins with the files that set its option. */
const ABOUT_OPTION = /^(?:[^\n]*?: )?(option '([^']+)'.*)$/s

/** What the documented way of swapping the master does with these. */
const LEFT_OUT = [
  ['user', 'root', "Brine does not switch users. Leave it out of Brine's copy, or start the daemon as that user."],
  ['publish_port', 4505, "In Brine's copy, rename it salt_publish_port."],
  ['ret_port', 4506, "In Brine's copy, rename it salt_ret_port."],
] as const

export function checkConfiguration({ installation, code, gaps }: Setting): void {
  const { master, server, minions } = installation
  const ids = minions.map(({ id }) => id)
  for (const { id, config } of minions) {
    if (config !== undefined) for (const gap of gapsIn(config, 'minions')) gaps.add(gap, [id])
  }
  if (master === undefined) return
  for (const gap of gapsIn(master, 'master')) gaps.add(gap, gap.weight === 'note' ? [] : ids)

  const about = (option: string) => ({ place: placeOfOption(master.files, option) })
  for (const [option, usual, advice] of LEFT_OUT) {
    const value = master.settings.get(option) ?? usual
    const problem = `option '${option}' is ${str(value)}, which means something else to Brine`
    if (value !== usual) gaps.add({ side: 'master', weight: 'note', problem, advice, ...about(option) })
  }
  const tops = server.opts.get('master_tops')
  if (tops instanceof Dict && tops.size > 0) {
    const problem = 'The states that master_tops assigns are not known, since this check runs no command'
    const advice = 'Look through the gaps below that no highstate reaches.'
    gaps.add({ side: 'minions', weight: 'doubt', problem, advice, ...about('master_tops') }, ids)
  }
  const { externalSources, fileserver_backend } = readPillarSettings(server.opts)
  const external = externalSources.filter(({ kind }) => kind !== 'git')
  // With gitfs, a master starts without knowing which modules the tree has. Here the tree has been fetched.
  for (const { name, kind, refusal } of fileserver_backend.includes('gitfs') ? external : []) {
    const isInTree = code.master.files.some((file) => file.kind === 'pillar' && file.names.includes(name))
    if (isInTree || (kind === 'builtIn' && refusal === undefined)) continue
    const problem = refusal?.message ?? `The external pillar '${name}' is neither built in nor a module in _pillar`
    const lacks = refusal === undefined ? ({ kind: 'ext_pillar', name } as const) : undefined
    const place = placeOfOption(master.files, 'ext_pillar', name)
    gaps.add({ side: 'master', weight: 'fault', problem, place, lacks }, ids)
  }
  if (external.length > 0) {
    const problem = `The external pillars (${external.map(({ name }) => name).join(', ')}) were not run. The pillar in Salt's cache stood in for them`
    const advice = 'After the swap, try pillar.items on one minion of each kind.'
    gaps.add({ side: 'master', weight: 'note', problem, advice, ...about('ext_pillar') })
  }
}

function gapsIn({ files, settings, warnings, faults }: InspectedConfig, side: Gap['side']): Gap[] {
  const urls = sdbUrlsIn(settings)
  const refused = faults.map(({ error, option, entry, file = '' }): Gap => {
    if (option === undefined) {
      const located = error instanceof SourceError
      const place = { file, line: located ? error.location.line : undefined }
      return { side, weight: 'fault', problem: located ? error.reason : error.message, place, advice: 'Mend the file.' }
    }
    const url = urls.find((each) => each.option === option && (entry === undefined || each.place.includes(entry)))?.url
    if (url !== undefined && error.code === 'invalid') {
      const problem = `option '${option}' depends on ${url}, which this check does not look up`
      const advice = 'Nothing, if that value suits the option. Brine looks it up when it starts.'
      return { side, weight: 'doubt', problem, place: placeOfOption(files, option, entry), advice }
    }
    const isModule = (option === 'ext_pillar' || option === 'master_tops') && error.code === 'unsupported'
    return {
      side,
      weight: 'fault',
      problem: ABOUT_OPTION.exec(error.message)?.[1] ?? error.message,
      place: placeOfOption(files, option, entry),
      lacks: isModule && entry !== undefined ? { kind: option, name: entry } : undefined,
      advice: `Brine would not start. Change this, or take it out${side === 'master' ? " of Brine's copy" : ''}.`,
    }
  })
  const unused = warnings.map((warning): Gap => {
    const [, problem = warning, option = ''] = ABOUT_OPTION.exec(warning) ?? []
    const advice = 'Nothing, unless you depend on what it does in Salt.'
    return { side, weight: 'note', problem, place: placeOfOption(files, option), advice }
  })
  return [...refused, ...unused]
}
