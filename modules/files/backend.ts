import { defineBackend } from '../api/backend.ts'
import { FileReader } from './host/reader.ts'
import { FileWriter } from './host/writer.ts'

/** This host's own files, as opposed to the tree behind `salt://`. */
export const hostFiles = defineBackend(() => {
  const read = new FileReader()
  return {
    read,
    write: new FileWriter(read),
    forget() {
      read.users.forget()
      read.groups.forget()
    },
  }
})
