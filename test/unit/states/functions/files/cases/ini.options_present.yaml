creates a file:
  args: { sections: { top: 1, s: { a: true } } }
  changes: { top: { before: null, after: "1" }, s: { before: null, after: { a: "True" } } }
  files: { f: "644 top = 1\n\n[s]\na = True\n" }

sets an option:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: { a: 2 } } }
  changes: { s: { a: { before: "1", after: "2" } } }
  files: { f: "644 top = 1\n\n# note\n\n[s]\na = 2\n\n;c\n#b = old\nm = x\n  more\nflag\n\n[t]\nk : v = w\n" }

takes the place of a commented option:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: { b: new } } }
  changes: { s: { b: { before: null, after: new } } }
  files: { f: "644 top = 1\n\n# note\n\n[s]\na = 1\n\n;c\nb = new\nm = x\n  more\nflag\n\n[t]\nk : v = w\n" }

adds a section and a top option:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { n: { x: "" }, u: 2 } }
  changes: { u: { before: null, after: "2" }, n: { before: null, after: { x: "" } } }
  files:
    {
      f: "644 top = 1\n\n# note\nu = 2\n\n[s]\na = 1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n[t]\nk : v = w\n\n[n]\nx = \n",
    }

leaves a file that is right:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: { a: 1 }, top: 1 } }
  unlikeSalt: Salt reformats the file and reports no change

removes the rest:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: { a: 1 } }, strict: true }
  changes:
    {
      top: { before: "1", after: null },
      t: { before: { "k : v": w }, after: null },
      s: { m: { before: "x\n  more", after: null } },
    }
  files: { f: "644 # note\n\n[s]\na = 1\n\n;c\n#b = old\nflag\n" }

writes no spaces:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: { a: 2 } }, no_spaces: true }
  changes: { s: { a: { before: "1", after: "2" } } }
  files: { f: "644 top=1\n\n# note\n\n[s]\na=2\n\n;c\n#b = old\nm=x\n  more\nflag\n\n[t]\nk : v=w\n" }

uses a colon:
  given: { f: "644 [s]\na: 1\n" }
  args: { sections: { s: { a: 2 } }, separator: ":" }
  changes: { s: { a: { before: "1", after: "2" } } }
  files: { f: "644 [s]\na : 2\n" }

uses a space:
  given: { f: "644 a 1\nb   2\n" }
  args: { sections: { a: 2 }, separator: " " }
  changes: { a: { before: "1", after: "2" } }
  files: { f: "644 a 2\nb 2\n" }

keeps repeated keys:
  given: { f: "644 [s]\ne=1\ne=2\n" }
  args: { sections: { s: { a: 1 } } }
  unlikeSalt: Salt drops all but the last
  changes: { s: { a: { before: null, after: "1" } } }
  files: { f: "644 [s]\ne = 1\ne = 2\na = 1\n" }

keeps CRLF:
  given: { f: "644 [s]\r\na = 1\r\n" }
  args: { sections: { s: { a: 2 } } }
  unlikeSalt: Salt turns CRLF into LF
  changes: { s: { a: { before: "1", after: "2" } } }
  files: { f: "644 [s]\r\na = 2\r\n" }
