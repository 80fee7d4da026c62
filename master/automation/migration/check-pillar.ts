import { Catalog } from '../../../modules/api/catalog.ts'
import { builtInFunctions } from '../../../modules/catalog.ts'
import { assemblePillar } from '../../../modules/pillar/assemble/assemble.ts'
import { EMPTY_LAYER, evaluate, layerOf } from '../../../modules/pillar/assemble/layer.ts'
import type { Part, PartSpec } from '../../../modules/pillar/assemble/parts.ts'
import type { PartSetup } from '../../../modules/pillar/compile/part-context.ts'
import { Recorder } from '../../../modules/pillar/compile/readings.ts'
import { renderPart } from '../../../modules/pillar/compile/render-part.ts'
import { withRunnerCalls } from '../../../modules/pillar/compile/runner-calls.ts'
import { readPillarSettings, subjectOf } from '../../../modules/pillar/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { DryContext, Trail, withoutEffects } from './dry-render.ts'
import type { Place } from './gaps.ts'
import type { KnownMinion } from './installation.ts'
import { checkBuiltIn, dryContext, gapOf, type Setting } from './setting.ts'
import type { PythonFile } from './tree-code.ts'
import type { TreeFile } from './tree-index.ts'

/** How a part that failed says where. */
const LOCATED = /([^\s:]+):(\d+): (.*)/

export interface CheckedPillar {
  /** To render the minion's states with. */
  readonly pillar: Dict
  /** False if it may lack something that the minion has. */
  readonly isWhole: boolean
  readonly files: readonly TreeFile[]
  /** The master's Python modules that it uses. */
  readonly used: ReadonlySet<PythonFile>
}

/** Renders one minion's pillar files as Brine's master would, and goes on past each that fails. */
export async function checkPillar(
  minion: KnownMinion,
  opts: Dict,
  pins: Pins,
  setting: Setting,
): Promise<CheckedPillar> {
  const { installation, code, gaps } = setting
  const side = installation.master === undefined ? 'minions' : 'master'
  const settings = readPillarSettings(installation.server.opts)
  const [saltenv, pillarenv] = ['saltenv', 'pillarenv']
    .map((name) => opts.get(name))
    .map((value) => (value ? str(value) : undefined))
  const subject = subjectOf(settings, minion.id, minion.grains, { saltenv, pillarenv })
  const [trail, used, files] = [new Trail(), new Set<PythonFile>(), [] as TreeFile[]]
  const custom = withoutEffects(code.master.functions('modules', used), trail)
  const runners = async () => new Catalog([withoutEffects(code.master.functions('runners', used), trail)])
  const functions = [...builtInFunctions.map((each) => withoutEffects(each, trail)), withRunnerCalls(custom, runners)]
  const common: Omit<PartSetup, 'pillar' | 'recorder'> = {
    settings,
    pins,
    subject,
    log: silentLogger,
    noteImpure() {},
    openExtensions() {
      throw new BrineError('unavailable', "this check does not run the tree's Python")
    },
    restrict: (environment) => new DryContext(environment, functions, trail),
  }
  const names = dryContext(setting, code.master, { opts })
  let hasFailed = false

  async function report(reason: string, saltenv: string, isGuess: boolean, within?: TreeFile): Promise<void> {
    hasFailed = true
    const [, path = '', line, problem = reason] = LOCATED.exec(reason) ?? []
    const file = line === undefined ? within : await setting.pillar.get(path, saltenv)
    const name = file?.file ?? path
    const place: Place | undefined = name
      ? { file: name, line: line === undefined ? undefined : Number(line) }
      : undefined
    const lacking = []
    for (const mention of file?.mentions.filter((each) => each.kind === 'renderer' && each.line === place?.line) ?? [])
      lacking.push(...(await checkBuiltIn(mention, path, names)))
    const runner = file?.mentions.find(({ kind, name }) => kind === 'runner' && problem.startsWith(`'${name}' is not`))
    const lacks = lacking[0]?.lacks ?? (runner && { kind: 'runner' as const, name: runner.name })
    const because = `Pillar could not be rendered without running ${trail.skipped.at(-1)}`
    if (lacks !== undefined) gaps.add({ side, weight: 'fault', problem, place, lacks }, [minion.id])
    else if (isGuess) gaps.add({ side, weight: 'doubt', problem: `${because}: ${problem}`, place }, [minion.id])
    else gaps.add({ side, weight: 'fault', problem: `Pillar does not render: ${problem}`, place }, [minion.id])
  }

  async function open(spec: PartSpec, visible: Part['data']): Promise<Part> {
    // Any of them may run a command, or make keys on the master's disk.
    if (spec.kind === 'external') return { outline: {}, data: EMPTY_LAYER }
    const file =
      spec.kind === 'names' || spec.git ? undefined : await setting.pillar.sls(spec.sls ?? 'top', spec.saltenv)
    if (file !== undefined) files.push(file)
    const before = trail.skipped.length
    const result = await renderPart(spec, { ...common, recorder: new Recorder(), pillar: [...visible.values()] })
    if (!('reason' in result)) return { outline: result.outline, data: layerOf(result.pieces) }
    const seesExternal = settings.ext_pillar_first && settings.externalSources.length > 0
    if (seesExternal) trail.skipped.push('the external pillars')
    await report(result.reason, spec.saltenv, trail.skipped.length > before, file)
    return { outline: spec.kind === 'sls' ? { file: file?.path } : {}, data: EMPTY_LAYER }
  }

  const view = async (layer: Part['data']) => evaluate(layer.values())
  const rendered = await assemblePillar({ settings, pins, subject, view, open }).then(view, async (error: unknown) => {
    if (!(error instanceof BrineError)) throw error
    const absent = /SLS '([^']+)'/.exec(error.message)?.[1] ?? ''
    const naming = files.find(({ text }) => absent !== '' && text.includes(absent)) ?? files[0]
    const line = (naming?.text.split('\n').findIndex((each) => each.includes(absent)) ?? -1) + 1
    const cause = error.message.replace(/^Pillar failed to render: /, '')
    const located =
      LOCATED.test(cause) || naming === undefined || line === 0 ? cause : `${naming.path}:${line}: ${cause}`
    await report(located, naming?.saltenv ?? 'base', false, naming)
    return new Dict()
  })

  for (const { path, file, mentions } of trail.missing.size === 0 ? [] : await setting.pillar.all()) {
    for (const mention of mentions.filter(({ kind, name }) => kind === 'function' && trail.missing.has(name)))
      for (const finding of await checkBuiltIn(mention, path, names))
        gaps.add({ side, weight: 'fault', ...gapOf(finding, file) }, [minion.id])
  }
  const isExact = !hasFailed && trail.skipped.length === 0 && settings.externalSources.length === 0
  const pillar = isExact ? rendered : rendered.update(minion.pillar ?? [])
  return { pillar, isWhole: isExact || minion.pillar !== undefined, files, used }
}
