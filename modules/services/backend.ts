import { defineBackend } from '../api/backend.ts'
import { hostFiles } from '../files/backend.ts'
import { ServiceReader } from './systemd/reader.ts'
import { ServiceWriter } from './systemd/writer.ts'

export const services = defineBackend((context) => {
  const read = new ServiceReader(context.use(hostFiles).read)
  return { read, write: new ServiceWriter(read, () => context.forgetFacts()), forget: () => read.forget() }
})
