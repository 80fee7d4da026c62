import { DECLARED_OPTIONS } from '../../../shared/config/load.ts'
import { SHARED_WITH_MINIONS } from '../../../shared/config/master-options.ts'
import { MINION_FACTS } from '../../../shared/config/minion-options.ts'
import { defaultsOf, readOptions } from '../../../shared/config/read-options.ts'
import { SECRET_OPTIONS } from '../../../shared/config/secret-options.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import { render } from '../../../shared/templates/render/render.ts'
import type { Rendered, RenderRequest, RenderScope } from '../../../shared/templates/scope.ts'
import { SlsFiles } from '../../../states/compile/sls-files.ts'
import { checkBackground } from '../../../states/lint/check-background.ts'
import { watchReads } from '../../../states/lint/check-mentions.ts'
import type { Finding } from '../../../states/lint/finding.ts'
import { Linter } from '../../../states/lint/lint.ts'
import { openSession } from '../../../states/run/session.ts'
import type { CheckedPillar } from './check-pillar.ts'
import { Trail } from './dry-render.ts'
import type { Gap, Place } from './gaps.ts'
import { type Installation, type KnownMinion, placeOfOption } from './installation.ts'
import { checkBuiltIn, dryContext, gapOf, type Setting } from './setting.ts'
import type { PythonFile } from './tree-code.ts'
import type { TreeFile } from './tree-index.ts'

/** The options that a minion would run with. Only those of this host's own minion can be read. */
export function minionOpts({ id, config }: Pick<KnownMinion, 'id' | 'config'>, { master, server }: Installation): Dict {
  const opts = config?.opts.copy() ?? defaultsOf(DECLARED_OPTIONS.minion).update(MINION_FACTS)
  for (const name of SHARED_WITH_MINIONS) if (master?.settings.has(name)) opts.set(name, master.opts.get(name) ?? null)
  return opts
    .set('id', id)
    .set('salt_python', false)
    .set('cachedir', server.opts.get('cachedir') ?? null)
}

/** Notes the files whose output rests on something that was not run, and the SLS files that failed. */
class WatchedSlsFiles extends SlsFiles {
  /** By path, with what was not run. */
  readonly guessed = new Map<string, string>()
  readonly failed: RenderRequest[] = []

  constructor(
    private readonly own: RenderScope,
    private readonly trail: Trail,
  ) {
    super(own)
  }

  override async renderText(request: RenderRequest): Promise<Rendered> {
    const before = this.trail.skipped.length
    const paths = [request.path]
    try {
      return await render({ ...this.own, files: watchReads(this.own.files, (path) => paths.push(path)) }, request)
    } catch (error) {
      this.failed.push(request)
      throw error
    } finally {
      const cause = this.trail.skipped[before]
      if (cause !== undefined) for (const path of paths) this.guessed.set(path, cause)
    }
  }
}

