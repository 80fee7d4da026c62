import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'

const call = async (fun: string, ...args) => (await localMinion().run(`sysfs.${fun}`, args)).plain

test('an attribute is read as a number where it is one, and a missing one is false', async () => {
  expect(await call('attr', 'class/net/lo/type')).toBe(772)
  expect(await call('attr', '/sys/class/net/lo/address')).toBe('00:00:00:00:00:00')
  expect(await call('attr', 'class/net/lo/none')).toBe(false)
  expect(await call('write', 'class/net/lo/none', '1')).toBe(false)
})

test('a link gives where it leads, and a folder its attributes', async () => {
  expect(await call('attr', 'class/net/lo')).toBe('/sys/devices/virtual/net/lo')
  expect(await call('target', 'class/net/lo/subsystem', false)).toBe('net')
  expect(await call('read', 'class/net/lo')).toMatchObject({ type: 772, statistics: { rx_errors: 0 } })
  expect(await call('read', ['type', 'none'], 'class/net/lo')).toEqual({ type: 772 })
})
