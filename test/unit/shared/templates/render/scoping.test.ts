import { describe, expect, test } from 'vitest'
import { tree } from './support.ts'

describe('scopes, mutation and undefined names', () => {
  test('set inside for does not escape; do and namespace do', async () => {
    expect(
      await tree().text(
        '{% set n = 0 %}{% set l = [] %}{% set ns = namespace(n=0) %}{% for i in [1, 2] %}{% set n = n + i %}{% do l.append(n) %}{% set ns.n = ns.n + i %}{% endfor %}{{ n }} {{ l }} {{ ns.n }}',
      ),
    ).toBe('0 [1, 2] 3')
  })

  test('mutators return None; used inside if for their effect', async () => {
    expect(
      await tree().text("{% set d = {'a': 1} %}{% if d.update({'b': 2}) %}{% endif %}{{ d.update(a=3) }} {{ d }}"),
    ).toBe("None {'a': 3, 'b': 2}")
  })

  test('methods shadow keys with dot access, keys win with brackets', async () => {
    expect(
      await tree().text(
        "{% set d = {'items': 1, 'update': 2} %}{{ d['items'] }} {{ d.update is callable }} {{ {}['keys'] is defined }}",
      ),
    ).toBe('1 True True')
  })

  test('Undefined is strict: printing', async () => {
    await expect(tree().text('{{ nope }}')).rejects.toThrow("'nope' is undefined")
  })

  test('Undefined is strict: truth test of a missing key', async () => {
    await expect(tree().text("{% if {'a': 1}.b %}x{% endif %}")).rejects.toThrow("has no attribute 'b'")
  })

  test('Undefined is strict: comparison', async () => {
    await expect(tree().text('{{ nope == 1 }}')).rejects.toThrow("'nope' is undefined")
  })

  test('default does not guard a missing parent', async () => {
    await expect(tree().text("{{ {}.a.b | default('d') }}")).rejects.toThrow("has no attribute 'a'")
  })

  test('default replaces only undefined unless told', async () => {
    expect(
      await tree().text(
        "{{ {}.a | default('d') }} {{ none | default('d') }} {{ '' | default('d', true) }} {{ none.x is defined }} {{ [1][5] | default('d') }}",
      ),
    ).toBe('d None d False d')
  })

  test('Undefined can be stored, passed and printed inside a list', async () => {
    expect(await tree().text("{% set x = nope %}{{ x is defined }} {{ {'a': 1}.get('a', nope) }} {{ [nope] }}")).toBe(
      'False 1 [Undefined]',
    )
  })

  test('inline if without else is empty even under strict', async () => {
    expect(await tree().text("[{{ 'a' if false }}] [{{ ('a' if false) ~ 'b' }}]")).toBe('[] [b]')
  })

  test('filters bind tighter than operators', async () => {
    expect(await tree().text("{{ 'a' ~ 'b' | upper }} {{ -1 | abs }} {{ not [] | length }} {{ 1 + '2' | int }}")).toBe(
      'aB 1 True 3',
    )
  })

  test('macros return text, not values', async () => {
    expect(
      await tree().text("{% macro m() %}{{ false }}{% endmacro %}{{ 'T' if m() else 'F' }} {{ m() | load_yaml }}"),
    ).toBe('T False')
  })

  test('unknown filter in an untaken if branch is not an error', async () => {
    expect(await tree().text('{% if false %}{{ 1 | nosuch }}{% endif %}ok')).toBe('ok')
  })

  test('Jinja runs inside YAML comments', async () => {
    await expect(tree().text('# {{ nope }}')).rejects.toThrow("'nope' is undefined")
  })

  test('one trailing newline is kept; no trim_blocks', async () => {
    expect(await tree().text('{% if true %}\na\n{% endif %}\n')).toBe('\na\n\n')
  })

  test('string literals: Python escapes, unknown ones kept, adjacent ones joined', async () => {
    expect(await tree().text("{{ 'a\\.b\\x41' 'c' }} {{ [1, 2].0 }}")).toBe('a\\.bAc 1')
  })

  test('Python split semantics', async () => {
    expect(
      await tree().text(
        "{{ ' a  b '.split() }} {{ 'a:b:c'.split(':', 1) }} {{ 'a.b.c'.rsplit('.', 1) }} {{ 'xxaxx'.strip('x') }} {{ 'aaa'.replace('a', 'b') }} {{ 'ab'.startswith(('x', 'a')) }}",
      ),
    ).toBe("['a', 'b'] ['a', 'b:c'] ['a.b', 'c'] a bbb True")
  })

  test('changing a dict while iterating it is an error', async () => {
    await expect(
      tree().text("{% set d = {'a': 1} %}{% for k in d %}{% do d.update({'b': 1}) %}{% endfor %}"),
    ).rejects.toThrow('dictionary changed size during iteration')
  })
})
