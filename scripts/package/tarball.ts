import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { type Product, writeScript } from './product.ts'
import { run } from './run.ts'
import type { PackageSetup } from './system-files.ts'

/** The release and its `install` script, in one top folder. Gives the file's path. */
export async function buildTarball(
  product: Product,
  { release }: PackageSetup,
  scratch: string,
  out: string,
): Promise<string> {
  const top = `${product.name}-${product.version}-linux-${process.arch}`
  const file = join(out, `${top}.tar.gz`)
  mkdirSync(scratch)
  await run(['cp', '-R', '--link', release, join(scratch, top)])
  writeScript(product, 'scripts/install', join(scratch, top, 'install'))
  const owners = ['--owner=0', '--group=0', '--numeric-owner']
  await run(['tar', '--create', '--use-compress-program=gzip -1', '--sort=name', ...owners, '-f', file, top], {
    cwd: scratch,
  })
  return file
}
