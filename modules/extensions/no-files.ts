import type { FileSource } from '../../shared/system/files/file-source.ts'

/** For code that runs before there is a tree, or apart from one. */
export const NO_FILES: FileSource = {
  environments: async () => [],
  list: async () => ({ files: [], directories: [], symlinks: new Map() }),
  stat: async () => undefined,
  read: async () => undefined,
  localPath: async () => undefined,
}
