import { expect, test } from 'vitest'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { renderText } from '../../shared/templates/render/render.ts'
import { localMinion } from '../support/local.ts'

test("an SLS file's run() gives its states, and knows its own place", async () => {
  const states = {
    'app/init.sls': "#!py\r\ndef run():\r\n    return {sls: {'test.nop': [{'v': [tpldir, grains['id']]}]}}",
  }
  const { plain } = await localMinion({ states }).run('state.show_low_sls', ['app'])
  expect(plain).toMatchObject([{ __id__: 'app', v: ['app', 'web1'] }])
})

test("a managed file's run() gets the context, and must give text", async () => {
  const scope = await (await localMinion().context()).renderScope()
  const rendered = (result) =>
    renderText(
      scope,
      { path: 't.py', saltenv: 'base', text: `def run():\n    return ${result}\n`, variables: fromPlain({ port: 80 }) },
      'py',
    )
  expect(await rendered("'port %d' % port")).toBe('port 80')
  await expect(rendered('[port]')).rejects.toThrow('t.py: run() must return text (got list)')
})
