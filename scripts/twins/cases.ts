import { existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parse } from 'yaml'
import { z } from 'zod'
import { BrineError } from '../../shared/base/errors/brine-error.ts'

export const FORMULA_CASES = fileURLToPath(new URL('formulas.yaml', import.meta.url))

const texts = z.array(z.string())

/** The top of formulas.yaml explains each field. */
const CASE = z.strictObject({
  trees: texts.min(1),
  sls: texts.min(1),
  pillar: texts.default([]),
  override: z.string().default(''),
  packages: z.array(z.string().regex(/^[a-z0-9][a-z0-9+.-]+$/)).default([]),
  setup: z.string().default(''),
  services: texts.default([]),
  check: z.string().default(''),
  varies: texts.default([]),
  excused: texts.default([]),
})

export type Case = z.output<typeof CASE> & { readonly name: string }

/** The cases of these names, or all if none is named, with paths made absolute from the folder `trees`. */
export function readCases(file: string, trees: string, names: readonly string[]): Case[] {
  const parsed = z.record(z.string().regex(/^[\w-]+$/), CASE).safeParse(parse(readFileSync(file, 'utf8')))
  if (!parsed.success) throw new BrineError('invalid', `${file}:\n${z.prettifyError(parsed.error)}`)
  const cases = new Map(Object.entries(parsed.data))
  const locate = (path: string): string => existing(resolve(trees, path))
  return (names.length > 0 ? names : [...cases.keys()]).map((name) => {
    const found = cases.get(name)
    if (found === undefined) throw new BrineError('not_found', `${file} has no case named ${name}`)
    return { ...found, name, trees: found.trees.map(locate), pillar: found.pillar.map(locate) }
  })
}

export function existing(path: string): string {
  if (!existsSync(path)) throw new BrineError('not_found', `${path} does not exist`)
  return path
}
