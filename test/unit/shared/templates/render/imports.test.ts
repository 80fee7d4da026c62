import { describe, expect, test } from 'vitest'
import { tree } from './support.ts'

describe('imports and path variables', () => {
  test('path variables in an SLS', async () => {
    expect(await tree().data('v: {{ [tpldir, tplfile, tpldot, slspath, sls] | json }}\n', 'a/b/init.sls')).toBe(
      "{'v': ['a/b', 'a/b/init.sls', 'a.b', 'a/b', 'a.b']}",
    )
  })

  test('path variables at the root', async () => {
    expect(await tree().data('v: {{ [tpldir, tplfile, tpldot, slspath, sls] | json }}\n', 'r.sls')).toBe(
      "{'v': ['.', 'r.sls', '', '', 'r']}",
    )
  })

  test("imported with context, tpldir is the caller's", async () => {
    expect(
      await tree({ 'lib/m.jinja': '{% set v = [tpldir, tplfile, slspath, sls] %}\n' }).data(
        "{% from 'lib/m.jinja' import v with context %}\nv: {{ v | json }}\n",
        'a/b/c.sls',
      ),
    ).toBe("{'v': ['a/b', 'a/b/c.sls', 'a/b', 'a.b.c']}")
  })

  test('tpldir after an import, and inside an imported macro', async () => {
    expect(
      await tree({
        'lib/m.jinja': '{% macro m() %}{{ tpldir }}{% endmacro %}{% macro n() %}{{ tpldir }}{% endmacro %}\n',
      }).data(
        "{% from 'lib/m.jinja' import m, n with context %}{% from 'lib/m.jinja' import n as o %}\nv: [{{ tpldir }}, {{ m() }}, {{ o() }}]\n",
        'a/s.sls',
      ),
    ).toBe("{'v': ['a', 'a', 'lib']}")
  })

  test('relative import', async () => {
    expect(
      await tree({ 'a/m.jinja': '{% set v = 7 %}\n' }).data(
        "{% from '../m.jinja' import v %}\nv: {{ v }}\n",
        'a/b/c.sls',
      ),
    ).toBe("{'v': 7}")
  })

  test('a second relative import is still resolved against the SLS directory', async () => {
    await expect(
      tree({ 'a/m.jinja': "{% from './n.jinja' import w %}{% set v = w %}\n", 'a/n.jinja': '{% set w = 7 %}\n' }).data(
        "{% from '../m.jinja' import v %}\nv: {{ v }}\n",
        'a/b/c.sls',
      ),
    ).rejects.toThrow('./n.jinja')
  })

  test('import_yaml renders Jinja first; caller variables need with context', async () => {
    expect(
      await tree({ 'd.yaml': "id: {{ grains.id }}\nk: {{ k | default('unset') }}\nm: 0640\n" }).data(
        "{% set k = 1 %}{% import_yaml 'd.yaml' as d %}{% import_yaml 'd.yaml' as e with context %}\nv: {{ [d, e] | json }}\n",
      ),
    ).toBe("{'v': [{'id': 'web1', 'k': 'unset', 'm': 640}, {'id': 'web1', 'k': 1, 'm': 640}]}")
  })

  test('import_yaml of a comment-only file; import_text renders Jinja too and drops the last newline', async () => {
    expect(
      await tree({ 'd.yaml': '# nothing\n\n', 't.txt': '{{ 1 + 1 }}\n' }).data(
        "{% import_yaml 'd.yaml' as d %}{% import_text 't.txt' as t %}\nv: {{ [d, t] | json }}\n",
      ),
    ).toBe("{'v': [None, '2']}")
  })

  test('imports without context are shared within one render; with context are re-run', async () => {
    expect(
      await tree({ 'm.jinja': '{% set d = {} %}\n' }).data(
        "{% from 'm.jinja' import d %}{% do d.update(x=1) %}{% from 'm.jinja' import d as e %}{% from 'm.jinja' import d as f with context %}\nv: {{ [e, f] | json }}\n",
      ),
    ).toBe("{'v': [{'x': 1}, {}]}")
  })

  test('set inside if is exported; imported names are not', async () => {
    expect(
      await tree({
        'm.jinja': "{% from 'n.jinja' import w %}{% if true %}{% set v = w %}{% endif %}\n",
        'n.jinja': '{% set w = 1 %}\n',
      }).data("{% import 'm.jinja' as m %}\nv: {{ [m.v, m.w is defined] | json }}\n"),
    ).toBe("{'v': [1, False]}")
  })

  test('an import without context changes tpldir for later relative imports', async () => {
    expect(
      await tree({
        'lib/m.jinja': '\n',
        'lib/n.jinja': "{% set w = 'lib' %}\n",
        'a/n.jinja': "{% set w = 'a' %}\n",
      }).data("{% import 'lib/m.jinja' as m %}{% from './n.jinja' import w %}\nv: {{ w }}\n", 'a/s.sls'),
    ).toBe("{'v': 'lib'}")
  })

  test('optional YAML layer: include ignore missing inside load_yaml', async () => {
    expect(
      await tree().data("{% load_yaml as d %}{% include 'no.yaml' ignore missing %}{% endload %}\nv: {{ d | json }}\n"),
    ).toBe("{'v': None}")
  })
})

test('imported without context, tpldir is that of the imported file, and grains and pillar are still there', async () => {
  const files = { 'lib/m.jinja': '{% set v = [tpldir, grains.id, pillar.app.port] %}' }
  expect(await tree(files).data("{% from 'lib/m.jinja' import v %}v: {{ v | json }}")).toBe(
    "{'v': ['lib', 'web1', 80]}",
  )
})

test.each([
  ['./m.jinja', '[1]'],
  ['a/m.jinja', '[]'],
])('imports share variables only if they spell the name alike: %s', async (name, expected) => {
  const text = `{% from './m.jinja' import v %}{% do v.append(1) %}{% from '${name}' import v as w %}v: {{ w }}`
  expect(await tree({ 'a/m.jinja': '{% set v = [] %}' }).data(text, 'a/s.sls')).toBe(`{'v': ${expected}}`)
})

test('the folder of an SLS file comes in four spellings', async () => {
  expect(
    await tree().data(
      '[{{ slspath }}, {{ sls_path }}, {{ slsdotpath }}, {{ slscolonpath }}, {{ saltenv }}]',
      'a/b/c.sls',
    ),
  ).toBe("['a/b', 'a_b', 'a.b', 'a:b', 'base']")
})

test.each(['../outside', 'a/../../outside', '/outside'])('%s is not in the tree', async (name) => {
  await expect(tree({ outside: 'x' }).text(`{% include '${name}' %}`, { tpldir: '.' })).rejects.toMatchObject({
    code: 'not_found',
  })
})

test('an import that is not UTF-8 is named', async () => {
  const { text } = tree({ 'old.jinja': Buffer.from('café', 'latin1') })
  await expect(text("{% include 'old.jinja' %}")).rejects.toThrow('old.jinja:1: this line is not UTF-8 text')
})
