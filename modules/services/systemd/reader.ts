import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { isTemplate, parseListing, parseProperties, type Unit, unitName } from './units.ts'

const LISTING = ['--no-legend', '--no-pager', '--plain', '--full']

export class ServiceReader {
  #units = new Map<string, Unit>()
  #readingAhead: Promise<void> | undefined
  #expected: () => readonly string[] = () => []

  constructor(private readonly files: FileReader) {}

  /** `offline` is a chroot or an image being built: units can be enabled there, but not started. */
  get init(): 'running' | 'offline' | 'absent' {
    if (this.files.isDirectory('/run/systemd/system')) return 'running'
    return which('systemctl') === undefined ? 'absent' : 'offline'
  }

  /** Whenever systemd has to be asked about one unit, it is asked about these too, which costs no more. */
  expect(names: () => readonly string[]): void {
    this.#expected = names
  }

  /** Begins to ask about units that will be wanted. After a fault, they are asked about again when they are. */
  async readAhead(names: readonly string[]): Promise<void> {
    const ids = names.filter(isPlain).map(unitName)
    if (this.init !== 'running' || ids.length === 0) return
    this.#readingAhead = this.#load(ids, this.#units).catch(() => {})
    await this.#readingAhead
  }

  async unit(name: string): Promise<Unit> {
    const id = unitName(name)
    await this.#readingAhead
    const units = this.#units
    if (!units.has(id)) {
      if (this.init === 'absent') throw new BrineError('unsupported', 'Brine manages services only with systemd')
      if (this.init === 'running' && !isTemplate(id))
        await this.#load([id, ...this.#expected().filter(isPlain).map(unitName)], units)
    }
    const unit = units.get(id) ?? (await this.#fromFiles(id))
    units.set(id, unit)
    return unit
  }

  isMasked(name: string, runtime: boolean): boolean {
    return this.files.readlink(`/${runtime ? 'run' : 'etc'}/systemd/system/${unitName(name)}`) === '/dev/null'
  }

  /** The enablement of each unit file, or of those named. */
  async unitFiles(ids: readonly string[] = []): Promise<Map<string, string>> {
    // The status is 1 when nothing matches.
    const { status, stdout, stderr } = await runTool(['systemctl', ...LISTING, 'list-unit-files', '--', ...ids])
    if (status !== 0 && stderr !== '') throw new BrineError('failed', `systemctl failed: ${stderr.trim()}`)
    return parseListing(stdout)
  }

  async runningUnits(): Promise<string[]> {
    return [...parseListing(await runChecked(['systemctl', ...LISTING, '--state=running', 'list-units'])).keys()]
  }

  async properties(name: string): Promise<Map<string, string> | undefined> {
    return parseProperties(await runChecked(['systemctl', 'show', '--', unitName(name)]))[0]
  }

  forget(): void {
    this.#units = new Map()
    this.#readingAhead = undefined
  }

  /** What is forgotten meanwhile goes into a map that is no longer used. */
  async #load(wanted: readonly string[], units: Map<string, Unit>): Promise<void> {
    const names = [...new Set(wanted)].filter((name) => !units.has(name))
    const properties = '--property=Id,LoadState,ActiveState,NeedDaemonReload'
    if (names.length === 0) return
    const [output, named] = await Promise.all([
      runChecked(['systemctl', 'show', properties, '--', ...names]),
      // systemd remembers `UnitFileState` until its next reload, so enablement is read from the files instead.
      this.unitFiles(names),
    ])
    const shown = parseProperties(output)
    const aliased = shown.flatMap((unit) => unit.get('Id') ?? []).filter((id) => !names.includes(id))
    const unitFiles = aliased.length === 0 ? named : await this.unitFiles([...names, ...aliased])
    for (const [index, name] of names.entries()) {
      const property = (key: string) => shown[index]?.get(key) ?? ''
      const id = property('Id')
      const loaded = property('LoadState') !== 'not-found'
      const listed = unitFiles.get(id)
      // The listing lacks instances of templates, and does not know whether an init script starts at boot.
      const needsAsking = loaded && (listed === undefined || listed === 'generated')
      const unnoticed =
        !loaded && (listed !== undefined || this.files.isFile(`/etc/init.d/${id.replace(/\.service$/, '')}`))
      units.set(name, {
        id,
        available: loaded || unnoticed,
        activity: property('ActiveState'),
        enablement: needsAsking ? await enablementOf(id) : (listed ?? ''),
        stale: unnoticed || property('NeedDaemonReload') === 'yes',
      })
    }
  }

  async #fromFiles(id: string): Promise<Unit> {
    const enablement = await enablementOf(id)
    return { id, available: !['', 'not-found'].includes(enablement), activity: 'inactive', enablement, stale: false }
  }
}

async function enablementOf(id: string): Promise<string> {
  return (await runTool(['systemctl', 'is-enabled', '--', id])).stdout.trim()
}

/** One bad name must not spoil the question for the others. */
function isPlain(name: string): boolean {
  return /^\w[\w.-]{0,200}(@\w[\w.-]{0,40})?$/.test(name)
}
