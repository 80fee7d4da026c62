// Sources for functions such as `cp.*` and `cmd.script`, which take no hash, and for which a missing file is no error.
import { readFile } from 'node:fs/promises'
import { unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { httpRequest, requireSuccess } from '../../../shared/system/http/client.ts'
import type { Context } from '../../api/context.ts'
import { configuredProxy } from '../../api/proxy.ts'
import { FileReader } from '../host/reader.ts'
import { decodeUtf8 } from '../text/encoding.ts'
import { type Download, DownloadCache } from './download-cache.ts'
import { isWeb, labelOf, localPathOf } from './location.ts'

/** The contents of a file in the tree, on the web or on this host; undefined if the tree or the host lacks it. */
export async function readSource(context: Context, source: string, saltenv: string): Promise<Uint8Array | undefined> {
  const url = parseSaltUrl(source, saltenv)
  if (url !== undefined) return context.files.read(url.path, url.saltenv)
  context.environment.noteImpure?.('a file outside the tree')
  if (!isWeb(source)) return unlessMissing(readFile(localPathOf(source)))
  const response = await httpRequest({ url: source, proxy: configuredProxy(context) })
  requireSuccess(source, response)
  return response.body
}

export async function readSourceText(context: Context, source: string, saltenv: string): Promise<string | undefined> {
  const bytes = await readSource(context, source, saltenv)
  return bytes && decodeUtf8(bytes, sourceName(source, saltenv).path)
}

export async function renderSource(
  context: Context,
  source: string,
  saltenv: string,
  engine: string,
  variables: Dict,
): Promise<string | undefined> {
  const text = await readSourceText(context, source, saltenv)
  if (text === undefined) return undefined
  const { renderText } = await import('../../../shared/templates/render/render.ts')
  return renderText(await context.renderScope(), { ...sourceName(source, saltenv), text, variables }, engine)
}

/** An argument that is itself a template, if an engine is named. */
export async function renderArgument(
  context: Context,
  text: string,
  saltenv: string,
  engine?: string,
): Promise<string> {
  if (!engine) return text
  const { renderText } = await import('../../../shared/templates/render/render.ts')
  return renderText(await context.renderScope(), { path: '<argument>', saltenv, text }, engine)
}

/** How templates and errors refer to a source. */
export function sourceName(source: string, saltenv: string): { path: string; saltenv: string } {
  return parseSaltUrl(source, saltenv) ?? { path: labelOf(source), saltenv }
}

/** Where a copy of a source of any size is on this host. It must not be written to. */
export function cacheSource(context: Context, source: string, saltenv: string): Promise<string | undefined> {
  return isWeb(source) ? downloadsOf(context).fetch(latest(source)) : cachedSource(context, source, saltenv)
}

/** Like `cacheSource`, but it downloads nothing from the web. */
export async function cachedSource(context: Context, source: string, saltenv: string): Promise<string | undefined> {
  const url = parseSaltUrl(source, saltenv)
  if (url !== undefined) return context.files.localPath(url.path, url.saltenv)
  const path = isWeb(source) ? downloadsOf(context).pathOf(latest(source)) : localPathOf(source)
  return new FileReader().isFile(path) ? path : undefined
}

function downloadsOf(context: Context): DownloadCache {
  return new DownloadCache(context.agent.dataDirectory, new FileReader(), () => configuredProxy(context))
}

function latest(url: string): Download {
  return { url, expected: undefined, revalidate: true, verifyTls: true }
}
