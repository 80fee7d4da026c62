export const HIDDEN = '<redacted>'

/** For reporting a package or a setting that may be a URL with a password or token in it. */
export function withoutCredentials(text: string): string {
  return text.replace(/(?<=https?:\/\/)[^\s/]+(?=@)/gi, HIDDEN)
}
