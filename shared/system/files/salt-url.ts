export interface SaltUrl {
  readonly path: string
  readonly saltenv: string
}

/** Splits `salt://path?saltenv=name`; undefined for anything that is not a `salt://` URL. */
export function parseSaltUrl(url: string, defaultSaltenv: string): SaltUrl | undefined {
  const match = /^salt:\/\/\|?(.*?)(?:\?(?:salt)?env=([^?]*))?$/s.exec(url)
  return match ? { path: match[1] ?? '', saltenv: match[2] || defaultSaltenv } : undefined
}
