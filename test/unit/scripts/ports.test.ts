import { expect, test } from 'vitest'
import { freePortPair } from '../../../scripts/fleet/ports.ts'

// By chance alone, 400 picks would hold about seven repeats.
test('no port is given twice, though nothing listens on any', async () => {
  const ports = new Set()
  for (let count = 0; count < 400; count++) ports.add(await freePortPair())
  expect(ports.size).toBe(400)
})
