adds a section:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: [s, n] }
  unlikeSalt: Salt fails with a TypeError
  changes: { n: { before: null, after: {} } }
  files: { f: "644 top = 1\n\n# note\n\n[s]\na = 1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n[t]\nk : v = w\n\n[n]\n" }
