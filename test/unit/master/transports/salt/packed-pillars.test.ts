import { expect, test } from 'vitest'
import { PackedPillars } from '../../../../../master/transports/salt/packed-pillars.ts'
import { unpack } from '../../../../../master/transports/salt/wire/msgpack.ts'
import { encodeValue } from '../../../../../shared/data/values/codec.ts'
import { fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'

test("a part that minions share brings none of one minion's values or secrets to another", () => {
  const pillars = new PackedPillars(['*password*'])
  const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`key${index}`, index]))
  const shared = { ...many, db: { password: 'shared-secret' } }
  const served = (...parts) => {
    const { packed, secrets } = pillars.of(parts.map((part) => encodeValue(fromPlain(part))))
    return [toPlain(unpack(packed)), secrets]
  }
  const own = { db: { password: 'only-for-web' } }
  expect(served(shared, own)).toEqual([{ ...many, ...own }, ['only-for-web']])
  expect(served(shared, {})).toEqual([shared, ['shared-secret']])
  expect(served()).toEqual([{}, []])
})
