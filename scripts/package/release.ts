import { cpSync } from 'node:fs'
import { join, relative } from 'node:path'
import { copyLibraries } from './libraries.ts'
import { MINION_PROGRAM, PROJECT, type Product, writeScript } from './product.ts'
import { run } from './run.ts'
import { licenceOf } from './runtime.ts'

/** What both products need of dist/, and the folders that they divide. */
const COMMON = /^(|package\.json|(python|libraries)(\/.*)?|code|notices|notices\/libraries\.txt)$/

/** Lays out a folder that runs wherever it is put, on the Node that runs this, and gives the paths of its native code. */
export async function assembleRelease(product: Product, folder: string): Promise<string[]> {
  const copy = (from: string, to: string): void => cpSync(join(PROJECT, from), join(folder, to), { recursive: true })
  copyPrograms(product, join(folder, 'dist'))
  const addons = copyLibraries(product.libraries, join(folder, 'node_modules'))
  // Under the product's name, so that nobody's `killall node` ends it.
  const runtime = join(folder, 'libexec', product.name)
  cpSync(process.execPath, runtime)
  cpSync(licenceOf(process.execPath), join(folder, 'dist/notices/node.txt'))

  for (const command of product.commands) writeScript(product, 'scripts/command', join(folder, 'bin', command))
  writeScript(product, 'scripts/releases', join(folder, 'libexec/releases'))
  for (const unit of product.units) copy(`packaging/systemd/${unit}`, `share/${unit}`)
  copy(`packaging/config/${product.role}`, `share/${product.role}`)
  copy('packaging/completions', 'share/completions')
  for (const path of ['docs', 'README.md', 'LICENSE']) copy(path, path)
  await run(['chmod', '-R', 'u=rwX,go=rX', folder])
  return [runtime, ...addons]
}

function copyPrograms({ role }: Product, target: string): void {
  const dist = join(PROJECT, 'dist')
  cpSync(dist, target, {
    recursive: true,
    filter(source) {
      const path = relative(dist, source)
      return COMMON.test(path) || MINION_PROGRAM.test(path.replace(/^(code|notices)\//, '')) === (role === 'minion')
    },
  })
}
