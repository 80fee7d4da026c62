// A message with a port has it write what that port sends, and is answered with the SHA-256 once that is on the disk.
import { createHash } from 'node:crypto'
import { closeSync, fsyncSync, openSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'

process.once('disconnect', () => process.exit())
process.on('message', async ({ port, path }: { port?: number; path: string }) => {
  if (port === undefined) {
    process.send?.('ready')
    return
  }
  const [file, hash] = [openSync(path, 'w'), createHash('sha256')]
  for await (const chunk of connect(port, '127.0.0.1') as AsyncIterable<Buffer>) {
    hash.update(chunk)
    writeFileSync(file, chunk)
  }
  fsyncSync(file)
  closeSync(file)
  process.send?.(hash.digest('hex'))
})
