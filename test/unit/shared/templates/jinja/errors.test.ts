import { describe, expect, test } from 'vitest'
import { BrineError } from '../../../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { NativeFunction, native } from '../../../../../shared/templates/jinja/values/native.ts'
import { failureOf } from './support.ts'

describe('a fault', () => {
  test('shows its file, line and place', async () => {
    const error = await failureOf("a: 1\nb: {{ {'a': 1}.b }}\n")
    expect(error.message).toBe(
      ["main:2: 'dict object' has no attribute 'b'", "  2 | b: {{ {'a': 1}.b }}", '                     ^'].join('\n'),
    )
  })

  test.each([
    ['at once', (value) => value],
    ['later', (value) => Promise.resolve(value)],
  ])('lists the calls and imports that led to it, when templates load %s', async (_when, deliver) => {
    const files = {
      map: "\n\n{% from 'lib' import m %}\n{% set v = m() %}",
      lib: '{% macro m() %}\n{{ host(1) + none }}\n{% endmacro %}',
    }
    const error = await failureOf("\n{% import 'map' as map %}", { files, deliver })
    expect(error.message.split('\n')).toEqual([
      "lib:2: unsupported operand type(s) for +: 'int' and 'NoneType'",
      '  2 | {{ host(1) + none }}',
      '                 ^',
      '  from map:4',
      '  from main:2',
    ])
  })

  test('in the syntax of an included template names that template', async () => {
    const error = await failureOf("\n{% include 'bad' %}", { files: { bad: 'ok\n{{ 1 + }}' } })
    expect([error.location, ...error.chain].map(({ file, line }) => `${file}:${line}`)).toEqual(['bad:2', 'main:2'])
  })

  test('of the host keeps its code and gains a line', async () => {
    const error = await failureOf('\n{{ host(1) }}', {
      deliver: () => Promise.reject(new BrineError('unavailable', 'the master is away')),
    })
    expect(error).toMatchObject({ code: 'unavailable', reason: 'the master is away', location: { line: 2 } })
  })

  test('that is a bug in the host passes through as it is', async () => {
    const bug = new TypeError('bug')
    const broken = native([], () => Promise.reject(bug))
    const globals = new Map([['broken', new NativeFunction('broken', broken)]])
    expect(await failureOf('{{ broken() }}', { environment: { globals } })).toBe(bug)
  })

  test('in a block left open points at the opening tag', async () => {
    expect((await failureOf('a\n{% for x in [] %}\nb\nc')).location.line).toBe(2)
  })

  test('on a very long line shows only its start', async () => {
    expect((await failureOf(`${'x'.repeat(5000)}{{ nope }}`)).message.length).toBeLessThan(300)
  })
})

test.each([
  ['{{ nope }}', "'nope' is undefined"],
  ["{{ {}['a'].b }}", "'dict object' has no attribute 'a'"],
  ['{% set k = "a" %}{{ {}[k] }}', "'dict object' has no attribute [k]"],
  ['{{ none.x }}', "'None' has no attribute 'x'"],
  ['{{ [1][5] }}', 'list object has no element 5'],
  ["{{ 'a' + 1 }}", 'can only concatenate str (not "int") to str'],
  ["{{ 1 < 'a' }}", "'<' not supported between instances of 'int' and 'str'"],
  ['{% for x in none %}{% endfor %}', "'NoneType' object is not iterable"],
  ['{% set a, b = [1] %}', 'not enough values to unpack (expected 2, got 1)'],
  ['{% set d = {1: 1} %}{% for k in d %}{{ d.clear() }}{% endfor %}', 'dictionary changed size during iteration'],
  ['{{ 1 | lenght }}', "No filter named 'lenght'. Did you mean 'length'?"],
  ['{{ 1 is definde }}', "No test named 'definde'. Did you mean 'defined'?"],
  ['{{ [] | join(sep=1) }}', "join() got an unexpected keyword argument 'sep'"],
  ["{{ 'a' | replace('a') }}", "replace() missing required argument 'new'"],
  ["{{ 'a'.upper(1) }}", 'upper() takes at most 0 arguments (1 given)'],
  ['{% macro m() %}{% endmacro %}{{ m(1) }}', "macro 'm' takes not more than 0 argument(s)"],
  ["{% include ['a', 'b'] %}", "template not found: 'a', 'b'"],
  ["{% extends 'main' %}", "the template 'main' extends itself"],
  ['{% inclde "a" %}', "Encountered unknown tag 'inclde'. Did you mean 'include'?"],
  [
    '{% for a in [] %}{% endif %}',
    "Encountered unknown tag 'endif'. Jinja was looking for the following tags: 'endfor' or 'else'. The innermost block that needs to be closed is 'for'.",
  ],
  ['{{ a b }}', "expected token 'end of print statement', got 'b'"],
  ['{{ a', "unexpected end of template, expected 'end of print statement'."],
  ['{{ [1) }}', "unexpected ')', expected ']'"],
  ['{% set d[1] = 2 %}', 'set cannot assign to an item; use {% do x.update({key: value}) %}'],
  ['{{ [].sort(key=1) }}', 'Brine does not support list.sort(key=...); use the sort filter'],
  ["{{ 'a'.encode('koi8-r') }}", 'Brine supports only the encodings utf-8, ascii, latin-1 and utf-16-le'],
  ['{{ (-8) ** 0.5 }}', 'Brine does not support complex numbers'],
])('%s fails with: %s', async (text, reason) => {
  expect((await failureOf(text, { files: { main: text } })).reason).toBe(reason)
})

