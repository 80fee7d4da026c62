import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

const SOUND = {
  'a.sls': 'x: counted.seen\nz: counted.seen',
  '_grains/declines.py': "def __virtual__(): return False, 'not here'\ndef dc(): raise OSError()",
  '_grains/helped.py': `
def rack(): return {'rack': upper(lookup())}
def lookup(): return 'r7'
def upper(text): return text.upper()
def nothing(): pass`,
  '_modules/declines.py': 'def __virtual__(): return False',
  '_modules/m.py': `
def swallows(**kwargs): return 'ran'
def reads(**kwargs): return [key for key in 'ab' if key in kwargs]
def _is_dry(options): return options.get('test')
def careful(**kwargs): return 'would run' if _is_dry(kwargs) else 'ran'`,
  '_states/counted.py': `
seen_by_init = []
def mod_init(low):
    seen_by_init.append(low['name'])
    return True
def seen(name): return {'name': name, 'result': True, 'changes': {}, 'comment': ' '.join(seen_by_init)}`,
}

const BROKEN = {
  '_grains/imports.py': 'import no_such_package',
  '_grains/raises.py': "def dc(): raise OSError('no rack')",
  '_grains/text.py': "def dc(): return 'ams'",
  '_grains/exits.py': 'import sys\ndef dc(): sys.exit(1)',
  '_grains/virtual.py': 'def __virtual__(): return 1 / 0',
  '_modules/syntax.py': 'def f(:',
  '_states/imports.py': 'import no_such_package',
}

test('Python that declines or has helpers is sound, and each file that fails is named', async () => {
  const { master, fleet } = await startFleet({ states: SOUND, minions: { web1: {} } })
  const run = (...call: string[]) => master.brine('web1', ...call, '--out=json')
  expect((await run('saltutil.sync_all')).status).toBe(0)
  expect(json(await run('grains.get', 'rack')).web1).toBe('R7')
  expect(Object.values(json(await run('state.apply', 'a')).web1)).toMatchObject([{ comment: 'x' }, { comment: 'x' }])
  expect(json(await run('m.swallows', 'test=True')).web1).toContain("m.swallows has no argument 'test'")
  expect(json(await run('m.reads', 'a=1')).web1).toEqual(['a'])
  expect(json(await run('m.reads', 'a=1', 'test=True')).web1).toContain('m.reads has no dry run')
  expect(json(await run('m.careful', 'test=True')).web1).toBe('would run')

  writeFiles(fleet.states, BROKEN)
  const { status, stdout } = await run('saltutil.sync_all')
  expect([status, Object.keys(BROKEN).filter((file) => !stdout.includes(file))]).toEqual([1, []])
  expect(await run('state.apply', 'a')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('_grains/raises.py:1'),
  })
})
