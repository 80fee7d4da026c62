import { describe, expect, test } from 'vitest'
import { minionWith } from '../tree.ts'

async function lowstate(sls, states = {}, fun = 'state.show_lowstate', config = {}) {
  const { plain, retcode } = await minionWith(sls, { states, config }).run(
    fun,
    fun === 'state.show_low_sls' ? ['a'] : [],
  )
  expect(retcode, String(plain)).toBe(0)
  return plain
}

async function errors(sls, states = {}, setup = {}) {
  const { plain, retcode } = await minionWith(sls, { states, ...setup }).run('state.show_lowstate')
  expect(retcode).toBe(1)
  return plain
}

const nop = (id, order, more = {}) => ({
  state: 'test',
  name: id,
  __sls__: 'a',
  __env__: 'base',
  __id__: id,
  order,
  fun: 'nop',
  ...more,
})
const ids = (chunks) => chunks.map((chunk) => chunk.__id__)

describe('low state', () => {
  test('a function can be named in three ways, and states are numbered as written', async () => {
    expect(await lowstate('p: test.nop\nq:\n  test:\n    - nop\nr:\n  test.nop: []')).toEqual([
      nop('p', 10000),
      nop('q', 10001),
      nop('r', 10002),
    ])
  })

  test('names take arguments of their own, and repeats are dropped', async () => {
    expect(await lowstate('x: {test.nop: [k: 1, names: [z, m: [k: 2], z]]}')).toEqual([
      nop('x', 10000.0001, { name: 'z', k: 1 }),
      nop('x', 10000.0002, { name: 'm', k: 2 }),
    ])
  })

  test('order is first, last, a number, or counted from the end', async () => {
    const sls = 'a: {test.nop: [order: last]}\nb: test.nop\nc: {test.nop: [order: 5]}\nd: {test.nop: [order: first]}'
    expect(await lowstate(`${sls}\ne: {test.nop: [order: -1]}`)).toEqual([
      nop('d', 0),
      nop('c', 5),
      nop('b', 10000),
      nop('e', 1010099),
      nop('a', 1010100),
    ])
  })

  test('without automatic order, states are sorted by name', async () => {
    const chunks = await lowstate('z: test.nop\nb: test.nop', {}, 'state.show_lowstate', { state_auto_order: false })
    expect(chunks).toEqual([nop('b', 1), nop('z', 1)])
  })

  test('a repeated argument or requisite replaces the earlier one, and one item may hold two arguments', async () => {
    expect(await lowstate('p: {test.nop: [k: 1, {k: 2, j: 3}, require: [a], require: [b]]}')).toEqual([
      nop('p', 10000, { k: 2, j: 3, require: ['b'] }),
    ])
  })

  test('one ID can hold two modules, and a mode of 0644 arrives as 644', async () => {
    expect(await lowstate('/x:\n  file.managed: [mode: 0644]\n  test.nop: []')).toEqual([
      nop('/x', 10000, { state: 'file', fun: 'managed', mode: 644 }),
      nop('/x', 10001),
    ])
  })

  test('a module written without a dot is numbered before one written with', async () => {
    const chunks = await lowstate('x:\n  test.nop: []\n  cmd: [wait]')
    expect(chunks.map(({ state }) => state)).toEqual(['cmd', 'test'])
  })

  test('an unknown function, and a requisite that matches nothing, still compile', async () => {
    expect(await lowstate('p: nosuch.thing\nq: {test.nop: [require: [test: gone]]}')).toEqual([
      nop('p', 10000, { state: 'nosuch', fun: 'thing' }),
      nop('q', 10001, { require: [{ test: 'gone' }] }),
    ])
  })

  test('an SLS may render to nothing', async () => {
    expect(await lowstate('{% if false %}p: test.nop{% endif %}')).toEqual([])
  })

  test('states may share their arguments through an alias', async () => {
    expect(await lowstate('p: {test.nop: &args [k: 1]}\nq: {test.nop: *args}')).toEqual([
      nop('p', 10000, { k: 1 }),
      nop('q', 10001, { k: 1 }),
    ])
  })

  test('a byte-order mark and CRLF make no difference', async () => {
    expect(await lowstate('\ufeffé:\r\n  test.nop:\r\n    - k: v')).toEqual([nop('é', 10000, { k: 'v' })])
  })
})

