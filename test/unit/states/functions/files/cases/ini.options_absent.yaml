removes options:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: [a, z], "no": [a] } }
  changes: { s: { a: "1" } }
  files: { f: "644 top = 1\n\n# note\n\n[s]\n;c\n#b = old\nm = x\n  more\nflag\n\n[t]\nk : v = w\n" }

removes a top option:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { top: null } }
  unlikeSalt: Salt fails with a TypeError
  changes: { top: "1" }
  files: { f: "644 # note\n\n[s]\na = 1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n[t]\nk : v = w\n" }

has nothing to remove:
  given: { f: "644 top=1\n\n# note\n[s]\na=1\n\n;c\n#b = old\nm = x\n  more\nflag\n\n\n[t]\nk : v=w\n" }
  args: { sections: { s: [z] } }
  unlikeSalt: Salt reformats the file and reports no change
