import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { runChecked } from '../../modules/process/run-tool.ts'
import { IMAGE_BUILD_LIMIT_MS } from '../host/system/system.ts'
import { scratch } from '../support/scratch.ts'
import { fromConda } from './conda.ts'

test("a minion's runtime and native code need no more than the glibc of RHEL 8", {
  timeout: IMAGE_BUILD_LIMIT_MS,
}, async () => {
  const prefix = dirname(await fromConda('glibc', 'x86_64-conda-linux-gnu.cfg', ['sysroot_linux-64=2.28', 'libstdcxx']))
  const glibc = join(prefix, 'x86_64-conda-linux-gnu/sysroot/lib64')
  const node = (...args: string[]) =>
    runChecked([`${glibc}/ld-linux-x86-64.so.2`, '--library-path', `${glibc}:${prefix}/lib`, process.execPath, ...args])

  const script = "new (require('zeromq').Dealer)().close(); process.report.getReport().header.glibcVersionRuntime"
  expect(await node('-p', script)).toBe('2.28\n')
  const root = scratch()
  const configuration = scratch({ minion: `id: web1\nroot_dir: ${root}\nfile_client: local\n` })
  const call = ['-c', configuration, 'state.single', 'file.managed', `${root}/made`, 'contents=x']
  expect(await node('dist/brine-call.js', ...call)).toContain('Succeeded: 1')
})
