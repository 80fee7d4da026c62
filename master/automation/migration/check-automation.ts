import { readFile } from 'node:fs/promises'
import { builtIn, Catalog } from '../../../modules/api/catalog.ts'
import { unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { MASTER_OPTIONS } from '../../../shared/config/master-options.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import type { StateFunction } from '../../../states/api/state.ts'
import type { Finding } from '../../../states/lint/finding.ts'
import { type Mention, mentionsIn } from '../../../states/lint/mentions.ts'
import { rulesOf } from '../../core/events/reactor-records.ts'
import { masterFunctions, onMaster } from '../orchestration/on-master.ts'
import { onMinions } from '../orchestration/on-minions.ts'
import { EventWatches, waitForEvent } from '../orchestration/wait-for-event.ts'
import type { RunnerContext } from '../runner.ts'
import { WHEELS } from '../wheel.ts'
import type { Gap } from './gaps.ts'
import { placeOfOption } from './installation.ts'
import { checkBuiltIn, dryContext, gapOf, type Setting } from './setting.ts'
import type { PythonFile } from './tree-code.ts'
import type { TreeFile } from './tree-index.ts'

type Scanned = Pick<TreeFile, 'path' | 'file' | 'mentions'>

/** Checks what runs on the master from its text: the reactor, the schedule and orchestrations. */
export class Automation {
  /** The master's Python modules that they use. */
  readonly used = new Set<PythonFile>()
  readonly #onMaster
  readonly #onMinions
  readonly #customRunners
  readonly #masterFunctions

  constructor(
    private readonly setting: Setting,
    private readonly caller: RunnerContext,
  ) {
    const { code, installation } = setting
    const { used } = this
    const opts = installation.server.opts.copy().set('__role', 'master')
    const waiting = waitForEvent(new EventWatches(caller))
    const salt = async () => ({ ...onMinions(caller), ...onMaster(caller, caller.runners), waiting })
    this.#onMaster = dryContext(setting, code.master, { opts, used, moreStates: [builtIn<StateFunction>({ salt })] })
    this.#onMinions = dryContext(setting, code.minions, { opts })
    this.#customRunners = new Catalog([code.master.functions('runners', used)])
    this.#masterFunctions = new Catalog([masterFunctions(caller, caller.runners)])
  }

  /** The files that the option `reactor` names, and the entries of `schedule`. */
  async checkConfigured(): Promise<void> {
    const { master } = this.setting.installation
    if (master === undefined) return
    const options = readOptions(MASTER_OPTIONS, master.opts)
    for (const name of rulesOf(options).flatMap(({ files }) => files)) {
      const file = await this.#readReaction(name)
      const problem = `The reactor's file ${name} is not there`
      const place = placeOfOption(master.files, 'reactor', name)
      if (file === undefined) this.setting.gaps.add({ side: 'master', weight: 'note', problem, place })
      else await this.checkFile(file, 'fault')
    }
    for (const [key, spec] of options.schedule) {
      const name = spec instanceof Dict ? spec.get('function') : undefined
      const place = placeOfOption(master.files, 'schedule', str(key))
      if (name === undefined || place === undefined || !(spec instanceof Dict)) continue
      const reaction = `${spec.has('tgt') ? 'local' : 'runner'}.${str(name)}`
      const mentions = [{ kind: 'reaction', name: reaction, line: place.line ?? 1 } as const]
      await this.checkFile({ path: place.file, file: place.file, mentions }, 'fault')
    }
  }

  async checkFile({ path, file, mentions }: Scanned, weight: Gap['weight']): Promise<void> {
    for (const written of mentions) {
      const mention = unwrapped(written)
      // Which minions an event or an orchestration targets is not known, and Salt minions go on running it themselves.
      const isForMinions =
        mention.kind === 'function' && (written.kind === 'reaction' || written.within === 'salt.function')
      const gap = isForMinions
        ? ({ side: 'minions', weight: 'unreached' } as const)
        : ({ side: 'master', weight } as const)
      const findings = isForMinions
        ? await checkBuiltIn(mention, path, this.#onMinions)
        : await this.#check(mention, path)
      for (const finding of findings) this.setting.gaps.add({ ...gap, ...gapOf(finding, file) })
    }
  }

  async #check(mention: Mention, path: string): Promise<Finding[]> {
    const { kind, name, line } = mention
    const location = { file: path, line }
    if (kind === 'reaction') return [{ reason: `A master's reactor cannot run '${name}'; use local.*`, location }]
    if (kind === 'wheel')
      return WHEELS.some((wheel) => wheel.name === name)
        ? []
        : [{ reason: `There is no wheel function '${name}'`, location }]
    if (kind === 'runner') {
      const exists = this.caller.runners.builtIn.has(name) || (await this.#customRunners.find(name)) !== undefined
      return exists ? [] : [{ reason: `The runner '${name}' is not available.`, location, lacks: { kind, name } }]
    }
    if (kind === 'function' && (await this.#masterFunctions.find(name)) !== undefined) return []
    return checkBuiltIn(mention, path, this.#onMaster)
  }

  async #readReaction(name: string): Promise<Scanned | undefined> {
    const url = parseSaltUrl(name, 'base')
    if (url !== undefined) return this.setting.states.get(url.path, url.saltenv)
    const text = await unlessMissing(readFile(name, 'utf8'))
    return text === undefined ? undefined : { path: name, file: name, mentions: mentionsIn(`${name}.sls`, text) }
  }
}

/** What a reaction calls, as a mention of that kind. One that Brine has no kind for stays as it is. */
function unwrapped(mention: Mention): Mention {
  const [, client, name = ''] =
    (mention.kind === 'reaction' && /^(local|cmd|runner|wheel)\.(.*)/.exec(mention.name)) || []
  if (client === undefined) return mention
  return { ...mention, kind: client === 'runner' || client === 'wheel' ? client : 'function', name }
}
