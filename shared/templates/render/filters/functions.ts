import { type Native, native } from '../../jinja/values/native.ts'
import type { RenderScope } from '../../scope.ts'

const FUNCTIONS = new Map([
  ['which', 'cmd.which'],
  ['file_hashsum', 'file.get_hash'],
  ['http_query', 'http.query'],
])

/** The filter of this name, if it is an execution function by another name. */
export function functionFilter(name: string, scope: RenderScope): Native | undefined {
  const fun = FUNCTIONS.get(name)
  if (fun === undefined) return undefined
  return native(['*args', '**kwargs'], (args, kwargs) => {
    scope.noteImpure(`the ${name} filter`)
    return scope.functions.call(fun, args, kwargs)
  })
}
