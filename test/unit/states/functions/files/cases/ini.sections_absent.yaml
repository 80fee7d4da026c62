removes a section:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: [s, n] }
  changes: { s: { a: "1", m: "x\n  more" } }
  files: { f: "644 top = 1\n\n# note\n\n[t]\nk : v = w\n" }

has nothing to remove:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: [n] }