/** Compiles and checks one minion's highstate. Gives the tree's Python modules that it uses. */
export async function checkHighstate(
  minion: KnownMinion,
  opts: Dict,
  { pillar, isWhole, files: pillarFiles }: CheckedPillar,
  setting: Setting,
): Promise<ReadonlySet<PythonFile>> {
  const [trail, used] = [new Trail(), new Set<PythonFile>()]
  const environments = new Map<string, string>()
  const files = watchReads(setting.states.source, (path, saltenv) => environments.set(path, saltenv))
  const grains = deepCopy(minion.grains).set('id', minion.id)
  const context = dryContext(setting, setting.code.minions, { opts, grains, pillar, files, trail, used })
  const session = await openSession({ test: true, ownPillar: pillar }, context)
  const scope = { ...(await context.renderScope()), opts: session.scope.opts, pillar: deepCopy(pillar) }
  const slsFiles = new WatchedSlsFiles(scope, trail)
  const linter = new Linter(slsFiles, session)
  await linter.checkHighstate()
  const { errors, warnings } = linter.findings()
  const { guessed, failed } = slsFiles

  const secrets = new Secrets(readOptions(SECRET_OPTIONS, opts).secret_keys).addUnderKeys([pillar, grains])
  const add = (weight: Gap['weight'], gap: ReturnType<typeof gapOf>): void =>
    setting.gaps.add({ ...gap, side: 'minions', weight, problem: secrets.maskText(gap.problem) }, [minion.id])
  const fileAt = (path = '') => setting.states.get(path, environments.get(path) ?? 'base')

  // Where rendering cannot say which branches this minion takes, it is held to take them all.
  const unrendered = new Set<TreeFile>()
  for (const { path } of failed) {
    const file = await fileAt(path)
    for (const each of file === undefined ? [] : await setting.states.withIncludes(file)) unrendered.add(each)
  }
  const lineOf = ({ location }: Finding) => `${location?.file}:${location?.line}`
  const troubled = new Set([...errors, ...warnings].filter(({ lacks }) => lacks === undefined).map(lineOf))
  const explained = new Set<string>()
  const read = await Promise.all([...environments.keys()].map(fileAt))
  for (const file of new Set([...read.filter((each) => each !== undefined), ...unrendered])) {
    const isUnsure = unrendered.has(file) || guessed.has(file.path)
    for (const mention of file.mentions) {
      const line = `${file.path}:${mention.line}`
      if (!isUnsure && !troubled.has(line) && !trail.missing.has(mention.name)) continue
      for (const finding of await checkBuiltIn(mention, file.path, context)) {
        explained.add(line)
        add('fault', gapOf(finding, file.file))
      }
    }
  }

  for (const finding of [...errors, ...warnings].filter((each) => each.lacks || !explained.has(lineOf(each)))) {
    const gap = gapOf(finding, (await fileAt(finding.location?.file))?.file)
    const cause = guessed.get(finding.location?.file ?? '') ?? (finding.missing && [...guessed.values()][0])
    const doubt = cause === undefined ? !isWhole && "the minion's whole pillar" : `running ${cause}`
    if (finding.lacks !== undefined) add('fault', gap)
    else if (warnings.includes(finding)) {
      if (!doubt) add('note', gap)
    } else if (doubt) add('doubt', { ...gap, problem: `Cannot be compiled without ${doubt}: ${gap.problem}` })
    else add('fault', gap)
  }

  const placeOfEntry = (option: string, name: string): Place | undefined =>
    placeAmong(pillarFiles, option, name) ?? (minion.config && placeOfOption(minion.config.files, option, name))
  const locate = (option: string, name: string) => {
    const place = placeOfEntry(option, name)
    return place && { file: place.file, line: place.line ?? 1 }
  }
  for (const finding of await checkBackground(session.context, locate))
    add('fault', gapOf(finding, finding.location?.file))
  return used
}

/** The first line with `name` on it that follows one with `key`. */
function placeAmong(files: readonly TreeFile[], key: string, name: string): Place | undefined {
  for (const { file, text } of files) {
    const start = text.indexOf(`${key}:`)
    const at = start === -1 ? -1 : text.indexOf(name, start)
    if (at !== -1) return { file, line: text.slice(0, at).split('\n').length }
  }
  return undefined
}

/** What a minion's grains alone rule out. Gives whether Brine's minion could run there at all. */
export function checkSystem({ id, grains }: KnownMinion, { installation, gaps }: Setting): boolean {
  const [kernel, init] = [str(grains.get('kernel') ?? 'Linux'), str(grains.get('init') ?? 'systemd')]
  if (installation.master !== undefined && speaksOldProtocol(str(grains.get('saltversion') ?? ''))) {
    const problem = `Salt ${str(grains.get('saltversion') ?? '')} speaks an older protocol than the master would accept`
    const advice = 'Upgrade these minions to 3006.12, 3007.4 or later, or set minimum_auth_version: 2.'
    if (installation.master.opts.get('minimum_auth_version') === 3)
      gaps.add({ side: 'master', weight: 'fault', problem, advice }, [id])
  }
  const advice = 'Leave these as Salt minions, which the new master serves too.'
  if (kernel !== 'Linux') {
    gaps.add(
      { side: 'minions', weight: 'fault', problem: `Brine's minion runs on Linux, and not on ${kernel}`, advice },
      [id],
    )
  } else if (init !== 'systemd' && init !== 'unknown') {
    const problem = `migrate.minions needs systemd, and these hosts have ${init}`
    gaps.add({ side: 'minions', weight: 'note', problem, advice: 'Install and enrol brine-minion there yourself.' }, [
      id,
    ])
  }
  return kernel === 'Linux'
}

/** Version 3 came with 3006.12 and 3007.4. */
function speaksOldProtocol(version: string): boolean {
  const [major = Number.NaN, minor = 0] = version.split('.').map((part) => Number.parseInt(part, 10))
  return major < 3006 || (major === 3006 && minor < 12) || (major === 3007 && minor < 4)
}
