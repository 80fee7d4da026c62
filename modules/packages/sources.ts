import type { Sources } from '../files/sources/sources.ts'
import { readUtf8 } from '../files/text/encoding.ts'

interface Origin {
  readonly saltenv: string
  readonly verify_ssl?: boolean
}

/** Package files, keys and the like come with no hash, so one from the web is checked for a new version each time. */
export function openSource(sources: Sources, url: string, { saltenv, verify_ssl }: Origin) {
  return sources.open([{ url }], { saltenv, verify_ssl, use_etag: true })
}

export async function sourcePath(sources: Sources, url: string, origin: Origin): Promise<string> {
  return (await openSource(sources, url, origin)).path()
}

export async function sourceText(sources: Sources, url: string, origin: Origin): Promise<string> {
  const source = await openSource(sources, url, origin)
  return readUtf8(await source.bytes(), source.label)
}
