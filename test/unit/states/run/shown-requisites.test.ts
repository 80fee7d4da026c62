import { expect, test } from 'vitest'
import { apply } from '../tree.ts'

test('a result names the states that it came after, by their run numbers', async () => {
  const { order, by } = await apply(`
service: {test.succeed_without_changes: [{require: [package]}, {watch: [{test: 'conf*'}]}]}
package: test.nop
conf1: test.succeed_with_changes
conf2: {test.nop: [{onchanges_in: [test: reload]}]}
reload: test.nop
drain: {test.nop: [{prereq: [deploy]}]}
deploy: test.succeed_with_changes
late: {test.succeed_without_changes: [{listen: [test: conf1, test: conf2]}]}
`)
  const named = (id) =>
    Object.entries(by[id].__requisites__ ?? {}).map(([kind, numbers]) => `${kind}: ${numbers.map((n) => order[n])}`)
  expect(named('service')).toEqual(['require: package', 'watch: conf1,conf2'])
  expect(named('reload')).toEqual(['onchanges: conf2'])
  expect(named('deploy')).toEqual(['prerequired: drain'])
  expect(named('listener_late')).toEqual(['listen: conf1'])
  for (const id of ['package', 'drain', 'late']) expect(by[id]).not.toHaveProperty('__requisites__')
})

test('of many requisites it keeps twenty, and among them those that failed or changed', async () => {
  const { by } = await apply(`
{% for n in range(50) %}
s{{ n }}: test.{{ {40: 'succeed_with_changes', 45: 'fail_without_changes'}.get(n, 'nop') }}
{% endfor %}
last: {test.nop: [{require: [{test: 's*'}]}]}
`)
  expect(by.last.__requisites__).toEqual({ require: [...Array(18).keys(), 40, 45] })
})
