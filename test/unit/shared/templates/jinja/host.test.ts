import { describe, expect, test } from 'vitest'
import { DocumentError } from '../../../../../shared/base/errors/document-error.ts'
import { ScriptObject } from '../../../../../shared/data/python/script-object.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { compileCached, dialectOf } from '../../../../../shared/templates/jinja/compile/cache.ts'
import { renderTemplate } from '../../../../../shared/templates/jinja/render.ts'
import { locatorOf } from '../../../../../shared/templates/jinja/runtime/source-map.ts'
import { native } from '../../../../../shared/templates/jinja/values/native.ts'
import { failureOf, render } from './support.ts'

/** Answers everything later. It has any member whose name does not start with "no". */
class Remote extends ScriptObject {
  typeName = 'Remote'

  constructor(private path = '') {
    super()
  }

  async item(key) {
    return key.startsWith('no') ? undefined : new Remote(`${this.path}/${key}`)
  }

  async contains(key) {
    return !key.startsWith('no')
  }

  async call(positional, named) {
    return `${this.path}${repr(positional)}${repr(named)}`
  }
}

describe('a host object', () => {
  const environment = {
    globals: Dict.of({ remote: new Remote() }),
    filters: new Map([['twice', native(['value'], async (value) => value * 2)]]),
    tests: new Map([['big', native(['value'], async (value) => value > 2)]]),
  }

  test.each([
    ["{{ remote['a.b'](1, k=2) }} {{ remote.a.b() }}", "/a.b[1]{'k': 2} /a/b[]{}"],
    ["{{ 'a' in remote }} {{ 'no' not in remote }} {{ remote.no is defined }}", 'True True False'],
    ["{{ ['a', 'no'] | select('in', remote) | list }}", "['a']"],
    ["{{ [1, 2, 3] | map('twice') | select('big') | sum }}", '10'],
    ["{{ ([remote] | map(attribute='x.y') | first)() }}", '/x/y[]{}'],
    ['{% for n in [1, 3, 4] if n is big %}{{ n | twice }}{{ loop.last }}{% endfor %}', '6False8True'],
  ])('may answer later: %s', async (text, expected) => {
    expect((await render(text, { environment })).text).toBe(expected)
  })

  test('shows none of its JavaScript properties', async () => {
    class Plain extends ScriptObject {
      typeName = 'Plain'
      hidden = 'x'
    }
    const text = "{% for n in ['hidden', 'typeName', 'constructor', '__proto__'] %}{{ o[n] is defined }} {% endfor %}"
    expect(render(text, { environment: { globals: Dict.of({ o: new Plain() }) } }).text).toBe('False '.repeat(4))
  })

  test('may be waited for many times in one loop, by renders that overlap', async () => {
    const text =
      '{% set n = namespace(v=0) %}{% for i in range(20000) %}{% set n.v = n.v + host(1) %}{% endfor %}{{ n.v }}'
    const both = await Promise.all([1, 2].map((step) => render(text, { deliver: async () => step })))
    expect(both.map((rendered) => rendered.text)).toEqual(['20000', '40000'])
  })
})

test('looking keys up in a dict reads only those keys', () => {
  const reads = []
  class Watched extends Dict {
    get(key) {
      reads.push(key)
      return super.get(key)
    }
    has(key) {
      reads.push(key)
      return super.has(key)
    }
    get size() {
      reads.push('everything')
      return super.size
    }
    entries() {
      reads.push('everything')
      return super.entries()
    }
  }
  const text = `{% macro m(g) %}{{ g.a }}{% endmacro %}{% set g = grains | default({}) %}{{ m(g) }}{{ g['b'] }}
    {{- g.get('c', 3) }}{{ 'd' in g }}{{ 'e' in g.keys() }}{{ g is mapping }}{{ [g] | map(attribute='a') | first }}`
  const globals = Dict.of({ grains: new Watched(Object.entries({ a: 1, b: 2 })) })
  expect(render(text, { environment: { globals } }).text).toBe('123FalseFalseTrue1')
  expect(reads).toEqual(['a', 'b', 'c', 'd', 'e', 'a'])
})

test('chance is reported to the host, and nothing else is', () => {
  const causes = []
  render('{{ [1] | sort | random }}{{ lipsum(1) }}', { environment: { noteImpure: (cause) => causes.push(cause) } })
  expect(causes).toEqual(['random', 'lipsum'])
})

