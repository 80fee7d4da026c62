import { dirname } from 'node:path'
import { str } from '../../shared/data/values/repr.ts'
import { defineBackend } from '../api/backend.ts'
import { hostFiles } from '../files/backend.ts'
import type { FileReader } from '../files/host/reader.ts'
import { openTextFile } from '../files/host/text-file.ts'
import type { FileWriter } from '../files/host/writer.ts'

/** Empty if the file is missing. */
export async function readText(read: FileReader, path: string): Promise<string> {
  return (await openTextFile(read, path)).text
}

/** Edits a file, which is made if it is missing, and tells whether that changed it. */
export async function editText(
  { read, write }: { read: FileReader; write: FileWriter },
  path: string,
  edit: (text: string) => string,
): Promise<boolean> {
  const file = await openTextFile(read, path)
  const revision = await file.revise(edit(file.text))
  if (revision === undefined) return false
  await write.makeDirectories(dirname(path))
  await revision.save(write, file.exists ? {} : { mode: 0o644 })
  return true
}

/** A back end for the file that an option such as `hosts.file` names. */
export function configuredFile(option: string, afterChange?: () => Promise<void>) {
  return defineBackend((context) => {
    const files = context.use(hostFiles)
    const path = async () => str(await context.call('config.option', [option]))
    return {
      read: { text: async () => readText(files.read, await path()) },
      write: {
        async edit(edit: (text: string) => string): Promise<true> {
          if (await editText(files, await path(), edit)) await afterChange?.()
          return true
        },
      },
    }
  })
}
