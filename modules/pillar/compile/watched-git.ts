import type { FileSource } from '../../../shared/system/files/file-source.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import type { PillarPlace } from '../../../shared/system/git/environments.ts'
import { LayeredSource } from '../../../shared/system/git/layered-source.ts'
import { Recorder } from './readings.ts'
import { WatchedTree } from './watched-tree.ts'

const NO_FOLDERS: Pins = { name: '', roots: [] }

/** `pillar_roots`, or the files of one remote of a git pillar. */
export function watchedPillar(pins: Pins, recorder: Recorder, place: PillarPlace | undefined): FileSource {
  if (place === undefined || pins.git === undefined) return new WatchedTree(pins, 'pillar_roots', recorder)
  const none = new WatchedTree(NO_FOLDERS, 'pillar_roots', new Recorder())
  return new LayeredSource(none, pins.git, { place, onReading: (reading) => recorder.blob(reading) })
}

/** The state tree. `listFolder` gives paths that are relative to the folder, and reads nothing outside it. */
export function watchedStates(pins: Pins, recorder: Recorder) {
  const folders = new WatchedTree(pins, 'file_roots', recorder)
  const { git } = pins
  const layered = git?.layout.gitfs.length
    ? new LayeredSource(folders, git, { onReading: (reading) => recorder.blob(reading) })
    : undefined
  return {
    files: layered ?? folders,
    async listFolder(folder: string, saltenv: string) {
      const listing = folders.listFolder(folder, saltenv)
      return layered?.addListing(listing, folder, saltenv) ?? listing
    },
  }
}
