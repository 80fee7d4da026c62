import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { AccountReader } from './reader.ts'
import { AccountWriter } from './writer.ts'

export const accounts = defineBackend((context) => {
  const read = new AccountReader(context.use(hostFiles).read)
  return { read, write: new AccountWriter(read), forget: () => read.forget() }
})
