import { readFileSync } from 'node:fs'
import { ifPresent } from '../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { waitForLock } from '../../shared/system/files/lock.ts'
import { writePrivateFile } from '../../shared/system/files/private-files.ts'

/** A dict that a minion keeps in a file between jobs. Empty if it was never saved. */
export function readSavedDict(path: string): Dict {
  const bytes = ifPresent(() => readFileSync(path))
  return bytes === undefined ? new Dict() : decodeDict(bytes)
}

/** One job edits at a time. Gives what `edit` does. */
export async function editSavedDict<T>(path: string, edit: (saved: Dict) => T): Promise<T> {
  const lock = await waitForLock(`${path}.lock`)
  try {
    const saved = readSavedDict(path)
    const result = edit(saved)
    await writePrivateFile(path, encodeValue(saved))
    return result
  } finally {
    await lock.release()
  }
}
