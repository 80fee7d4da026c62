import { BrineError } from '../../base/errors/brine-error.ts'
import { DocumentError, locationOfOffset } from '../../base/errors/document-error.ts'
import { SourceError } from '../../base/errors/source-error.ts'
import { readOptions } from '../../config/read-options.ts'
import { RENDER_OPTIONS } from '../../config/render-options.ts'
import { parseJson } from '../../data/json/load.ts'
import { isTruthy } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { typeName, type Value } from '../../data/values/value.ts'
import { indexEntries, parseYaml } from '../../data/yaml/load.ts'
import type { Rendered, RenderRequest, RenderScope, Stage } from '../scope.ts'
import { quotable, tidySource } from '../source-text.ts'
import { fileVariables } from '../variables.ts'
import { renderJinja } from './jinja/render-jinja.ts'
import { pipelineOf, type RendererName, shebangOf } from './pipeline.ts'

type Renderer = (input: Stage, scope: RenderScope, request: RenderRequest) => Stage | Promise<Stage>

const RENDERERS: Readonly<Record<RendererName, Renderer>> = {
  async jinja(input, scope, request) {
    const output = await renderJinja(scope, { ...request, text: textFor('jinja', input, request) })
    request.checkOutput?.(output.text)
    // Text that another renderer made is not the file's, and must not be quoted as if it were.
    const locateOffset = input.value === request.text ? output.locate : () => input.locate([])
    return { value: output.text, locate: input.locate, locateOffset }
  },

  yaml(input, _scope, request) {
    const text = textFor('yaml', input, request)
    const value = parseAt(input, () => parseYaml(text, { ordered: true }))
    let offsetOf: ReturnType<typeof indexEntries> | undefined
    const locate = (keys: readonly Value[]) => {
      offsetOf ??= indexEntries(text)
      return input.locateOffset(offsetOf(keys))
    }
    return { value: isTruthy(value) ? value : new Dict(), locate, locateOffset: () => input.locate([]) }
  },

  json(input, _scope, request) {
    const source = textFor('json', input, request)
    const text = source.replace(shebangOf(source) ?? '', (line) => ' '.repeat(line.length))
    const value = text.trim() === '' ? new Dict() : parseAt(input, () => parseJson(text))
    return { value, locate: input.locate, locateOffset: () => input.locate([]) }
  },

  async gpg(input, scope) {
    return (await import('./gpg.ts')).decryptStage(input, scope)
  },

  async py(input, scope, request) {
    const value = await scope.runPython(request.path, textFor('py', input, request), fileVariables(request))
    return { value, locate: input.locate, locateOffset: () => input.locate([]) }
  },
}

/** Renders a data file through the renderers of its `#!` line, or else `defaultPipeline` or the `renderer` option. */
export async function render(scope: RenderScope, request: RenderRequest, defaultPipeline?: string): Promise<Rendered> {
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
  for (const name of pipelineOf(file, text, configured)) stage = await RENDERERS[name](stage, scope, tidied)
  return stage
}

/** Renders the template of a managed file. */
export async function renderText(scope: RenderScope, request: RenderRequest, engine: string): Promise<string> {
  if (engine === 'jinja') return (await renderJinja(scope, request)).text
  if (engine !== 'py')
    throw new BrineError('unsupported', `Brine does not support the template engine '${engine}'; it has jinja and py`)
  const value = await scope.runPython(request.path, request.text, fileVariables(request))
  if (typeof value === 'string') return value
  throw new BrineError('invalid', `${request.path}: run() must return text (got ${typeName(value)})`)
}

function textFor(renderer: RendererName, { value }: Stage, { path }: RenderRequest): string {
  if (typeof value === 'string') return value
  const reason = `the ${renderer} renderer takes text, but was given a ${typeName(value)}`
  throw new SourceError('invalid', reason, { file: path, line: 1 })
}

function parseAt(input: Stage, parse: () => Value): Value {
  try {
    return parse()
  } catch (error) {
    throw error instanceof DocumentError ? error.at(input.locateOffset(error.offset)) : error
  }
}
