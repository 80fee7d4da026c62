import { hash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../../../shared/system/files/private-files.ts'

/** The hash that each source had when it was last unpacked into each folder. They are Brine's own data, like a cache. */
export class ExtractionRecords {
  constructor(private readonly dataDirectory: string) {}

  get(url: string, folder: string): Promise<string | undefined> {
    return unlessMissing(readFile(this.#pathOf(url, folder), 'utf8'))
  }

  async set(url: string, folder: string, digest: string): Promise<void> {
    const path = this.#pathOf(url, folder)
    await makePrivateDirectory(dirname(path))
    await writePrivateFile(path, digest)
  }

  #pathOf(url: string, folder: string): string {
    return join(this.dataDirectory, 'archives', 'v1', hash('sha256', `${url}\0${folder}`))
  }
}
