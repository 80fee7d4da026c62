// What the text of a template could lead a render to read, whichever way its conditions go. Where a name is computed,
// the answer errs towards too much: the part of it that is written out, or else everything.

/** Files and keys are given by how they begin, so empty text stands for all. */
export interface Mentions {
  /** Imports and includes, which come from the file's own tree. */
  readonly imports: readonly string[]
  /** What comes from the state tree. */
  readonly urls: readonly string[]
  /** Words that may be the names of execution modules. */
  readonly modules: readonly string[]
  readonly pillarKeys: readonly string[]
}

export const EVERYTHING: Mentions = { imports: [''], urls: [''], modules: [], pillarKeys: [''] }

const JINJA_LOAD = /\{%[-+]?\s*(?:from|import|include|extends|import_yaml|import_json|import_text)\s+(?=(.{0,300}))/gs
const LITERAL = /^(['"])([^'"%{]*)(?:\1|[%{])/
/** A variable that holds the file's own folder, or by convention its formula's. */
const OWN_FOLDER = /^(?:\{\{-?\s*|['"]\s*[~+]\s*)?(?:tpldir|tplroot|slspath|tpldot|slsdotpath|sls)\b/
/** Such a variable is given another meaning, or a path climbs out of a folder. */
const LEAVES_FOLDER =
  /\.\.\/|\b(?:for|set|with|macro|as)\b[^=%]{0,80}\b(?:tpldir|slspath|tpldot|slsdotpath|sls)\b\s*(?:[=,)]|in\b|-?%)|\btplroot\s*=(?!\s*(?:tpldir|sls))/
const URL = /salt:\/\/\|?([^\s'"?,\]}{%$\\]*)(?=(.{0,30}))/gs
/** The key, and the lines after it up to the next key at the left margin. */
const INCLUDE = /\binclude['"]?[ \t]*:(.*(?:\n(?:[\s#-].*|\{(?!\{.*:\s*$).*|))*)/gm
const READS_TREE =
  /\bcp\.list_|\bjinja\.(?:load|import)_|\bslsutil\.(?:findup|\w+_exists)|\bdefaults\.get|\bstate\.\w+['"(]|^#jinja2:|\bsalt\[(?!\s*['"][\w.]+['"]\s*\])/m
const PILLAR =
  /pillar|\bconfig\.(?=get|option|merge|items|dot_vals)|show_full_context|\bdefaults\.get|\bmatch\.\w|\bifelse\b|\bsalt\[(?!\s*['"][\w.]+['"]\s*\])|\b[IJ]@/g
/** What follows one of those words where the key is written out: a call, an index, an attribute or a state's argument. */
const WRITTEN_KEY =
  /^(?:\.?(?:get|fetch|option|keys|raw)['"\]]*\(\s*['"]([\w-]+)|_*(?:\[|\.get\()\s*['"]([\w-]+)|\.(?!get|fetch|item|data|ls|keys|raw|filter_by|obfuscate|values|copy|update|setdefault|pop)(\w+)|['"]?:[ \t]*['"]?([\w-]+))/

/** `starts` are the files where the render began, whose variables an imported file may be given. */
export function mentionsIn(source: string, path: string, starts: readonly string[]): Mentions {
  const text = source.replaceAll('\r\n', '\n')
  const formulaOf = (file: string): string => (file.includes('/') ? file.slice(0, file.indexOf('/')) : '')
  const ownFolders = LEAVES_FOLDER.test(text) ? [''] : [path, ...starts].map(formulaOf)
  const isPython = path.endsWith('.py') || /^#!.*\bpy/.test(text)
  const isOpen = READS_TREE.test(text) || (isPython && path.endsWith('.sls') && text.includes('include'))
  return {
    imports: isOpen ? [''] : [...loadsIn(text, ownFolders), ...includesIn(text, ownFolders)],
    urls: isOpen ? [''] : treeUrlsIn(text, ownFolders),
    modules: [...new Set(Array.from(text.matchAll(/\b(\w+)\.\w/g), ([, name = '']) => name))],
    pillarKeys: pillarKeysIn(text),
  }
}

export function treeUrlsIn(text: string, ownFolders: readonly string[]): string[] {
  return [...text.matchAll(URL)].flatMap(([, written = '', rest = '']) =>
    written === '' && OWN_FOLDER.test(rest) ? ownFolders : plainPrefix(written),
  )
}

function loadsIn(text: string, ownFolders: readonly string[]): string[] {
  return [...text.matchAll(JINJA_LOAD)].flatMap(([, expression = '']) => {
    const [tag = ''] = expression.split('%}')
    if (/\s(?:if|or)\s|\.\.\//.test(tag)) return ['']
    const written = LITERAL.exec(tag)?.[2]
    if (written === undefined) return OWN_FOLDER.test(tag) ? ownFolders : ['']
    return written.startsWith('./') ? ownFolders : plainPrefix(written)
  })
}

function includesIn(text: string, ownFolders: readonly string[]): string[] {
  return [...text.matchAll(INCLUDE)].flatMap(([, block = '']) =>
    (
      block
        .replace(/\{%.*?%\}|\{#.*?#\}/gs, ' ')
        .replace(/#.*/g, '')
        .match(/[\w.*/-]*\{\{.*?\}\}|[\w.*/][\w.*/-]*/g) ?? []
    ).flatMap((name) => {
      if (name.startsWith('..')) return ['']
      if (name.startsWith('.') || OWN_FOLDER.test(name)) return ownFolders
      const [stem = ''] = name.replaceAll('.', '/').split(/[*{]/)
      return /[*{]/.test(name) ? stem : [`${stem}.sls`, `${stem}/init.sls`]
    }),
  )
}

function pillarKeysIn(text: string): string[] {
  const code = text.replace(/\{#.*?#\}/gs, '')
  return Array.from(code.matchAll(PILLAR), ({ index, 0: word }) => {
    const tested = /['"]([\w-]+)['"] (?:not )?in $/.exec(code.slice(Math.max(0, index - 100), index))?.[1]
    const rest = code.slice(index + word.length, index + word.length + 200)
    const isIndexed = /^\s*[.[(|]/.test(rest)
    return WRITTEN_KEY.exec(rest)?.slice(1).find(Boolean) ?? (isIndexed ? undefined : tested) ?? ''
  })
}

function plainPrefix(written: string): string {
  return /(?:^|\/)\.\.?\/|\/\/|^\//.test(written) ? '' : written
}