describe('includes', () => {
  test('come first, and may be relative', async () => {
    const states = {
      'x/init.sls': 'include: [.b]\ni: test.nop',
      'x/b.sls': 'include: [..c]\nb: test.nop',
      'c.sls': 'c: test.nop',
    }
    expect(await lowstate('include: [x]', states)).toEqual([
      nop('c', 10000, { __sls__: 'c' }),
      nop('b', 10001, { __sls__: 'x.b' }),
      nop('i', 10002, { __sls__: 'x' }),
    ])
  })

  test('may be globs, may repeat, and may lead back', async () => {
    const states = { 'x/z.sls': 'include: [a]\nz: test.nop', 'x/b.sls': 'b: test.nop' }
    expect(ids(await lowstate("include: ['x.*', x.b]\na: test.nop", states))).toEqual(['b', 'z', 'a'])
  })

  test('a file wins over a folder of the same name', async () => {
    expect(ids(await lowstate('file: test.nop', { 'a/init.sls': 'folder: test.nop' }))).toEqual(['file'])
  })
})

describe('extend, exclude and the inverse requisites', () => {
  test('extend replaces arguments and appends requisites', async () => {
    const b = 'x: {test.nop: [l: [1], require: [test: p]]}\np: test.nop\nq: test.nop'
    const [x] = await lowstate('include: [b]\nextend: {x: {test: [l: [2], require: [test: q]]}}', { 'b.sls': b })
    expect(x).toEqual(nop('x', 10000, { __sls__: 'b', l: [2], require: [{ test: 'p' }, { test: 'q' }] }))
  })

  test('extend finds a state by its name, and can change its function', async () => {
    const sls = 'x: {test.nop: [name: real]}\nextend: {real: {test.fail_with_changes: []}}'
    expect(await lowstate(sls)).toEqual([nop('x', 10000, { name: 'real', fun: 'fail_with_changes' })])
  })

  test('an inverse requisite is added to its target, which may be a bare ID', async () => {
    const sls =
      'include: [b]\np: {test.nop: [watch_in: [test: x], require: [sls: b]]}\nq: {test.nop: [require_in: [x]]}'
    expect(await lowstate(sls, { 'b.sls': 'x: test.nop' })).toEqual([
      nop('x', 10000, { __sls__: 'b', watch: [{ test: 'p' }], require: [{ test: 'q' }] }),
      nop('p', 10001, { watch_in: [{ test: 'x' }], require: [{ sls: 'b' }] }),
      nop('q', 10002, { require_in: ['x'] }),
    ])
  })

  test('an inverse requisite on an SLS reaches each of its states', async () => {
    const chunks = await lowstate('include: [b]\np: {test.nop: [require_in: [sls: b]]}', {
      'b.sls': 'x: test.nop\nz: test.nop',
    })
    expect(chunks.map((chunk) => chunk.require)).toEqual([[{ test: 'p' }], [{ test: 'p' }], undefined])
  })

  test('use copies arguments, but not names, requisites or those already given', async () => {
    const sls = `
p: {test.nop: [name: pn, k: 1, j: 1, require: [r], use_in: [test: r]]}
q: {test.nop: [j: 2, use: [test: p]]}
r: test.nop`
    const [, q, r] = await lowstate(sls)
    expect(q).toEqual(nop('q', 10001, { j: 2, k: 1, use: [{ test: 'p' }] }))
    expect(r).toEqual(nop('r', 10002, { j: 1, k: 1 }))
  })

  const mixed = 'include: [b]\nextend: {x: {test: [k: 2]}}\nexclude: [id: z]\np: {test.nop: [require_in: [x]]}'
  const b = { 'b.sls': 'x: {test.nop: [k: 1]}\nz: test.nop' }

  test('show_lowstate applies all three', async () => {
    expect(await lowstate(mixed, b)).toEqual([
      nop('x', 10000, { __sls__: 'b', k: 2, require: [{ test: 'p' }] }),
      nop('p', 10002, { require_in: ['x'] }),
    ])
  })

  test('show_low_sls applies none, as in Salt', async () => {
    expect(await lowstate(mixed, b, 'state.show_low_sls')).toEqual([
      nop('x', 10000, { __sls__: 'b', k: 1 }),
      nop('z', 10001, { __sls__: 'b' }),
      nop('p', 10002, { require_in: ['x'] }),
    ])
  })

  test('an excluded SLS takes its extensions and inverse requisites with it', async () => {
    const states = { 'b.sls': 'extend: {x: {test: [k: 2]}}\np: {test.nop: [require_in: [x]]}' }
    expect(await lowstate('include: [b]\nexclude: [sls: b]\nx: test.nop', states)).toEqual([nop('x', 10001)])
  })
})

