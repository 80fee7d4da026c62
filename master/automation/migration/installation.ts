import { existsSync, readFileSync, statSync } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { collectCoreGrains } from '../../../modules/grains/collect.ts'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import {
  BrineError,
  ifPresent,
  isExpected,
  unlessMissing,
  unlessRefused,
} from '../../../shared/base/errors/brine-error.ts'
import { locationOfOffset } from '../../../shared/base/errors/document-error.ts'
import { type ConfigFiles, type Role, readReadableFiles } from '../../../shared/config/config-files.ts'
import { type InspectedConfig, inspectConfig } from '../../../shared/config/load.ts'
import { MINION_OPTIONS } from '../../../shared/config/minion-options.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import { carriedOver } from '../../../shared/config/salt-forms.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'
import { indexEntries, loadYaml } from '../../../shared/data/yaml/load.ts'
import { unpack } from '../../transports/salt/wire/msgpack.ts'
import { startUpFaults } from '../start-up-faults.ts'
import type { Place } from './gaps.ts'

/** What Salt knows of one minion. */
export interface KnownMinion {
  readonly id: string
  readonly grains: Dict
  /** As Salt last rendered it, if its cache has that. */
  readonly pillar?: Dict
  /** Set for the minion of this very host, whose files can be read. */
  readonly config?: InspectedConfig
}

export interface Installation {
  /** Missing where this host has only a masterless minion. */
  readonly master?: InspectedConfig
  /** Whoever serves the trees: the master, or else the masterless minion. */
  readonly server: InspectedConfig
  readonly minions: readonly KnownMinion[]
  /** Accepted minions of which the cache has no grains. */
  readonly unknown: readonly string[]
  readonly cache: string
}

/** Reads Salt's files as Brine would be given them. Whatever Brine would write goes to `scratch`. */
export async function readInstallation(folder: string, scratch: string): Promise<Installation> {
  const has = (role: Role) => existsSync(join(folder, role)) || existsSync(join(folder, `${role}.d`))
  if (!has('master') && !has('minion'))
    throw new BrineError('not_found', `${folder} has no configuration of a Salt master or minion; name it with config=`)
  // What is built in is found first. Salt's Python is then asked for the rest, by name.
  const overrides = Dict.of({ cachedir: scratch, data_dir: scratch, salt_python: false })
  const [masterFiles, minionFiles] = [readFiles(folder, 'master'), readFiles(folder, 'minion')]
  const ownConfig = inspectConfig(folder, 'minion', overrides, {
    ...minionFiles,
    settings: carriedOver(minionFiles.settings),
  })
  const { settings } = minionFiles
  const ownId = str(settings.get('id') ?? readText(join(folder, 'minion_id'))?.trim() ?? '')

  const isMasterless = settings.get('file_client') === 'local' || settings.get('master_type') === 'disable'
  if (!has('master')) {
    if (!isMasterless) throw new BrineError('invalid', `${folder} is that of a minion. Run this on its master`)
    const grains = await grainsOfThisHost(ownId, folder, ownConfig)
    const minions = [{ id: str(grains.get('id') ?? ''), grains, config: ownConfig }]
    return { server: ownConfig, minions, unknown: [], cache: folder }
  }

  const under = (option: string, usual: string): string => {
    const root = resolve(str(masterFiles.settings.get('root_dir') ?? '/'))
    const path = str(masterFiles.settings.get(option) ?? usual)
    return path.startsWith(`${root}/`) ? path : join(root, path)
  }
  const cache = under('cachedir', '/var/cache/salt/master')
  const accepted = await unlessMissing(readdir(join(under('pki_dir', '/etc/salt/pki/master'), 'minions')))
  const minions: KnownMinion[] = []
  const unknown: string[] = []
  for (const id of (accepted?.length ? accepted : await cachedIds(cache)).sort()) {
    const { grains, pillar } = await readCached(cache, id)
    if (grains === undefined) unknown.push(id)
    else minions.push({ id, grains, pillar, config: id === ownId && !isMasterless ? ownConfig : undefined })
  }
  masterFiles.settings.set('salt_minions', true)
  const master = inspectConfig(folder, 'master', overrides, masterFiles)
  const faults = await startUpFaults(master)
  dropUnreadableSources(master.opts)
  const checked = { ...master, faults: [...master.faults, ...faults] }
  return { master: checked, server: checked, minions, unknown, cache }
}

/** They have been reported, and would keep the rest of pillar from being checked. */
function dropUnreadableSources(opts: Dict): void {
  const isReadable = (entry: Value) => unlessRefused(() => readPillarSettings(opts.copy().set('ext_pillar', [entry])))
  opts.set('ext_pillar', asItems(opts.get('ext_pillar') ?? []).filter(isReadable))
}

/** The last file that sets an option, and the line of the option or of one of its entries. */
export function placeOfOption({ origins }: ConfigFiles, option: string, entry?: string): Place | undefined {
  const files = (origins.get(option) ?? []).map((file) => ({ file, text: readText(file) ?? '' }))
  const found = files.findLast(({ text }) => text.includes(entry ?? '')) ?? files.at(-1)
  if (found === undefined) return undefined
  const { file, text } = found
  const start = indexEntries(text)([option])
  return { file, line: locationOfOffset(file, text, Math.max(start, text.indexOf(entry ?? '', start))).line }
}

/** Salt's packages give these files to the user `salt`. Nothing that they name is run, so they need not be root's. */
function readFiles(folder: string, role: Role): ConfigFiles {
  return readReadableFiles(folder, role, readText)
}

function readText(path: string): string | undefined {
  return ifPresent(() => statSync(path))?.isFile() ? new TextDecoder().decode(readFileSync(path)) : undefined
}

async function grainsOfThisHost(id: string, folder: string, { opts }: InspectedConfig): Promise<Dict> {
  const grains = await collectCoreGrains(opts.copy().set('id', id))
  const file = unlessRefused(() => loadYaml(readText(join(folder, 'grains')) ?? ''))
  for (const more of [file, readOptions({ grains: MINION_OPTIONS.grains }, opts).grains])
    if (more instanceof Dict) grains.update(more)
  return grains.set('id', id || (grains.get('fqdn') ?? 'localhost'))
}

/** Up to 3007 Salt has a folder for each minion, and from 3008 one for each kind of data. */
async function cachedIds(cache: string): Promise<string[]> {
  const [folders, files] = await Promise.all(
    ['minions', 'grains'].map((bank) => unlessMissing(readdir(join(cache, bank)))),
  )
  const named = (files ?? []).filter((file) => file.endsWith('.p')).map((file) => file.slice(0, -'.p'.length))
  return [...new Set([...(folders ?? []), ...named])]
}

async function readCached(cache: string, id: string): Promise<{ grains?: Dict; pillar?: Dict }> {
  const read = (...path: string[]): Promise<Dict | undefined> =>
    readFile(join(cache, ...path))
      .then((bytes) => ifFilled(unpack(bytes)))
      .catch((error: unknown) => {
        // The minion is then reported as one of which nothing is known.
        if (isExpected(error)) return undefined
        throw error
      })
  const data = await read('minions', id, 'data.p')
  return {
    grains: (await read('grains', `${id}.p`)) ?? ifFilled(data?.get('grains')),
    pillar: (await read('pillar', `${id}.p`)) ?? ifFilled(data?.get('pillar')),
  }
}

function ifFilled(value: Value | undefined): Dict | undefined {
  return value instanceof Dict && value.size > 0 ? value : undefined
}
