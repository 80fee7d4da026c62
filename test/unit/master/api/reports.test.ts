import { expect, test } from 'vitest'
import { contentsOf } from '../../../../master/api/views/reports.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

test('a timeline goes on across midnight, and survives what a minion makes up', () => {
  const { states } = contentsOf(
    loadYaml(`
a_|-a_|-a_|-a: {result: true, __run_num__: 0, start_time: '23:59:59.500000', duration: 700.5}
b_|-b_|-b_|-b: {result: true, __run_num__: 1, start_time: '00:00:00.250000', __requisites__: {watch: [0, 9, [0]]}}
c_|-c_|-c_|-c: {result: false, __run_num__: 2, start_time: soon, duration: .inf, __sls__: [x], __requisites__: 5}
`),
  )
  expect(states).toMatchObject([
    { startMs: 0, durationMs: 700.5 },
    { startMs: 750, requisites: [{ kind: 'watch', key: 'a_|-a_|-a_|-a' }] },
    { startMs: 750, durationMs: 0, sls: null, requisites: [] },
  ])
})

test('any other result becomes JSON that a browser can parse', () => {
  const { value } = contentsOf(loadYaml('{__proto__: [.nan, !!binary aGk=], 1: 1.0}'))
  expect(JSON.stringify(value)).toBe('{"1":1,"__proto__":["NaN","hi"]}')
})
