import { expect, test } from 'vitest'
import { tree } from './support.ts'

const SECRETS = 'password: hunter2\nnames: [hunter2, hunter2]\nbroken: "hunter2: [: x"'

async function failure(text, files = {}) {
  const error = await tree(files, {}, SECRETS)
    .sls(text)
    .then(
      () => expect.unreachable(),
      (thrown) => thrown,
    )
  expect(error.message).not.toContain('hunter2')
  return error
}

test('a fault in an imported macro gives its file, line and text, and the call that led there', async () => {
  const files = { 'lib.jinja': '{% macro port(app) %}\n{{ app.prot }}\n{% endmacro %}' }
  const error = await failure("{% from 'lib.jinja' import port %}\n\na: {{ port(pillar) }}", files)
  expect(error.location).toMatchObject({ file: 'lib.jinja', line: 2, excerpt: '{{ app.prot }}' })
  expect(error.chain).toMatchObject([{ file: 'a.sls', line: 3 }])
})

test("bad YAML from a loop points at the template's line", async () => {
  const error = await failure(
    '{% for n in range(50) %}\nok{{ n }}: 1\nv{{ n }}: {{ pillar.broken if n == 40 }}\n{% endfor %}',
  )
  expect(error.location).toMatchObject({ file: 'a.sls', line: 3, excerpt: 'v{{ n }}: {{ pillar.broken if n == 40 }}' })
})

test('a duplicate key is named only if the template spells it out', async () => {
  expect((await failure('{% for name in pillar.names %}\n{{ name }}: 1\n{% endfor %}')).message).toMatch(
    /^a.sls:2: duplicate key\n/,
  )
  expect((await failure('{% for name in pillar.names %}\nfixed: 1\n{% endfor %}')).message).toContain(
    "duplicate key: 'fixed'",
  )
})

test.each([
  ['an included file', "a: 1\n{% include 'part.yaml' %}"],
  ['import_yaml', "a: 1\n{% import_yaml 'part.yaml' as part %}"],
])('bad YAML in %s points at that file', async (_how, text) => {
  const error = await failure(text, { 'part.yaml': 'b: 1\n\nc: {{ pillar.broken }}\n' })
  expect(error.location).toMatchObject({ file: 'part.yaml', line: 3 })
})

test.each([
  '{{ pillar.broken | load_yaml }}',
  '{{ pillar.broken | load_json }}',
  '{{ {pillar.password: nope} }}',
  '{{ [pillar.password, nope] | yaml }}',
  '{{ pillar.password | strftime }}',
  '{{ pillar.password | mac_str_to_bytes }}',
  '{{ pillar.password | json_query("abs(@)") }}',
  '{{ pillar.names | yaml_encode }}',
  '{{ {pillar.broken: 1} | xml }}',
  'a: *{{ pillar.password }}',
  'a: !{{ pillar.password }}',
  'a: "\\{{ pillar.password }}"',
])('%s fails on its line without printing the value', async (text) => {
  expect((await failure(`\n${text}`)).location).toMatchObject({ line: 2, excerpt: text })
})

test('bad JSON from a template is located too', async () => {
  expect((await failure('#!jinja|json\n{"a": 1,\n"b": {{ pillar.password }}}')).location.line).toBe(3)
})

test('a #jinja2: line counts in line numbers', async () => {
  const header = '#jinja2: {"trim_blocks": true}\n'
  expect((await failure(`${header}a: 1\n{{ nope }}`)).location.line).toBe(3)
  expect((await failure(`${header}a: 1\na: 2`)).location.line).toBe(3)
})

test.each(['hunter2 {{ nope }}', 'hunter2: a: b'])(
  'the inline text %j is not quoted, since pillar may have made it',
  async (text) => {
    await expect(tree().sls(text, '<argument>')).rejects.toThrow(/^<argument>:1: (?!.*hunter2)/s)
  },
)

test('raise fails with its own words', async () => {
  expect((await failure("{{ raise('set app:port first') }}")).message).toContain('a.sls:1: set app:port first')
})

test('an entry of the data leads back to the line that made it', async () => {
  const { locate } = await tree().sls('{% for n in range(3) %}\ns{{ n }}:\n  test.nop:\n    - name: x\n{% endfor %}')
  expect(locate(['s2'])).toMatchObject({ file: 'a.sls', line: 2, excerpt: 's{{ n }}:' })
  expect(locate(['s1', 'test.nop', 0]).line).toBe(4)
})

test.each([
  '{{ range(30) | permutations | list }}',
  "{{ '10.0.0.0/8' | network_hosts }}",
  '{% set ns = namespace(x=1) %}{% for _ in range(60) %}{% set ns.x = [ns.x, ns.x] %}{% endfor %}{{ ns.x | json }}',
  '{% set ns = namespace(x=1) %}{% for _ in range(60) %}{% set ns.x = [ns.x, ns.x] %}{% endfor %}{{ ns.x }}',
])('%s ends at a limit', async (text) => expect((await failure(text)).code).toBe('limit'))

test.each(["('x' ~ pillar.password).format()", "('x' ~ pillar.password) % {}"])(
  'a secret that is taken for a format is not quoted: %s',
  async (expression) => {
    const { text } = tree({}, {}, "password: 'a{hunter2}%(hunter2)s'")
    await expect(text(`{{ ${expression} }}`)).rejects.toThrow(/^(?!.*hunter2).*the format names/s)
  },
)
