import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { SourceError } from '../../../shared/base/errors/source-error.ts'
import type { ConfigFault } from '../../../shared/config/faults.ts'
import type { InspectedConfig } from '../../../shared/config/load.ts'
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

export function checkConfiguration({ installation, gaps }: Setting): void {
  const { master, server, minions } = installation
  const ids = minions.map(({ id }) => id)
  for (const { id, config } of minions) {
    if (config !== undefined) for (const gap of gapsIn(config, config.faults, 'minions')) gaps.add(gap, [id])
  }
  if (master === undefined) return
  for (const gap of gapsIn(master, master.faults, 'master')) gaps.add(gap, gap.weight === 'note' ? [] : ids)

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
  const external = readPillarSettings(server.opts).externalSources.filter(({ kind }) => kind !== 'git')
  if (external.length > 0) {
    const problem = `The external pillars (${external.map(({ name }) => name).join(', ')}) were not run. The pillar in Salt's cache stood in for them`
    const advice = 'After the swap, try pillar.items on one minion of each kind.'
    gaps.add({ side: 'master', weight: 'note', problem, advice, ...about('ext_pillar') })
  }
}

function gapsIn({ files, warnings }: InspectedConfig, faults: readonly ConfigFault[], side: Gap['side']): Gap[] {
  const refused = faults.map(({ error, option, entry, file = '' }): Gap => {
    if (option === undefined) {
      const located = error instanceof SourceError
      const place = { file, line: located ? error.location.line : undefined }
      return { side, weight: 'fault', problem: located ? error.reason : error.message, place, advice: 'Mend the file.' }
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
