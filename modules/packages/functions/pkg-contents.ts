import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { defaulted, optional, rest } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { commaSeparated } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { packages } from '../backend.ts'

const NAMES = { names: rest('Package names or globs. All that are installed unless given.') }

/** Salt's key for each field of `dpkg-query`. */
const DPKG_FIELDS = {
  name: 'Package',
  revision: 'binary:Revision',
  architecture: 'Architecture',
  packager: 'Maintainer',
  summary: 'binary:Summary',
  source: 'source:Package',
  version: 'Version',
  group: 'Section',
  vendor: 'Origin',
  url: 'Homepage',
  install_date: 'db-fsys:Last-Modified',
  description: 'Description',
}

const RPM_FIELDS = {
  name: 'NAME',
  version: 'VERSION',
  release: 'RELEASE',
  epoch: 'EPOCH',
  arch: 'ARCH',
  vendor: 'VENDOR',
  build_date: 'BUILDTIME',
  build_date_time_t: 'BUILDTIME',
  install_date: 'INSTALLTIME',
  install_date_time_t: 'INSTALLTIME',
  build_host: 'BUILDHOST',
  group: 'GROUP',
  source: 'SOURCERPM',
  size: 'LONGSIZE',
  license: 'LICENSE',
  packager: 'PACKAGER',
  url: 'URL',
  summary: 'SUMMARY',
  description: 'DESCRIPTION',
}

const [FIELD_END, RECORD_END] = ['\x1f', '\x1e']

/** The installed packages that the names stand for, and a complaint for each name that stands for none. */
async function select(names: readonly Value[], context: Context) {
  const { read } = context.use(packages)
  const all = [...(await read.inventory()).installed.keys()]
  const matches = names.map(str).map((name) => ({ name, found: all.filter(compileGlob(read.normalizeName(name))) }))
  return {
    isApt: read.family === 'apt',
    selected: names.length === 0 ? all : [...new Set(matches.flatMap(({ found }) => found))],
    errors: matches.filter(({ found }) => found.length === 0).map(({ name }) => `package ${name} is not installed`),
  }
}

async function describe(names: readonly string[], isApt: boolean): Promise<Map<string, string | number>[]> {
  if (names.length === 0) return []
  const fields = Object.entries(isApt ? DPKG_FIELDS : RPM_FIELDS)
  const format = fields.map(([, field]) => `${isApt ? '$' : '%'}{${field}}`).join(FIELD_END) + RECORD_END
  const output = await (isApt
    ? runChecked(['dpkg-query', '--show', `--showformat=${format}`, '--', ...names])
    : runChecked(['rpm', '--query', `--queryformat=${format}`, '--', ...names]))
  const records = output.split(RECORD_END).slice(0, -1)
  return records.map((record) => {
    const values = record.split(FIELD_END)
    const known = fields
      .map(([key], index) => [key, values[index] ?? ''] as const)
      .filter(([, value]) => value !== '' && value !== '(none)')
    return new Map(known.map(([key, value]) => [key, readField(key, value)]))
  })
}

function readField(key: string, value: string): string | number {
  if (key.endsWith('_time_t')) return Number(value)
  return key.endsWith('_date') ? new Date(Number(value) * 1000).toISOString().replace('.000', '') : value
}

function debianLicences(name: string, context: Context): string {
  const copyright = context.use(hostFiles).read.bytes(`/usr/share/doc/${name}/copyright`)?.toString() ?? ''
  const named = Array.from(copyright.matchAll(/^License:(.*)$/gm), ([, licence = '']) => licence.trim())
  return [...new Set(named)].sort().join(', ')
}

export const infoInstalled = defineFunction({
  name: 'pkg.info_installed',
  summary: 'Give what the package database knows of installed packages: version, dates, licence, description and more.',
  effect: 'reads',
  params: {
    ...NAMES,
    failhard: defaulted(flag, true, 'Fail if one of them is not installed.'),
    attr: optional(commaSeparated, 'Only these fields.'),
    all_versions: defaulted(flag, false, 'Give a list for each package, with an entry for each installed version.'),
  },
  examples: ['pkg.info_installed bash attr=version,install_date'],
  async run({ names, failhard, attr, all_versions }, context) {
    const { isApt, selected, errors } = await select(names, context)
    if (failhard && errors.length > 0) throw new BrineError('not_found', errors.join('; '))
    const byName = new Map<string, Map<string, string | number>[]>()
    for (const info of await describe(selected, isApt)) {
      const name = String(info.get('name'))
      const licences = isApt ? debianLicences(name, context) : ''
      if (licences) info.set('license', licences)
      byName.set(name, [...(byName.get(name) ?? []), info])
    }
    const { compareVersions } = context.use(packages).read
    const edition = (info: Map<string, string | number>) =>
      isApt ? String(info.get('version')) : `${info.get('epoch') ?? 0}:${info.get('version')}-${info.get('release')}`
    return new Map(
      Array.from(byName, ([name, versions]) => {
        const sorted = versions.sort((a, b) => compareVersions(edition(a), edition(b)))
        const shown = sorted.map((info) => new Map([...info].filter(([key]) => attr?.includes(key) ?? true)))
        return [name, all_versions ? shown : (shown.at(-1) ?? null)]
      }),
    )
  },
})

/** Both programs put remarks among the paths, such as on a diversion. */
async function filesOf(names: readonly string[], isApt: boolean): Promise<string[]> {
  if (names.length === 0) return []
  const output = await runChecked(
    isApt ? ['dpkg-query', '--listfiles', '--', ...names] : ['rpm', '--query', '--list', '--', ...names],
  )
  return nonBlankLines(output).filter((line) => line.startsWith('/'))
}

export const fileList = defineFunction({
  name: 'pkg.file_list',
  summary: 'Give the `files` of installed packages, and `errors` for those that are not installed.',
  effect: 'reads',
  params: NAMES,
  examples: ['pkg.file_list nginx'],
  async run({ names }, context) {
    const { isApt, selected, errors } = await select(names, context)
    return { errors, files: [...new Set(await filesOf(selected, isApt))].sort() }
  },
})

export const fileDict = defineFunction({
  name: 'pkg.file_dict',
  summary: 'Like `pkg.file_list`, with the files by package under `packages`.',
  effect: 'reads',
  params: NAMES,
  async run({ names }, context) {
    const { isApt, selected, errors } = await select(names, context)
    const files = new Map<string, string[]>()
    for (const name of selected) files.set(name, await filesOf([name], isApt))
    return { errors, packages: files }
  },
})