test("a template's own globals apply only when it runs without context, and the loader knows who asks", () => {
  const texts = { a: "{{ here }}{% include 'b' %}{% include 'b' without context %}", b: '{{ here }}' }
  const asked = []
  const source = (file, text) => ({ file, text, globals: Dict.of({ here: file }) })
  const load = (name, importer) => {
    asked.push(`${importer.file}>${name}`)
    return source(name, texts[name])
  }
  const main = source('main', "{% include 'a' %} {% import 'a' as a %}{{ a }}")
  expect(renderTemplate(main, { load }).text).toBe('mainmainb aab')
  expect(asked).toEqual(['main>a', 'a>b', 'a>b', 'main>a', 'a>b', 'a>b'])
})

test('the print hook is asked about containers alone', () => {
  expect(render("{{ [1] }}{{ 1 }}{{ 'a' ~ [] }}", { environment: { print: () => 'X' } }).text).toBe('X1a[]')
})

test('a byte-order mark and CRLF change nothing', () => {
  expect(render('\ufeff{% if true -%}\r\na\r\nb{% endif %}\r\n').text).toBe('a\nb')
})

test('a text is compiled once for each set of options, whatever its file', () => {
  const compile = (file, options) => compileCached({ file, text: '{{ 1 }}' }, dialectOf(options))
  expect(compile('a', { trimBlocks: true })).toBe(compile('b', { trimBlocks: true }))
  expect(compile('a', { trimBlocks: true })).not.toBe(compile('a', {}))
})

test.each([{ blockStart: '' }, { blockStart: '{{' }, { newlineSequence: 'x' }])(
  'the options %o are refused',
  (syntax) => {
    expect(() => render('a', { environment: { syntax } })).toThrow(/must/)
  },
)

describe('data tags', () => {
  const loadWords = native(['text'], (text) => {
    if (text.includes('!')) throw new DocumentError('no shouting', text.indexOf('!'))
    return text.trim().split(/\s+/)
  })
  const environment = { syntax: { dataFormats: ['words'] }, filters: new Map([['load_words', loadWords]]) }

  test('pass rendered text through the filter, and export the result', () => {
    const files = { data: 'a {{ k | default(0) }}', map: "{% import_words 'data' as w %}" }
    const text = `{% set k = 1 %}{% load_words as x %}b {{ k }}{% endload %}{% from 'map' import w %}
      {%- import_words 'data' as y with context %}{% profile as 'p' %}{{ x }}{{ w }}{{ y }}{% endprofile %}`
    expect(render(text, { files, environment }).text).toBe("['b', '1']['a', '0']['a', '1']")
  })

  test('blame a bad document on the line that wrote it', async () => {
    const files = { data: '{% for i in range(9) %}\nok\n{% endfor %}\nbad!' }
    const error = await failureOf("\n{% import_words 'data' as w %}", { files, environment })
    expect(error).toMatchObject({ location: { file: 'data', line: 4 }, chain: [{ file: 'main', line: 2 }] })
  })

  test('exist only for the given formats', async () => {
    expect((await failureOf("{% import_xml 'a' as b %}", { environment })).reason).toMatch(/unknown tag 'import_xml'/)
  })
})

test.each(['\n', '\r\n'])('output is traced to the lines that made it, with the line end %j', (newlineSequence) => {
  const text = [
    "{% from 'lib' import m -%}",
    '{% for i in range(3) %}',
    'first',
    "second {{ 'computed\\nover lines' }}",
    '{% endfor %}',
    "{{ m() }}{% include 'part' %}",
    'last',
  ].join('\n')
  const files = { lib: '{% macro m() %}\n\nmacro\n{% endmacro %}', part: '\nincluded' }
  const rendered = render(text, { files, environment: { syntax: { newlineSequence } } })
  const places = ['first', 'second', 'over', 'macro', 'included', 'last']
    .map((word) => locatorOf(rendered)(rendered.text.lastIndexOf(word)))
    .map(({ file, line }) => `${file}:${line}`)
  expect(places).toEqual(['main:3', 'main:4', 'main:4', 'lib:3', 'part:2', 'main:7'])
})
