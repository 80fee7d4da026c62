import { SourceError, type SourceLocation } from '../../../base/errors/source-error.ts'
import { readOptions } from '../../../config/read-options.ts'
import { RENDER_OPTIONS } from '../../../config/render-options.ts'
import { str } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import { type RenderedText, renderTemplate } from '../../jinja/render.ts'
import type { Environment } from '../../jinja/runtime/environment.ts'
import type { RenderRequest, RenderScope } from '../../scope.ts'
import { quotable } from '../../source-text.ts'
import { fileVariables } from '../../variables.ts'
import { saltFilters } from '../filters/index.ts'
import { templateGlobals } from './globals.ts'
import { TemplateLoader } from './loader.ts'
import { printCollection } from './print.ts'
import { readHeader, syntaxFrom } from './syntax.ts'
import { SALT_TESTS } from './tests.ts'

/** Renders a template with all that Salt adds to Jinja. */
export async function renderJinja(scope: RenderScope, request: RenderRequest): Promise<RenderedText> {
  const file = request.path
  const header = readHeader(file, request.text, scope.log)
  const environment = environmentFor(scope, request, header?.options ?? [])
  const asWritten = (location: SourceLocation): SourceLocation => {
    const afterHeader = header !== undefined && location.file === file && location.line >= header.line
    return quotable(afterHeader ? { ...location, line: location.line + 1 } : location)
  }
  try {
    const output = await renderTemplate({ file, text: header?.rest ?? request.text }, environment)
    // Jinja drops the final line break, and Salt puts it back.
    const text = request.text.endsWith('\n') ? `${output.text}\n` : output.text
    return { text, locate: (offset) => asWritten(output.locate(offset)) }
  } catch (error) {
    if (!(error instanceof SourceError)) throw error
    throw new SourceError(error.code, error.reason, asWritten(error.location), error.chain.map(asWritten))
  }
}

function environmentFor(
  scope: RenderScope,
  request: RenderRequest,
  fileOptions: Iterable<[Value, Value]>,
): Environment {
  const options = readOptions(RENDER_OPTIONS, scope.opts)
  const variables = fileVariables(request)
  const syntax = (variables.get('sls') ? options.jinja_sls_env : options.jinja_env).copy()
  if (options.jinja_trim_blocks) syntax.set('trim_blocks', true)
  if (options.jinja_lstrip_blocks) syntax.set('lstrip_blocks', true)
  const loader = new TemplateLoader(scope.files, request.saltenv, str(variables.get('tpldir') ?? '.'))
  return {
    syntax: syntaxFrom(syntax.update(fileOptions), scope.log),
    lenient: options.allow_undefined,
    globals: templateGlobals(scope, variables, !options.allow_undefined),
    filters: saltFilters(scope),
    tests: SALT_TESTS,
    load: (name) => loader.load(name),
    print: printCollection,
    noteImpure: (cause) => scope.noteImpure(cause),
  }
}
