import { expect, test } from 'vitest'
import { virtualNames } from '../../../../modules/extensions/sync/synced-modules.ts'

test.each([
  ['def get():\n    return "pillar"\n', []],
  ['__virtualname__ = "pkg"\ndef __virtual__():\n    return __virtualname__\n', ['pkg']],
  ["\uFEFF__virtualname__: str = 'pkg'\r\n", ['pkg']],
  ['def __virtual__():\r\n    if x:\r\n\r\n        return "a"\r\n    return (False, "no such thing")\r\n', ['a']],
  ['def __virtual__():\n    if __grains__["os"]:\n        return True\ndef f():\n    return "b"', []],
  ['def __virtual__(): return "a" if x else "b"', ['a', 'b']],
  ['def __virtual__():\n    return (\n        "a"\n    )\n', ['a']],
  ['NAME = "a"\nOTHER = "b"\ndef __virtual__():\n# why\n    return NAME', ['a']],
  ['__virtual_aliases__ = (\n    "a",\n    "b",\n)', ['a', 'b']],
])('%j may be %j', (source, names) => {
  expect(virtualNames(source)).toEqual(names)
})
