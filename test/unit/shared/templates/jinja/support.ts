import { iterate } from '../../../../../shared/data/python/iterate.ts'
import { PySet } from '../../../../../shared/data/python/set.ts'
import { renderTemplate } from '../../../../../shared/templates/jinja/render.ts'
import { NativeFunction, native } from '../../../../../shared/templates/jinja/values/native.ts'

/** Renders `text` as the file `main`. `deliver` wraps what the host gives: loaded templates, and `host(x)`, which is x. */
export function render(text, { files = {}, environment = {}, deliver = (value) => value } = {}) {
  const host = native(['value'], (value) => deliver(value))
  const set = native(['items?'], (items = []) => new PySet(iterate(items)))
  return renderTemplate(
    { file: 'main', text },
    {
      globals: new Map([
        ['host', new NativeFunction('host', host)],
        ['set', new NativeFunction('set', set)],
        ['site', 'global'],
      ]),
      load: (name) => deliver(Object.hasOwn(files, name) ? { file: name, text: files[name] } : undefined),
      ...environment,
    },
  )
}

export async function failureOf(text, options) {
  try {
    await render(text, options)
  } catch (error) {
    return error
  }
  throw new Error('the template rendered')
}
