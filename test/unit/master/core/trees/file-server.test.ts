import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import type { MasterOptions } from '../../../../../master/core/config.ts'
import { FileServer } from '../../../../../master/core/trees/file-server.ts'
import { FolderBackend } from '../../../../../master/core/trees/folder-backend.ts'
import { MASTER_OPTIONS } from '../../../../../shared/config/master-options.ts'
import { readOptions } from '../../../../../shared/config/read-options.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { unpack } from '../../../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../../../shared/protocol/messages.ts'
import { silentLogger } from '../../../../../shared/system/log/logger.ts'
import { scratch } from '../../../../support/scratch.ts'

function serve(contents: string) {
  const root = scratch({ motd: contents })
  const options: MasterOptions = readOptions(MASTER_OPTIONS, Dict.of({ file_roots: Dict.of({ base: [root] }) }))
  const store = { job: async () => undefined, record: async () => undefined, putRecord: async () => true }
  const server = new FileServer(new FolderBackend(options, options, store, silentLogger), store)
  onTestFinished(() => server.close())
  return {
    path: join(root, 'motd'),
    async scan() {
      const { manifest = new Uint8Array() } = await server.manifest({ saltenv: 'base' })
      return (unpack(manifest) as Manifest).files[0]?.[1] ?? ''
    },
    async piece(hash: string, offset = 0, length = 5) {
      const [piece] = (await server.files({ saltenv: 'base', wanted: [{ hash, offset, length }] })).pieces
      return piece && Buffer.from(piece).toString()
    },
  }
}

test('contents are served from memory only while the latest scan lists them', async () => {
  const { path, scan, piece } = serve('first')
  const first = await scan()
  expect(await piece(first)).toBe('first')
  rmSync(path)
  expect(await piece(first, 1, 3)).toBe('irs')

  writeFileSync(path, 'again')
  expect(await piece(await scan())).toBe('again')
  expect(await piece(first)).toBeNull()
})

test('what was read from a file that changed after its scan is not kept under the old hash', async () => {
  const { path, scan, piece } = serve('first')
  const hash = await scan()
  writeFileSync(path, 'other')
  await piece(hash)
  writeFileSync(path, 'first')
  expect(await piece(hash)).toBe('first')
})
