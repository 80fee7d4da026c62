import { dumpJson } from '../../../shared/data/json/dump.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { required } from '../../../shared/data/params/params.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { NativeFunction, native } from '../../../shared/templates/jinja/values/native.ts'
import { renderJinja } from '../../../shared/templates/render/jinja/render-jinja.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'

const path = required(text, 'The file in the tree, with no `salt://`.')
const identifier = refine(text, 'the name of a variable', (name) => (/^[A-Za-z_]\w*$/.test(name) ? name : undefined))

/** Runs a statement that imports `__value__` from `__path__`. As in Salt, the value comes back through JSON. */
async function imported(statement: string, file: string, context: Context): Promise<Value> {
  let result: Value = null
  const keep = native(['value'], (value) => {
    result = loadJson(dumpJson(value))
    return null
  })
  await renderJinja(await context.renderScope(), {
    path: `<import of ${file}>`,
    saltenv: context.saltenv,
    text: `{% ${statement} %}{% do __keep__(__value__) %}`,
    variables: Dict.of({ __path__: file, __keep__: new NativeFunction('keep', keep) }),
  })
  return result
}

export const loadMap = defineFunction({
  name: 'jinja.load_map',
  summary: 'Give a variable of a template such as `map.jinja`, as a state would import it on this minion.',
  effect: 'pure',
  params: { path, value: required(identifier, 'The variable.') },
  examples: ['jinja.load_map nginx/map.jinja nginx'],
  run: (args, context) => imported(`from __path__ import ${args.value} as __value__ with context`, args.path, context),
})

function importing(format: 'yaml' | 'json') {
  return defineFunction({
    name: `jinja.import_${format}`,
    summary: `Give what Jinja's \`import_${format}\` makes of a file.`,
    effect: 'pure',
    params: { path },
    run: (args, context) => imported(`import_${format} __path__ as __value__`, args.path, context),
  })
}

export const importYaml = importing('yaml')
export const importJson = importing('json')
