import { BrineError } from '../../base/errors/brine-error.ts'
import { DocumentError, locationOfOffset } from '../../base/errors/document-error.ts'
import { type RenderedLines, SourceError } from '../../base/errors/source-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../config/python-options.ts'
import { readOptions } from '../../config/read-options.ts'
import { RENDER_OPTIONS } from '../../config/render-options.ts'
import { parseJson } from '../../data/json/load.ts'
import { isTruthy } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { typeName, type Value } from '../../data/values/value.ts'
import { indexEntries, parseYaml } from '../../data/yaml/load.ts'
import type { Secrets } from '../../secrets/secrets.ts'
import { timeSince } from '../../system/log/trace.ts'
import { locatorOf, type RenderedText } from '../jinja/runtime/source-map.ts'
import type { PythonRender, Rendered, RenderRequest, RenderScope, Stage } from '../scope.ts'
import { isInline, quotable, tidySource } from '../source-text.ts'
import { fileVariables } from '../variables.ts'
import { isBuiltInRenderer, notBuiltInReason, pipelineOf, type RendererName, shebangOf } from './pipeline.ts'
import type { PrintedValues } from './printed-values.ts'

type Renderer = (input: Stage, scope: RenderScope, request: RenderRequest) => Stage | Promise<Stage>

const RENDERERS: Readonly<Record<RendererName, Renderer>> = {
  async jinja(input, scope, request) {
    const output = await runJinja(scope, { ...request, text: textFor('jinja', input, request) })
    // Text that another renderer made is not the file's, and must not be quoted as if it were.
    if (input.value !== request.text)
      return { value: output.text, locate: input.locate, locateOffset: () => input.locate([]) }
    const locator = locatorOf(output)
    const stage = { value: output.text, locate: input.locate, locateOffset: (at: number) => quotable(locator(at)) }
    // A pillar render has no `secrets`: its output holds them before anything knows them as such.
    if (scope.secrets === undefined || isInline(request.path) || output.text === request.text) return stage
    if (request.sls) scope.log.debug(() => `Jinja made this of ${request.path}:\n${output.text.trimEnd()}`)
    return { ...stage, quotableOutput: output.text }
  },

  yaml(input, scope, request) {
    const text = textFor('yaml', input, request)
    const parse = (): Value => parseAt(input, scope, () => parseYaml(text, { ordered: true }))
    const value = scope.memory === undefined ? parse() : scope.memory.yaml(text, parse)
    let offsetOf: ReturnType<typeof indexEntries> | undefined
    const locate = (keys: readonly Value[]) => {
      offsetOf ??= indexEntries(text)
      return input.locateOffset(offsetOf(keys))
    }
    return { value: isTruthy(value) ? value : new Dict(), locate, locateOffset: () => input.locate([]) }
  },

  json(input, scope, request) {
    const source = textFor('json', input, request)
    const text = source.replace(shebangOf(source) ?? '', (line) => ' '.repeat(line.length))
    const value = text.trim() === '' ? new Dict() : parseAt(input, scope, () => parseJson(text))
    return { value, locate: input.locate, locateOffset: () => input.locate([]) }
  },

  async gpg(input, scope) {
    return (await import('./gpg.ts')).decryptStage(input, scope)
  },

  py: (input, scope, request) => inPython('py', '')({ ...input, value: textFor('py', input, request) }, scope, request),
}

/** Jinja is not even loaded by a run that finds all its output remembered. */
function runJinja(scope: RenderScope, request: RenderRequest): Promise<RenderedText> {
  const render = async (within: RenderScope) => (await import('./jinja/render-jinja.ts')).renderJinja(within, request)
  return scope.memory?.jinja(scope, request, render) ?? render(scope)
}

function inPython(renderer: string, argline: string): Renderer {
  return async (input, scope, request) => {
    const value = await runPython(scope, request, { renderer, argline, source: input.value })
    return { value, locate: input.locate, locateOffset: () => input.locate([]) }
  }
}

function runPython(
  scope: RenderScope,
  request: RenderRequest,
  step: Pick<PythonRender, 'renderer' | 'argline' | 'source'>,
): Promise<Value> {
  return scope.runPython({ ...step, file: request.path, variables: fileVariables(request), files: scope.files })
}

/** A built-in renderer, or else Salt's. */
function rendererFor(name: string, argline: string, { opts }: RenderScope, { path, text }: RenderRequest): Renderer {
  if (isBuiltInRenderer(name)) return RENDERERS[name]
  if (saltPythonOf(opts) !== undefined) return inPython(name, argline)
  const reason = notBuiltInReason(name)
  const shebang = shebangOf(text)
  if (shebang === undefined) throw new BrineError('unsupported', reason)
  throw new SourceError('unsupported', reason, { file: path, line: 1, excerpt: shebang })
}

/** Renders a data file through the renderers of its `#!` line, or else `defaultPipeline` or the `renderer` option. */
export async function render(scope: RenderScope, request: RenderRequest, defaultPipeline?: string): Promise<Rendered> {
  if (!scope.printsValues) return runPipeline(scope, request, defaultPipeline)
  const printed = new (await import('./printed-values.ts')).PrintedValues()
  const { value, locate } = await renderWithPlaceholders(scope, request, printed, defaultPipeline)
  scope.beforeRestoring?.(value, printed)
  return { value: printed.restore(value), locate }
}

