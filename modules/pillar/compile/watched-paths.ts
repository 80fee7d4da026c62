import { hash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { BrineError, ifPresent } from '../../../shared/base/errors/brine-error.ts'
import { foldersOf, layoutOf, locate, type Pins } from '../../../shared/system/files/pins.ts'
import type { SourceFiles } from '../external/source.ts'
import { ABSENT, DANGLING, folderVersion, type Recorder } from './readings.ts'

/** Reads an external source's own files, wherever they are, and records each place that it looked at. */
export class WatchedPaths implements SourceFiles {
  constructor(
    private readonly pins: Pins,
    private readonly recorder: Recorder,
  ) {}

  read(path: string): Uint8Array | undefined {
    const { realPath } = locate(this.pins, path)
    const stats = ifPresent(() => statSync(realPath))
    if (stats === undefined && ifPresent(() => lstatSync(realPath))?.isSymbolicLink()) {
      this.recorder.file(path, DANGLING)
      throw new BrineError('failed', `${path} is a link that leads nowhere`)
    }
    const contents = stats?.isFile() ? ifPresent(() => readFileSync(realPath)) : undefined
    this.recorder.file(path, contents === undefined ? ABSENT : hash('sha256', contents))
    return contents
  }

  list(path: string): ReturnType<SourceFiles['list']> {
    const folder = join(path, '/')
    const entries = ifPresent(() => readdirSync(locate(this.pins, folder).realPath, { withFileTypes: true }))
    this.recorder.file(folder, entries === undefined ? ABSENT : folderVersion(entries))
    return entries
      ?.map((entry) => ({ name: entry.name, isLink: entry.isSymbolicLink() }))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  pillarRoots(saltenv: string): string[] {
    const tree = 'pillar_roots'
    this.recorder.root({ tree, saltenv, layout: layoutOf(this.pins, tree, saltenv) })
    return foldersOf(this.pins, tree, saltenv).map(({ path }) => path)
  }
}
