import { fromPlain } from '../../../../../shared/data/values/convert.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'
import { RootsSource } from '../../../../../shared/system/files/roots.ts'
import { createLogger } from '../../../../../shared/system/log/logger.ts'
import { render, renderText } from '../../../../../shared/templates/render/render.ts'
import { scratch } from '../../../../support/scratch.ts'

export const PILLAR = 'app: {port: 80, empty: null, l: [{k: v}], sub: {z: 1, a: 2}}\nos: frompillar\nshared: {p: 1}\n'

/** A scope over a tree of `files`, with no execution functions. */
export function tree(files = {}, opts = {}, pillar = PILLAR) {
  const impure = []
  const logged = []
  const scope = {
    grains: fromPlain({ id: 'web1', os: 'Debian' }),
    pillar: loadYaml(pillar, 'pillar.sls', { ordered: true }),
    opts: fromPlain(opts),
    files: new RootsSource(new Map([['base', [scratch(files)]]])),
    functions: { has: () => false },
    log: createLogger('warning', (_level, message) => logged.push(message)),
    noteImpure: (cause) => impure.push(cause),
  }
  const sls = (text, path = 'a.sls') =>
    render(scope, { path, text, saltenv: 'base', sls: path.replace(/(\/init)?\.sls$/, '').replaceAll('/', '.') })
  return {
    scope,
    impure,
    logged,
    sls,
    /** The Python `repr` of an SLS file's data. */
    data: async (text, path) => repr((await sls(text, path)).value),
    /** The output of a managed file's template. */
    text: (text, variables = {}) =>
      renderText(scope, { path: 'files/t.j2', text, saltenv: 'base', variables: fromPlain(variables) }, 'jinja'),
  }
}

export const evaluate = (expression) => tree().text(`{{ ${expression} }}`)