/** Like `render`, but the texts that Jinja printed are left as `printed`'s placeholders. */
export async function renderWithPlaceholders(
  scope: RenderScope,
  request: RenderRequest,
  printed: PrintedValues,
  defaultPipeline?: string,
): Promise<Rendered> {
  const { value, locate } = await runPipeline(
    scope,
    { ...request, watch: (environment) => printed.watching(environment) },
    defaultPipeline,
  )
  return { value: printed.expand(value), locate }
}

async function runPipeline(scope: RenderScope, request: RenderRequest, defaultPipeline?: string): Promise<Rendered> {
  const file = request.path
  const text = tidySource(request.text, file)
  let stage: Stage = {
    value: text,
    locate: () => ({ file, line: 1 }),
    locateOffset: (offset) => quotable(locationOfOffset(file, text, Math.min(offset, text.length - 1))),
  }
  if (text.trim() === '') return { value: new Dict(), locate: stage.locate }
  const configured = () => defaultPipeline ?? readOptions({ renderer: RENDER_OPTIONS.renderer }, scope.opts).renderer
  const tidied = { ...request, text, sls: request.sls ?? '' }
  const startedAt = performance.now()
  const written = pipelineOf(text, configured)
  const pipeline = request.watch === undefined ? written : forPlaceholders(written, file)
  const renderers = pipeline.map(({ name, argline }) => rendererFor(name, argline, scope, tidied))
  for (const renderer of renderers) stage = await renderer(stage, scope, tidied)
  scope.log.debug(() => describeRender(request, pipeline.map(({ name }) => name).join('|'), startedAt))
  return stage
}

/** Only Jinja can put placeholders in its output, and only YAML, which reads JSON too, takes them unquoted. */
function forPlaceholders<Step extends { readonly name: string }>(pipeline: readonly Step[], file: string): Step[] {
  const other = pipeline.find(({ name }) => !['jinja', 'yaml', 'json', 'gpg'].includes(name))
  if (other !== undefined && pipeline.length > 1) {
    const reason = `the renderer '${other.name}' cannot keep an event's text from being read as more than text. Use jinja|yaml, or py alone`
    throw new SourceError('unsupported', reason, { file, line: 1 })
  }
  return pipeline.map((step) => (step.name === 'json' ? { ...step, name: 'yaml' } : step))
}

/** Renders the template of a managed file. */
export async function renderText(scope: RenderScope, request: RenderRequest, engine: string): Promise<string> {
  const startedAt = performance.now()
  const text = await runEngine(scope, request, engine)
  scope.log.debug(() => describeRender(request, engine, startedAt))
  return text
}

function describeRender({ path, saltenv }: RenderRequest, renderer: string, startedAt: number): string {
  return `rendered ${path} in '${saltenv}' with ${renderer} in ${timeSince(startedAt)}`
}

async function runEngine(scope: RenderScope, request: RenderRequest, engine: string): Promise<string> {
  if (engine === 'jinja') return (await runJinja(scope, request)).text
  if (engine !== 'py' && saltPythonOf(scope.opts) === undefined) {
    const reason = `Brine does not support the template engine '${engine}'; it has jinja and py`
    throw new BrineError('unsupported', `${reason}. For others, ${INSTALL_SALT}`)
  }
  const value = await runPython(scope, request, { renderer: engine, source: request.text })
  if (typeof value === 'string') return value
  throw new BrineError('invalid', `${request.path}: run() must return text (got ${typeName(value)})`)
}

function textFor(renderer: RendererName, { value }: Stage, { path }: RenderRequest): string {
  if (typeof value === 'string') return value
  const reason = `the ${renderer} renderer takes text, but was given a ${typeName(value)}`
  throw new SourceError('invalid', reason, { file: path, line: 1 })
}

function parseAt(input: Stage, { secrets }: RenderScope, parse: () => Value): Value {
  try {
    return parse()
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error
    const { value, quotableOutput } = input
    const location = input.locateOffset(error.offset)
    // Another renderer, such as gpg, may have come between Jinja and the parser.
    if (secrets === undefined || quotableOutput !== value) throw error.at(location)
    throw error.at({ ...location, rendered: linesAround(error.offset, quotableOutput, secrets) })
  }
}

const LINES_AROUND = 3
const MAX_LINE_SHOWN = 200

/** The text is masked before it is cut, because a part of a secret would not be recognised. */
function linesAround(offset: number, text: string, secrets: Secrets): RenderedLines {
  const all = secrets.maskLines(text)
  if (text.endsWith('\n')) all.pop()
  const atFault = Math.min(text.slice(0, offset).split('\n').length, all.length)
  const first = Math.max(atFault - LINES_AROUND, 1)
  const lines = all.slice(first - 1, atFault + LINES_AROUND).map((line) => line.slice(0, MAX_LINE_SHOWN))
  return { lines, first, atFault }
}
