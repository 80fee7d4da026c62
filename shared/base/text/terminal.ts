const COLOR_CODES = {
  red: '0;31',
  green: '0;32',
  blue: '0;34',
  magenta: '0;35',
  cyan: '0;36',
  boldRed: '0;1;31',
  boldGreen: '0;1;32',
  boldYellow: '0;1;33',
  boldBlue: '0;1;34',
  boldMagenta: '0;1;35',
} as const

export type Color = keyof typeof COLOR_CODES

/** Makes text safe to print, and colours it if colour is on. */
export type Paint = (color: Color, text: string) => string

export function painter(color: boolean | undefined): Paint {
  return color
    ? (name, text) => `\x1b[${COLOR_CODES[name]}m${printable(text)}\x1b[0;0m`
    : (_name, text) => printable(text)
}

/** Spells out the characters that a terminal would act on, other than line feed and tab. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
}

/** For a name, which must not be able to pass for further lines of output. */
export function oneLine(text: string): string {
  return text.replaceAll('\n', '\\n')
}
