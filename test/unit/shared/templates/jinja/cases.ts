import { readdirSync, readFileSync } from 'node:fs'

/**
 * The files in cases/ hold templates with the answers that Jinja2 3.1.6 gave on Python 3.11, written by record.py:
 *
 *     ## a heading
 *     @ {"trim_blocks": true}     options of the environment, if any
 *     the template                where ␍ stands for a carriage return, and ␣ for a space at the end of a line
 *     --- name                    other templates that it can load, if any
 *     their text
 *     => "the output as JSON"     or the exception
 */
const CASE = /(?:^@ ([^\n]*)\n)?^(?!## |\n)(.*?)\n=> ([^\n]*)/gms
const FOLDER = new URL('cases/', import.meta.url)

export function readCases() {
  return readdirSync(FOLDER).map((file) => ({
    file,
    cases: Array.from(readFileSync(new URL(file, FOLDER), 'utf8').matchAll(CASE), ([, options, body, answer]) => {
      const [text, ...others] = body
        .replaceAll('␍', '\r')
        .replaceAll('␣', ' ')
        .split(/\n--- (\S+)\n/)
      const files = Object.fromEntries(others.flatMap((name, index) => (index % 2 ? [] : [[name, others[index + 1]]])))
      const { lenient, autoescape, ...settings } = JSON.parse(options ?? '{}')
      const syntax = Object.fromEntries(Object.entries(settings).map(([name, value]) => [optionName(name), value]))
      const output = answer.startsWith('"') ? JSON.parse(answer) : undefined
      return { text, files, environment: { lenient, autoescape, syntax }, answer, output }
    }),
  }))
}

function optionName(pythonName) {
  return pythonName.replace(/_string$/, '').replace(/_(.)/g, (_all, letter) => letter.toUpperCase())
}
