import { describe, expect, test } from 'vitest'
import { localMinion } from '../../../../support/local.ts'
import { PILLAR } from './support.ts'

const GRAINS = { os: 'Debian', os_family: 'Debian', osmajorrelease: 12 }

const minionWith = (states = {}) =>
  localMinion({ states, pillar: { 'data.sls': PILLAR }, grains: GRAINS, config: { shared: { o: 1 } } })

async function text(string) {
  const { plain, retcode } = await minionWith().run('slsutil.renderer', [], { string, default_renderer: 'jinja' })
  if (retcode !== 0) throw new Error(plain)
  return plain
}

/** The argument `v` of the one state that a.sls and what it includes declare. */
async function argument(states) {
  const { plain } = await minionWith(states).run('state.show_low_sls', ['a'])
  return plain[0].v
}

const declare = (expression) => `x:\n  test.nop:\n    - v: {{ ${expression} | json }}\n`

describe('calls from a template', () => {
  test('loaded YAML and pillar dicts print as plain dicts', async () => {
    expect(
      await text(
        "{% load_yaml as d %}\nb: {z: 1, a: [x]}\n{% endload %}{{ d }} {{ pillar['app'] }} {{ salt['pillar.get']('app') }}",
      ),
    ).toBe(
      "{'b': {'z': 1, 'a': ['x']}} {'port': 80, 'empty': None, 'l': [{'k': 'v'}], 'sub': {'z': 1, 'a': 2}} {'port': 80, 'empty': None, 'l': [{'k': 'v'}], 'sub': {'z': 1, 'a': 2}}",
    )
  })

  test('pillar.get', async () => {
    expect(
      await text(
        "{{ salt['pillar.get']('no') | json }} {{ salt['pillar.get']('app:empty', 'd') }} {{ salt['pillar.get']('app:l:k') }} {{ salt['pillar.get']('app:l:0') }} {{ pillar.get('app:port', 'd') }} {{ salt.pillar.get('app:port') }}",
      ),
    ).toBe("\"\" None v {'k': 'v'} d 80")
  })

  test('pillar.get merge=True', async () => {
    expect(
      await text("{% set d = {'sub': {'q': 0}, 'l': [1]} %}{{ salt['pillar.get']('app', d, merge=True) }} {{ d }}"),
    ).toBe(
      "{'sub': {'q': 0, 'z': 1, 'a': 2}, 'l': [{'k': 'v'}], 'port': 80, 'empty': None} {'sub': {'q': 0}, 'l': [1]}",
    )
  })

  test('config.get: minion config, then grains, then pillar; merged across them only with merge=', async () => {
    expect(
      await text(
        "{{ salt['config.get']('os') }} {{ salt['config.get']('shared') }} {{ salt['config.get']('shared', merge='recurse') }} {{ salt['config.get']('shared:p') }} {{ salt['config.get']('no') | json }}",
      ),
    ).toBe("Debian {'o': 1} {'p': 1, 'o': 1} 1 \"\"")
  })

  test('config.get sees built-in option defaults', async () => {
    expect(
      await text(
        "{{ salt['config.get']('renderer') }} {{ salt['config.get']('hash_type') }} {{ salt['config.get']('timeout', 'd') }} {{ salt['config.get']('mysql.host', 'd') }} {{ salt['config.option']('mysql.host') }}",
      ),
    ).toBe('jinja|yaml sha256 d d ')
  })

  test('filter_by: globs, base, merge, miss', async () => {
    expect(
      await text(
        "{{ salt['grains.filter_by']({'d': {'a': 1, 'n': {'x': 1} }, 'Deb*': {'n': {'y': 2} } }, base='d', merge={'a': 3}) }} {{ salt['grains.filter_by']({'Nope': 1}) }} {{ salt['grains.filter_by']({12: 'int key'}, grain='osmajorrelease') }}",
      ),
    ).toBe("{'a': 3, 'n': {'x': 1, 'y': 2}} None int key")
  })

  test('filter_by: default names a key', async () => {
    expect(
      await text(
        "{{ salt['grains.filter_by']({'mine': {'a': 1} }, default='mine', merge=none) }} {{ salt['grains.filter_by']({'Nope': 1}, merge={'m': 1}) }}",
      ),
    ).toBe("{'a': 1} {'m': 1}")
  })

  test('filter_by with merge mutates the lookup table', async () => {
    expect(
      await text("{% set t = {'Debian': {'a': 1} } %}{% do salt['grains.filter_by'](t, merge={'b': 2}) %}{{ t }}"),
    ).toBe("{'Debian': {'a': 1, 'b': 2}}")
  })

  test('defaults.merge works in place', async () => {
    expect(
      await text(
        "{% set a = {'n': {'x': 1}, 'l': [1]} %}{% do salt['defaults.merge'](a, {'n': {'y': 2}, 'l': [2]}) %}{{ a }}",
      ),
    ).toBe("{'n': {'x': 1, 'y': 2}, 'l': [2]}")
  })

  test('slsutil.merge copies; slsutil.update does not', async () => {
    expect(
      await text(
        "{% set a = {'l': [1, 2]} %}{{ salt['slsutil.merge'](a, {'l': [2, 3]}, merge_lists=True) }} {{ a }} {% do salt['slsutil.update'](a, {'b': 1}) %}{{ a }}",
      ),
    ).toBe("{'l': [1, 2, 3]} {'l': [1, 2]} {'l': [1, 2], 'b': 1}")
  })

  test('cmd.run has no shell unless asked, and strips its output', async () => {
    expect(
      await text(
        "{{ salt['cmd.run']('echo a | tr a b; echo') | json }} {{ salt.cmd.run('echo a | tr a b', python_shell=True) | json }}",
      ),
    ).toBe('"a | tr a b; echo" "b"')
  })

  test('function existence checks', async () => {
    expect(await text("{{ 'test.ping' in salt }} {{ 'no.such' in salt }} {{ salt['no.such'] is defined }}")).toBe(
      'True False False',
    )
  })

  test('calling a missing function', async () => {
    await expect(text("{{ salt['no.such']() }}")).rejects.toThrow("'no.such' is not available")
  })

  test('log.* returns True', async () => {
    expect(await text("{{ salt['log.debug']('x') }}")).toBe('True')
  })
})

