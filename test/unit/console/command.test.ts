import { expect, test } from 'vitest'
import { commandLine, dryWordIn } from '../../../console/api/command.ts'
import { readPiece } from '../../../console/api/escapes.ts'

test('a dry run is known by its last test word, however that is spelled', () => {
  for (const word of ['test=True', 'test=1', 'test=yes']) expect(dryWordIn(['test=False', word])).toBe(word)
  for (const word of ['test=False', 'test=0', 'test=None', 'test=']) expect(dryWordIn(['test=1', word])).toBe(undefined)
  expect(dryWordIn(['latest=True'])).toBe(undefined)
})

test("a terminal's escapes are left out, wherever the stream is cut", () => {
  const whole = 'a\x1b[1;31mred\x1b[0m\x1b(B \x1b]8;;http://x\x1b\\link\x1b]0;title\x07 [31m'
  for (let cut = 0; cut <= whole.length; cut++) {
    const first = readPiece(whole.slice(0, cut))
    expect(first.text + readPiece(first.held + whole.slice(cut)).text).toBe('ared link [31m')
  }
})

test('the command that does the same has the flags for its target and batch', () => {
  const order = { tgt: 'os:Deb.*', tgt_type: 'grain_pcre', fun: 'cmd.run', arg: ['ls /'], batch: '10%' }
  expect(commandLine(order)).toBe("brine -b 10% --grain-pcre 'os:Deb.*' cmd.run 'ls /'")
})
