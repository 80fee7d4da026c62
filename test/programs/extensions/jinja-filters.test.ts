import { expect, test } from 'vitest'
import { syncedMinion } from '../../support/synced.ts'

const MODULE = `
from salt.utils.decorators.jinja import jinja_filter, jinja_test

@jinja_filter('on_off')
def _switch(value, words=('on', 'off')):
    return words[0] if value else words[1]

@jinja_filter()
def twice(text):
    return text * 2

@jinja_test('short')
def is_short(text):
    return len(text) < 3
`

async function render(template: string) {
  const minion = await syncedMinion({
    states: { '_modules/site.py': MODULE, 'a.sls': `x: {test.nop: [name: "${template}"]}` },
  })
  const { plain } = await minion.run('state.show_lowstate', ['a'])
  return plain[0].name ?? plain[0]
}

test("the filters and tests of a tree's Python modules serve every template", async () => {
  const template = `{{ 1 | on_off }} {{ 0 | on_off(words=['y', 'n']) }} {{ 'a' is short }} {{ ['b', 'long'] | select('short') | map('twice') | join }}`
  expect(await render(template)).toBe('on n True bb')
})

test('any other name is still refused', async () => {
  expect(await render('{{ 1 | short }}')).toContain("No filter named 'short'")
})