describe('errors give the file and line', () => {
  test.each([
    ['p:\n  test.nop:', 2, 'trailing colon'],
    ['p:\n  test.nop:\n    name: x', 2, 'must hold a list'],
    ['p:\n  test.nop:\n    - require:', 3, "'require' must be a list"],
    ['p:\n  test.nop:\n    - names: x', 3, "'names' must be a list"],
    ['p:\n  test.nop:\n    - require:\n      - test.nop: q', 4, "write 'test' for 'test.nop'"],
    ['p:\n  test.nop:\n    - require:\n      - test: [q]', 4, 'a requisite must be an ID'],
    ['p:\n  test.nop:\n    - require_in:\n      - test: gone', 4, "Cannot extend ID 'gone' in 'base:a'"],
    ['p:\n  test.nop:\n    - force', 2, 'Too many functions'],
    ['p:\n  test:\n    - k: 1', 2, 'No function declared'],
    ['p:\n  test.nop: []\n  test.succeed_with_changes: []', 3, 'multiple state declarations of the same type'],
    ['p: test.nop\ninclude:', 2, "'include' must be a list"],
    ['include:\n  - ...b', 2, 'beyond the top of the tree'],
    ['include:\n  - a\n  - toq', 3, "No matching sls found for 'toq' in env 'base'. Did you mean 'top'?"],
    ['include:\n  - dev: a', 2, 'There is no such environment'],
    ['p: test.nop\n80: test.nop', 2, 'an ID must be a string (got int)'],
    ['p: test.nop\nq: nothing', 2, "ID 'q' must hold a dict"],
    ['p: test.nop\nextend:\n  q:\n    test: [k: 1]', 3, "Cannot extend ID 'q'"],
    ['- p', 1, 'must render to a dict'],
  ])('%j', async (sls, line, reason) => {
    const [message, ...others] = await errors(sls)
    expect(message).toContain(`a.sls:${line}: `)
    expect(message).toContain(reason)
    expect(message).toContain(`${line} | ${sls.split('\n')[line - 1]}`)
    expect(others).toEqual([])
  })

  test('a conflicting ID names both files', async () => {
    expect(await errors('include: [b]\np: test.nop', { 'b.sls': 'p: test.nop' })).toEqual([
      expect.stringContaining(
        "b.sls:1: Detected conflicting IDs: 'p' is in SLS 'base:a' (a.sls:2) and in SLS 'base:b'",
      ),
    ])
  })

  test('every broken file is reported at once', async () => {
    const found = await errors('include: [b, c, d]', {
      'b.sls': '{{ nope }}',
      'c.sls': 'p: [',
      'd.sls': new Uint8Array([255]),
    })
    expect(found.map((message) => message.slice(0, 5))).toEqual(['b.sls', 'c.sls', 'd.sls'])
  })

  test('the line is that of the template, and no pillar value is shown', async () => {
    const sls = '{% for n in range(3) %}\np{{ n }}:\n  test.nop:\n    - password:{{ pillar.secret }}\n{% endfor %}'
    const found = await errors(sls, {}, { pillar: { 'p.sls': 'secret: hunter2' } })
    expect(found).toEqual([expect.stringContaining('a.sls:4: ')])
    expect(found[0]).not.toContain('hunter2')
  })
})

test('a render error gives the includes and the top file that led to it', async () => {
  const minion = minionWith('\ninclude: [b]', { states: { 'b.sls': 'include: [c]', 'c.sls': '{{ nope }}' } })
  const [message] = (await minion.call('state.highstate')).errors
  expect(message).toMatch(/^c.sls:1: .*\n {2}from b.sls:1\n {2}from a.sls:2\n {2}from top.sls:1$/s)
})

test('a file that is not UTF-8 is refused at the line that shows it', async () => {
  const { errors } = await minionWith(Buffer.from('a: test.nop\n# caf\xe9\n', 'latin1')).apply()
  expect(errors).toEqual(['a.sls:2: this line is not UTF-8 text'])
})

test.each([
  ['a:\n  test.nop:\n    - name:\xa0x', 3],
  ['a:\xa0test.nop\nb: test.nop', 1],
  ['a: test.nop\nb:\xa0test.nop\nc: test.nop', 2],
])('a no-break space is named: %j', async (sls, line) => {
  expect((await minionWith(sls).apply()).errors).toEqual([expect.stringMatching(`^a.sls:${line}: .*no-break space`)])
})
