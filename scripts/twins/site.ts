import { createHash } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { runChecked } from '../../modules/process/run-tool.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Case } from './cases.ts'

/** What a throwaway system is made from. */
export interface Site {
  readonly image: string
  /** A folder of further Debian packages. */
  readonly packages: string | undefined
}

const HERE = dirname(fileURLToPath(import.meta.url))

export async function buildImage(): Promise<string> {
  if (process.getuid?.() !== 0) throw new BrineError('invalid', 'booting a throwaway system needs root')
  const image = (await runChecked([join(HERE, '../../test/host/system/build-image.sh')])).trim()
  mkdirSync(storeOf(image), { recursive: true })
  return image
}

/** The folder that keeps packages and outcomes for an image. */
export function storeOf(image: string): string {
  return `${image}.twins`
}

/** Downloads the case's packages, unless that has been done before. */
export async function siteFor({ packages }: Case, image: string): Promise<Site> {
  if (packages.length === 0) return { image, packages: undefined }
  const folder = join(storeOf(image), `packages-${digest(packages)}`)
  await runChecked([join(HERE, 'fetch-packages.sh'), image, folder, ...packages])
  return { image, packages: folder }
}

export function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12)
}
