import { defineBackend } from '../../api/backend.ts'
import { configuredProxy } from '../../api/proxy.ts'
import { hostFiles } from '../backend.ts'
import { DownloadCache } from './download-cache.ts'
import { Sources } from './sources.ts'

/** What a `source` argument can name. Reading one may fill Brine's own download cache, and changes nothing else. */
export const fileSources = defineBackend((context) => {
  const { read } = context.use(hostFiles)
  const proxy = () => configuredProxy(context)
  const downloads = () => new DownloadCache(context.agent.dataDirectory, read, proxy)
  const sources = new Sources(context.files, read, downloads, proxy)
  return { read: sources, write: undefined }
})
