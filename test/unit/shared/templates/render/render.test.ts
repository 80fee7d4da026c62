import { describe, expect, test } from 'vitest'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { render, renderText } from '../../../../../shared/templates/render/render.ts'
import { tree } from './support.ts'

describe('pipelines', () => {
  test.each([
    ['#!yaml\na: "{{ 1 }}"', "{'a': '{{ 1 }}'}"],
    ['#! jinja | json\n{"a": {{ 1 + 1 }}}', "{'a': 2}"],
    ['#!json_jinja\n[{{ 1 }}]', '[1]'],
    ['#!json\n', '{}'],
    ['#!/bin/sh\na: {{ 1 }}', "{'a': 1}"],
    ['{% if false %}a: 1{% endif %}', '{}'],
    [' \n', '{}'],
  ])('%j', async (text, expected) => expect(await tree().data(text)).toBe(expected))

  test('the renderer option is the default, and the caller can override it', async () => {
    const { data, scope } = tree({}, { renderer: 'yaml' })
    expect(await data('a: "{{ 1 }}"')).toBe("{'a': '{{ 1 }}'}")
    expect(repr((await render(scope, { path: 'a', saltenv: 'base', text: '[{{ 1 }}]' }, 'jinja|json')).value)).toBe(
      '[1]',
    )
  })

  test('another renderer or engine is refused by name', async () => {
    const { sls, scope } = tree()
    await expect(sls('#!mako|yaml\n')).rejects.toThrow("a.sls:1: Brine does not support the renderer 'mako'")
    await expect(renderText(scope, { path: 't', saltenv: 'base', text: '' }, 'cheetah')).rejects.toMatchObject({
      code: 'unsupported',
    })
  })

  test('a renderer that needs text is not given data', async () => {
    await expect(tree().sls('#!yaml|jinja\na: 1')).rejects.toThrow(
      'the jinja renderer takes text, but was given a dict',
    )
  })
})

describe('options', () => {
  const BLOCK = '  {% if true %}\nx\n  {% endif %}\n.'

  test.each([
    [{}, '  \nx\n  \n.'],
    [{ jinja_env: { trim_blocks: true } }, '  x\n  .'],
    [{ jinja_sls_env: { trim_blocks: true } }, '  \nx\n  \n.'],
    [{ jinja_trim_blocks: true, jinja_lstrip_blocks: true }, 'x\n.'],
    [{ jinja_env: { NEWLINE_SEQUENCE: '\r\n' } }, '  \r\nx\r\n  \r\n.'],
  ])('%j on a managed file', async (opts, expected) => expect(await tree({}, opts).text(BLOCK)).toBe(expected))

  test('jinja_sls_env applies to SLS files and what they import', async () => {
    const opts = {
      jinja_sls_env: { line_statement_prefix: '%', variable_start_string: '<<', variable_end_string: '>>' },
    }
    expect(await tree({ 'm.jinja': '% set v = 1\n' }, opts).data("% from 'm.jinja' import v\na: << v >>")).toBe(
      "{'a': 1}",
    )
  })

  test('a #jinja2: line sets options for its own file, and is left out', async () => {
    expect(await tree().text(`#jinja2: {"trim_blocks": true, "lstrip_blocks": true}\n${BLOCK}`)).toBe('x\n.')
    expect(await tree().data('#!jinja|json\n#jinja2: {"variable_start_string": "<<"}\n[<< 1 }}]')).toBe('[1]')
  })

  test('a malformed #jinja2: line or an unknown option draws a warning', async () => {
    const { text, logged } = tree({}, { jinja_env: { trim: true } })
    expect(await text('#jinja2: trim_blocks: True\nx')).toBe('#jinja2: trim_blocks: True\nx')
    expect(logged).toEqual([expect.stringContaining('is not a JSON object'), "Jinja has no option 'trim'"])
  })

  test('allow_undefined', async () => {
    expect(await tree({}, { allow_undefined: true }).text('[{{ nope }}]')).toBe('[]')
  })
})

describe('files as editors save them', () => {
  const SLS = "#!jinja|yaml\n{% import_yaml 'd.yaml' as d %}\na: {{ d | json }}\nb: |\n  é\n"
  const DATA = 'k: |\n  x\nl: 1\n'

  test.each([
    ['clean', (text) => text],
    ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['with a byte-order mark', (text) => `\ufeff${text}`],
    ['with no final newline', (text) => text.trimEnd()],
  ])('%s', async (_how, save) => {
    expect(await tree({ 'd.yaml': save(DATA) }).data(save(SLS))).toBe("{'a': {'k': 'x\\n', 'l': 1}, 'b': 'é\\n'}")
  })

  test.each([
    ['a', 'a'],
    ['a\n', 'a\n'],
    ['a\n\n', 'a\n\n'],
    ['a\r\nb\r\n', 'a\nb\n'],
  ])("a managed file's template %j ends its lines as under Salt", async (template, expected) => {
    expect(await tree().text(template)).toBe(expected)
  })
})

test("the caller's variables hide the standard ones, and reach imports", async () => {
  const { text } = tree({ 'm.jinja': '{% set v = port %}' })
  expect(await text("{% from 'm.jinja' import v %}{{ v }} {{ grains }}", { port: 80, grains: null })).toBe('80 None')
})

test('show_full_context lists the variables', async () => {
  expect(await tree().text('{% set a = 1 %}{% set all = show_full_context() %}{{ all.a }} {{ all.grains.id }}')).toBe(
    '1 web1',
  )
})

test('a render lists none of grains, pillar and opts unless the template does', async () => {
  const { scope, data } = tree()
  for (const dict of [scope.grains, scope.pillar, scope.opts]) dict.entries = () => expect.unreachable()
  expect(await data("a: {{ grains.os }} {{ pillar | traverse('app:port') }}")).toBe("{'a': 'Debian 80'}")
})
