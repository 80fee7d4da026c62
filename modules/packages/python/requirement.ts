export interface Requirement {
  /** As the user wrote it. */
  readonly text: string
  /** In canonical form; undefined for a path or URL that does not say. */
  readonly name: string | undefined
  /** Undefined where only pip can tell whether it is met: with extras, a marker, or no name. */
  readonly specifiers: string | undefined
}

export function canonicalName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-')
}

/** One that names a URL is met by any installed version, as in Salt. */
export function parseRequirement(text: string): Requirement {
  const fromUrl = /[#&]egg=([\w.-]+)/.exec(text)?.[1] ?? /^([\w.-]+)\s*(?:\[.*?\])?\s*@\s*\w+[+:]/.exec(text)?.[1]
  if (fromUrl !== undefined) return { text, name: canonicalName(fromUrl), specifiers: '' }
  const [, name, extras, specifiers = '', marker] =
    /^\s*(\w[\w.-]*)\s*(\[.*?\])?\s*\(?([<>=!~][^;()]*)?\)?\s*(;.*)?$/.exec(text) ?? []
  if (name === undefined || /\.(whl|zip|tar\.gz|tgz)$/.test(name))
    return { text, name: undefined, specifiers: undefined }
  return { text, name: canonicalName(name), specifiers: extras || marker ? undefined : specifiers }
}
