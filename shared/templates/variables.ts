import { posix } from 'node:path'
import { Dict } from '../data/values/dict.ts'
import type { RenderRequest } from './scope.ts'
import { isInline } from './source-text.ts'

/** The variables that tell a template which file it is, with the caller's own over them. */
export function fileVariables({ path, saltenv, sls, variables = new Dict() }: RenderRequest): Dict {
  const folder = isInline(path) ? '.' : posix.dirname(path)
  const known = templateVariables(path, folder).set('tplpath', path).set('saltenv', saltenv)
  if (sls !== undefined) {
    const joined = (separator: string): string => (folder === '.' ? '' : folder.replaceAll('/', separator))
    known.update(
      Dict.of({ sls, slspath: joined('/'), sls_path: joined('_'), slsdotpath: joined('.'), slscolonpath: joined(':') }),
    )
  }
  return known.update(variables)
}

export function templateVariables(file: string, folder: string): Dict {
  return Dict.of({ tplfile: file, tpldir: folder, tpldot: folder === '.' ? '' : folder.replaceAll('/', '.') })
}
