import { BrineError, describeError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { describeAt, SourceError } from '../../../shared/base/errors/source-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { typeName, type Value } from '../../../shared/data/values/value.ts'
import { secretsUnderKeys } from '../../../shared/secrets/secret-keys.ts'
import { slsNamesAmong } from '../../../shared/system/files/paths.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { createLogger, type LogEntry, writeEntry } from '../../../shared/system/log/logger.ts'
import { withTracing } from '../../../shared/system/log/trace.ts'
import { render } from '../../../shared/templates/render/render.ts'
import type { Rendered } from '../../../shared/templates/scope.ts'
import { decodeSource } from '../../../shared/templates/source-text.ts'
import { languageOf } from '../../extensions/sync/synced-modules.ts'
import { type EncodedPiece, evaluatePiece, splitIntoPieces } from '../assemble/layer.ts'
import type { Failure, Outline, PartSpec } from '../assemble/parts.ts'
import type { SourceCall } from '../external/source.ts'
import type { ExternalSource } from '../external/sources.ts'
import { checkTop, takeIncludes } from './outline.ts'
import { PartContext, type PartSetup } from './part-context.ts'
import { watchedCode } from './tree-extensions.ts'
import { WatchedPaths } from './watched-paths.ts'

export interface RenderedPart {
  readonly outline: Outline
  readonly pieces: readonly EncodedPiece[]
}

type FileSpec = Extract<PartSpec, { kind: 'top' | 'sls' }>

export async function renderPart(spec: PartSpec, setup: PartSetup): Promise<RenderedPart | Failure> {
  // Held back, because what is secret is known only at the end.
  const logged: LogEntry[] = []
  const log = createLogger(setup.log.level, (...entry) => logged.push(entry))
  const part = new PartContext({ ...setup, log }, spec.kind === 'external' ? undefined : spec.git)
  const result = await withTracing(log, 'names only', () => produce(spec, part)).catch(failureOf)
  await part.close()
  if (logged.length === 0 && !('reason' in result)) return result

  const inSight = [...setup.pillar, ...('reason' in result ? [] : result.pieces)].map(evaluatePiece)
  const secrets = part.decrypted.add(secretsUnderKeys(inSight, setup.settings.secret_keys))
  for (const entry of logged) writeEntry(setup.log, secrets.maskEntry(entry))
  return 'reason' in result ? { ...result, reason: secrets.maskText(result.reason) } : result
}

async function produce(spec: PartSpec, part: PartContext): Promise<RenderedPart> {
  if (spec.kind === 'names') return { outline: await slsNames(part, spec.saltenv), pieces: [] }
  if (spec.kind !== 'external') return renderFile(spec, part)
  const data = await runExternal(part.setup.settings.externalSources[spec.index], part)
  return { outline: {}, pieces: splitIntoPieces(asData(data, 'its result'), part.decrypted) }
}

async function slsNames({ pillarTree }: PartContext, saltenv: string): Promise<Outline> {
  const { files, gaps } = await pillarTree.list(saltenv)
  return { names: slsNamesAmong(files), gaps }
}

async function renderFile(spec: FileSpec, part: PartContext): Promise<RenderedPart> {
  const { settings, log } = part.setup
  const stem = spec.sls?.replaceAll('.', '/')
  const topPath = parseSaltUrl(settings.state_top, spec.saltenv)?.path ?? settings.state_top
  for (const file of stem === undefined ? [topPath] : [`${stem}.sls`, `${stem}/init.sls`]) {
    const contents = await part.pillarTree.read(file, spec.saltenv)
    if (contents === undefined) continue
    const rendered = await renderContents(spec, file, contents, part)
    if (spec.kind === 'top') {
      checkTop(rendered, settings, log)
      return { outline: { file, top: encodeValue(rendered.value) }, pieces: [] }
    }
    const data = asData(rendered.value, file).copy()
    return { outline: { file, includes: takeIncludes(data, rendered) }, pieces: splitIntoPieces(data, part.decrypted) }
  }
  return { outline: {}, pieces: [] }
}

async function renderContents(
  spec: FileSpec,
  path: string,
  contents: Uint8Array,
  part: PartContext,
): Promise<Rendered> {
  const scope = { ...(await part.context.renderScope()), files: part.pillarTree }
  const text = decodeSource(contents, path)
  const own = spec.kind === 'sls' && { sls: spec.sls, variables: spec.defaults && decodeDict(spec.defaults) }
  return render(scope, { path, saltenv: spec.saltenv, text, ...own })
}

async function runExternal(source: ExternalSource | undefined, part: PartContext): Promise<Value> {
  if (source === undefined || source.kind === 'git') throw new BrineError('not_found', 'there is no such source')
  const { context, setup } = part
  const isReplaced = source.isReplaceable && (await hasOwnModule(source.name, setup))
  if (!source.isPure || isReplaced) setup.noteImpure(source.name)
  if (source.kind === 'builtIn' && !isReplaced) return source.run(sourceCall(part))
  const run = await (await part.extensions()).externalPillar(source.name)
  if (run === undefined) throw new BrineError('not_found', `no module in _pillar provides '${source.name}'`)
  return run(setup.subject.id, await context.pillar(), deepCopy(source.config), context)
}

async function hasOwnModule(name: string, { pins, recorder }: PartSetup): Promise<boolean> {
  const listings = await Promise.all(watchedCode(pins, recorder).map(({ list, prefix }) => list(`${prefix}pillar`)))
  return listings.flat().some((path) => path.split(/[./]/)[0] === name && languageOf(path) !== undefined)
}

function sourceCall({ context, setup: { settings, subject, pins, recorder } }: PartContext): SourceCall {
  return {
    get id() {
      recorder.input('opts', 'id')
      return subject.id
    },
    context,
    files: new WatchedPaths(pins, recorder),
    nodegroups: settings.nodegroups,
    timeoutMs: settings.pillar_render_timeout * 1000,
  }
}

function asData(value: Value, subject: string): Dict {
  if (value instanceof Dict) return value
  if (!isTruthy(value)) return new Dict()
  throw new BrineError('invalid', `${subject} must be a dict (got ${typeName(value)})`)
}

/** YAML takes an unquoted password that begins with `*` or `!` for an alias or a tag, and would name it. */
const QUOTED_VALUE = /(?<=^unknown (?:alias|tag \(.*\))): .*/s

function failureOf(error: unknown): Failure {
  // Elsewhere an error quotes its line, but the lines of a pillar file are the values.
  if (error instanceof SourceError)
    return {
      code: error.code,
      reason: describeAt(
        error.reason.replace(QUOTED_VALUE, ''),
        { ...error.location, excerpt: undefined },
        error.chain,
      ),
    }
  if (isSystemError(error, 'ERR_ENCODING_INVALID_ENCODED_DATA'))
    return { code: 'invalid', reason: 'it is not UTF-8 text' }
  return { code: error instanceof BrineError ? error.code : 'failed', reason: describeError(error) }
}
