import { SourceError, type SourceLocation } from '../../../base/errors/source-error.ts'
import { readOptions } from '../../../config/read-options.ts'
import { RENDER_OPTIONS } from '../../../config/render-options.ts'
import { expectText } from '../../../data/python/expect.ts'
import { Dict } from '../../../data/values/dict.ts'
import { repr, str } from '../../../data/values/repr.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { deeper } from '../../../data/values/walk.ts'
import { escapeText } from '../../../data/yaml/quoting.ts'
import { renderTemplate } from '../../jinja/render.ts'
import type { Environment } from '../../jinja/runtime/environment.ts'
import { type RenderedText, withHeader } from '../../jinja/runtime/source-map.ts'
import { type Native, native } from '../../jinja/values/native.ts'
import { Undefined } from '../../jinja/values/undefined.ts'
import type { RenderRequest, RenderScope } from '../../scope.ts'
import { quotable } from '../../source-text.ts'
import { fileVariables } from '../../variables.ts'
import { saltFilters } from '../filters/index.ts'
import { MATCH_PARAMETERS, regexOf } from '../filters/regex.ts'
import { templateGlobals } from './globals.ts'
import { TemplateLoader } from './loader.ts'
import { readHeader, syntaxFrom } from './syntax.ts'

const match = native(MATCH_PARAMETERS, (text, pattern, ignoreCase, multiline) => {
  return regexOf(pattern, ignoreCase, multiline).match(expectText(text, 'the text')) !== undefined
})

/** The tests that Salt adds to Jinja's. */
const SALT_TESTS = new Map<string, Native>([
  ['list', native(['value'], (value) => Array.isArray(value))],
  ['match', match],
])

/** Renders a template with all that Salt adds to Jinja. */
export async function renderJinja(scope: RenderScope, request: RenderRequest): Promise<RenderedText> {
  const file = request.path
  const header = readHeader(file, request.text, scope.log)
  const environment = environmentFor(scope, request, header?.options ?? [])
  const removed = header && { file, line: header.line }
  const asWritten = (location: SourceLocation): SourceLocation => quotable(withHeader(location, removed))
  try {
    const output = await renderTemplate(
      { file, text: header?.rest ?? request.text },
      request.watch?.(environment) ?? environment,
    )
    // Jinja drops the final line break, and Salt puts it back.
    const text = request.text.endsWith('\n') ? `${output.text}\n` : output.text
    return { text, sourceMap: () => ({ ...output.sourceMap(), header: removed }) }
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
  const loader = new TemplateLoader(scope, request.saltenv, str(variables.get('tpldir') ?? '.'))
  return {
    syntax: syntaxFrom(syntax.update(fileOptions), scope.log),
    lenient: options.allow_undefined,
    globals: templateGlobals(scope, variables, !options.allow_undefined),
    filters: saltFilters(scope),
    tests: SALT_TESTS,
    findLate: (kind, name) => fromTree(`jinja_${kind}.${name}`, scope),
    load: (name) => loader.load(name),
    print: printCollection,
    noteImpure: (cause) => scope.noteImpure(cause),
  }
}

/** A filter or test that one of the tree's Python modules defines. */
async function fromTree(fun: string, { functions }: RenderScope): Promise<Native | undefined> {
  if (!(await functions.has(fun))) return undefined
  return native(['*args', '**kwargs'], (args, kwargs) => functions.call(fun, args, kwargs))
}

/**
 * How `{{ }}` prints a list or dict. It is Python's `repr`, except that a dict's values with line breaks or tabs get
 * YAML's double quotes, in which the escapes survive being read back.
 */
function printCollection(value: Value, depth = 0): string {
  const print = (item: Value): string => printCollection(item, deeper(depth))
  if (Array.isArray(value)) return `[${value.map(print).join(', ')}]`
  if (value instanceof Tuple) return `(${value.items.map(print).join(', ')}${value.items.length === 1 ? ',' : ''})`
  if (!(value instanceof Dict)) return repr(value)
  const entries = Array.from(value, ([key, item]) => {
    // An undefined value fails here, where Python would print its name into the file.
    if (item instanceof Undefined && depth === 0) return `${repr(key)}: ${item.str()}`
    const multiline = typeof item === 'string' && /[\n\r\t]/.test(item)
    return `${repr(key)}: ${multiline ? `"${escapeText(item, true)}"` : print(item)}`
  })
  return `{${entries.join(', ')}}`
}
