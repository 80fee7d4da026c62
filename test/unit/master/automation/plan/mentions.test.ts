import { expect, test } from 'vitest'
import { mentionsIn } from '../../../../../master/automation/plan/compile/mentions.ts'

const reaches = (prefixes: readonly string[], name: string) => prefixes.some((prefix) => name.startsWith(prefix))
const of = (text: string) => mentionsIn(text, 'app/init.sls', [])

/** The text, a file that it may read, and one that it cannot. */
test.each([
  ["{% from 'lib/map.jinja' import x %}", 'lib/map.jinja', 'lib/other.jinja'],
  ["{%- import_yaml tpldir ~ '/defaults.yaml' as x %}", 'app/defaults.yaml', 'lib/defaults.yaml'],
  ["{% set tplroot = tpldir.split('/')[0] %}{% from tplroot ~ '/map.jinja' import x %}", 'app/map.jinja', 'lib/x'],
  ["{% include './part' %}", 'app/part', 'lib/part'],
  ["{% include 'roles/' ~ role %}", 'roles/web', 'app/web'],
  ["{% include 'roles/%s' % role %}", 'roles/web', 'app/web'],
  ['include:\r\n  - a.b\r\n{% if x %}\r\n  - c\r\n{% endif %}\r\nlib:\r\n  test.nop', 'c/init.sls', 'lib.sls'],
  ['include: [a, b.*]', 'b/c.sls', 'c.sls'],
  ['include:\n  - .config\n{{ id }}:\n  test.nop', 'app/config.sls', 'config.sls'],
  ['include:\n  - roles.{{ grains.role }}', 'roles/web.sls', 'web.sls'],
  ['source: salt://lib/{{ os }}/conf', 'lib/Debian/conf', 'app/conf'],
  ['source: salt://{{ slspath }}/conf', 'app/conf', 'lib/conf'],
  ["source: ['salt://a', 'salt://b?saltenv=x']", 'b', 'c'],
])('%j may read %s, and not %s', (text, read, other) => {
  const { imports, urls } = of(text)
  expect([read, other].map((path) => reaches([...imports, ...urls], path))).toEqual([true, false])
})

test.each([
  '{% include name %}',
  "{% include ['a', 'b'] %}",
  "{% include 'a' if x else 'b' %}",
  '{% for sls in pillar.states %}\ninclude:\n  - {{ sls }}\n{% endfor %}',
  "{% set tplroot = 'lib' %}{% from tplroot ~ '/map.jinja' import x %}",
  'source: salt://{{ slspath }}/../lib/conf',
  "{{ 'salt://' ~ path }}",
  "{{ salt['cp.list_master']() }}",
  '{{ salt[name]() }}',
  "#!py\ndef run(): return {'include': names}",
])('%j may read any file', (text) => {
  const { imports, urls } = of(text)
  expect(reaches([...imports, ...urls], 'any/file')).toBe(true)
})

test.each([
  ["salt['pillar.get']('db:size')", false],
  ['salt.pillar.get("db")', false],
  ["pillar['db']", false],
  ['pillar.db.size', false],
  ["__pillar__.get('db')", false],
  ["'db' in pillar", false],
  ["salt['config.get']('db')", false],
  ['- contents_pillar: db:text', false],
  ["{'contents_pillar': 'db:text'}", false],
  ['pillar[name]', true],
  ['pillar.get(name)', true],
  ["'db' in pillar[name]", true],
  ["'db' in pillar.get(name, {})", true],
  ['pillar.items()', true],
  ['pillar | json', true],
  ["salt['match.compound'](target)", true],
])("%j may read the pillar key 'db'; any other: %s", (text, isOpen) => {
  expect(['db', 'web'].map((key) => reaches(of(text).pillarKeys, key))).toEqual([true, isOpen])
})