test.each([
  '{{ {}[secret] }}',
  '{{ [][secret] }}',
  '{{ {}.pop(secret) }}',
  '{{ [].index(secret) }}',
  '{{ secret + 1 }}',
  '{{ secret.nope }}',
  '{{ secret() }}',
  "{{ '%d' % secret }}",
  "{{ '{:d}'.format(secret) }}",
  '{{ range(secret) }}',
  '{{ secret | filesizeformat }}',
  '{% set a, b = secret %}',
  "{{ {secret ~ ' ': 1} | xmlattr }}",
])('%s does not show the value', async (text) => {
  const error = await failureOf(text, { environment: { globals: Dict.of({ secret: 'hunter2' }) } })
  expect(error.message).not.toContain('hunter2')
  expect(error.reason).not.toContain('undefined')
})

describe('a runaway template stops at a limit that names itself', () => {
  const looped = (times, statement) =>
    `{% set n = namespace(v='x') %}{% for i in range(${times}) %}${statement}{% endfor %}`
  test.each([
    ['brackets', `{{ ${'['.repeat(5000)}${']'.repeat(5000)} }}`, '150 levels'],
    ['blocks', '{% if 1 %}'.repeat(5000), '150 levels'],
    ['negations', `{{ ${'not '.repeat(5000)}1 }}`, '150 levels'],
    ['a chain of operators', `{{ 1${' + 1'.repeat(50_000)} }}`, '1000 operations'],
    ['a long number', `{{ ${'1'.repeat(5000)} }}`, '4300 digits'],
    ['a recursive macro', '{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}', '250 nested calls'],
    ['a recursive loop', '{% for x in [1] recursive %}{{ loop([host(1)]) }}{% endfor %}', '250 nested calls'],
    ['an include of itself', "{% include 'main' %}", '250 nested calls'],
    ['an import of itself', "{% import 'main' as m %}", '250 nested calls'],
    ['a huge range', '{{ range(10 ** 12) }}', '100000 items'],
    [
      'nested loops',
      `{% set r = range(9999) | list %}${looped(9999, '{% for j in r %}{% endfor %}')}`,
      '3000000 loop steps',
    ],
    [
      'a list that grows under its loop',
      '{% set l = [1] * 1990000 %}{% for x in l %}{% do l.append(x) %}{% endfor %}',
      '2000000 items',
    ],
    ['repeated text', "{{ 'x' * 10 ** 10 }}", '64000000 characters'],
    ['a repeated list', '{{ [1] * 10 ** 10 }}', '2000000 items'],
    ['padding', "{{ 'x'.center(10 ** 10) }}", '64000000 characters'],
    ['a format width', "{{ '%9999999999s' % 1 }}", '64000000 characters'],
    ['replacement', "{{ ('x' * 10 ** 5).replace('x', 'y' * 10 ** 5) }}", '64000000 characters'],
    ['a power', '{{ 2 ** (10 ** 9) }}', '65536 bits'],
    ['doubling text', looped(99, '{% set n.v = n.v ~ n.v %}'), '64000000 characters'],
    ['doubling a list', looped(99, '{% set n.v = n.v | list + n.v | list %}'), '2000000 items'],
    ['squaring', looped(99, '{% set n.v = n.v | int(3) * n.v | int(3) %}'), '65536 bits'],
    ['printing a list of shared halves', `${looped(99, '{% set n.v = [n.v, n.v] %}')}{{ n.v }}`, '2000000 items'],
    ['comparing such lists', `${looped(99, '{% set n.v = [n.v, n.v] %}')}{{ n.v in [] }}`, '2000000 items'],
    ['output', looped(99_999, "{{ 'x' * 10 ** 6 }}"), '64000000 characters'],
    ['hoarding', `{% set big = [0] * 10 ** 6 %}${looped(999, '{% set n.v = [n.v, big.copy()] %}')}`, '512 MiB'],
    [
      'comparing lists that hold themselves',
      '{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}{{ a == b }}',
      '200 levels',
    ],
  ])('%s', async (_name, text, limit) => {
    const error = await failureOf(text, { files: { main: text } })
    expect(error.code).toBe('limit')
    expect(error.reason).toContain(limit)
  })
})