test('grains keep their Python types', async () => {
  expect(await text('{{ [grains.osmajorrelease, grains.saltversioninfo[0], grains.osrelease is string] }}')).toBe(
    '[12, 3006, True]',
  )
})

test('opts tell a formula how it is being run', async () => {
  expect(
    await text("{{ opts['file_client'] }} {{ opts.get('__master_opts__') }} {{ salt['config.get']('__role') }}"),
  ).toBe('local None minion')
})

test('a mistyped function draws a suggestion', async () => {
  await expect(text('{{ salt.test.pimg() }}')).rejects.toThrow("Did you mean 'test.ping'?")
})

test('a function can be reached in four ways', async () => {
  expect(
    await text(
      "{{ salt['test.ping']() }} {{ salt.test.ping() }} {{ salt['test']['ping']() }} {{ salt.get('test.ping')() }}",
    ),
  ).toBe('True True True True')
})

test('ifelse picks the value of the first target that matches', async () => {
  expect(
    await text("{{ ifelse('db*', 1, 'G@os:Debian', 2, 3) }} {{ ifelse(false, 1, 2) }} {{ ifelse(true, 1, 2) }}"),
  ).toBe('2 2 1')
})

test('which and file_hashsum are functions by another name', async () => {
  const path = `${minionWith({ file: 'a' }).states}/file`
  expect(
    await text(`{{ 'sh' | which is string }} {{ 'no-such-program' | which }} {{ '${path}' | file_hashsum('md5') }}`),
  ).toBe('True None 0cc175b9c0f1b6a831c399e269772661')
})

describe('in an SLS file', () => {
  test('cmd.run has no shell either', async () => {
    expect(await argument({ 'a.sls': declare("salt['cmd.run']('echo a | tr a b')") })).toBe('a | tr a b')
  })

  test('pillar.get returns a live object, and the pillar variable is a separate copy', async () => {
    const both = declare("[pillar.app.sub, salt['pillar.get']('app:sub')]")
    expect(await argument({ 'a.sls': `{% do salt['pillar.get']('app:sub').update({'m': 1}) %}\n${both}` })).toEqual([
      { a: 2, z: 1 },
      { a: 2, m: 1, z: 1 },
    ])
  })

  test('a change to the pillar variable does not reach pillar.get', async () => {
    const sls = `{% do pillar.app.update(port=1) %}\n${declare("salt['pillar.get']('app:port')")}`
    expect(await argument({ 'a.sls': sls })).toBe(80)
  })

  test('pillar that one file changes is read by the next', async () => {
    const states = {
      'a.sls': '{% do pillar.app.update(seen=1) %}\ninclude: [b]',
      'b.sls': declare("pillar.app.get('seen')"),
    }
    expect(await argument(states)).toBe(1)
  })

  test('optional layers of defaults merge in order', async () => {
    const layers = `{% set m = {'v': {} } %}
{% for f in ['base', salt['grains' ~ '.get']('os'), grains.id] %}
{% load_yaml as d %}{% include f ~ '.yaml' ignore missing %}{% endload %}
{% if d %}{% do m.update(v=salt['slsutil.merge'](m.v, d, strategy='smart')) %}{% endif %}
{% endfor %}\n`
    const states = { 'a.sls': layers + declare('m.v'), 'base.yaml': 'p: {n: x, l: [1]}', 'Debian.yaml': 'p: {l: [2]}' }
    expect(await argument(states)).toEqual({ p: { l: [2], n: 'x' } })
  })
})

test('a module is defined only if it exists, and a call into a missing one says why', async () => {
  expect(await text("{{ [salt.test is defined, salt.nosuch is defined, salt['nosuch'] is defined] }}")).toBe(
    '[True, False, False]',
  )
  expect(await text("{{ ['test.ping' in salt.keys(), 'no.such' in salt.keys()] }}")).toBe('[True, False]')
  await expect(text('{{ salt.tesst.ping() }}')).rejects.toThrow("'tesst.ping' is not available. Did you mean 'test'?")
})

test('text given to slsutil.renderer gains no final newline', async () => {
  expect([await text('{{ 1 }}'), await text('{{ 1 }}\n')]).toEqual(['1', '1\n'])
})
