import { hash } from 'node:crypto'
import { readFile, rename } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { BrineError, unlessMissing } from '../../../shared/errors/brine-error.ts'
import { makePrivateDirectory, temporaryNameBeside } from '../../../shared/files/private-files.ts'
import { parseSaltUrl } from '../../../shared/files/salt-url.ts'
import { httpDownload, httpRequest, requireSuccess, safeUrl } from '../../../shared/http/client.ts'
import type { Dict } from '../../../shared/values/dict.ts'
import type { Context } from '../../api/context.ts'
import { FileReader } from '../../files/host/reader.ts'
import { decodeUtf8 } from '../../files/text/encoding.ts'

const isWebUrl = (source: string): boolean => /^https?:\/\//.test(source)

/** The contents of a file in the tree, on the web or on this host; undefined if the tree or the host lacks it. */
export async function readSource(context: Context, source: string, saltenv: string): Promise<Uint8Array | undefined> {
  const url = parseSaltUrl(source, saltenv)
  if (url !== undefined) return context.files.read(url.path, url.saltenv)
  context.environment.noteImpure?.('a file outside the tree')
  if (!isWebUrl(source)) return unlessMissing(readFile(hostPath(source)))
  const response = await httpRequest({ url: source })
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
  const { renderText } = await import('../../../shared/render/render.ts')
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
  const { renderText } = await import('../../../shared/render/render.ts')
  return renderText(await context.renderScope(), { path: '<argument>', saltenv, text }, engine)
}

/** How templates and errors refer to a source. */
export function sourceName(source: string, saltenv: string): { path: string; saltenv: string } {
  return parseSaltUrl(source, saltenv) ?? { path: isWebUrl(source) ? safeUrl(source) : source, saltenv }
}

/** Where a copy of a source of any size is on this host. It must not be written to. */
export async function cacheSource(context: Context, source: string, saltenv: string): Promise<string | undefined> {
  if (!isWebUrl(source)) return cachedSource(context, source, saltenv)
  const path = downloadPath(context, source)
  await makePrivateDirectory(dirname(path))
  const partial = temporaryNameBeside(path)
  await httpDownload({ url: source }, partial)
  await rename(partial, path)
  return path
}

/** Like `cacheSource`, but it downloads nothing from the web. */
export async function cachedSource(context: Context, source: string, saltenv: string): Promise<string | undefined> {
  const url = parseSaltUrl(source, saltenv)
  if (url !== undefined) return context.files.localPath(url.path, url.saltenv)
  const path = isWebUrl(source) ? downloadPath(context, source) : hostPath(source)
  return new FileReader().isFile(path) ? path : undefined
}

function downloadPath({ agent }: Context, url: string): string {
  return join(agent.dataDirectory, 'fetched', hash('sha256', url), basename(safeUrl(url)))
}

function hostPath(source: string): string {
  const path = source.replace(/^file:\/\//, '')
  if (isAbsolute(path)) return path
  throw new BrineError('invalid', 'a source is a salt://, http://, https:// or file:// URL, or an absolute path')
}
