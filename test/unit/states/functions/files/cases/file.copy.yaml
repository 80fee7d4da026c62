copies a file:
  given: { s: 640 x }
  args: { source: /ROOT/s }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x, s: 640 x }

sets the mode:
  given: { s: 640 x }
  args: { source: /ROOT/s, mode: 600 }
  changes: { /ROOT/f: /ROOT/s, mode: "0600" }
  files: { f: 600 x, s: 640 x }

preserves the mode:
  given: { s: 640 x }
  args: { source: /ROOT/s, preserve: true, mode: 600 }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x, s: 640 x }

keeps what is there:
  given: { s: 640 x, f: 644 y }
  args: { source: /ROOT/s }

replaces by force:
  given: { s: 640 x, f: 644 y }
  args: { source: /ROOT/s, force: true }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x, s: 640 x }

replaces a folder by force:
  given: { s: 640 x, f/a: 644 y }
  args: { source: /ROOT/s, force: true }
  changes: { /ROOT/f: /ROOT/s }
  files: { f: 640 x, s: 640 x }

copies a folder by force:
  given: { s/: "750", s/d/a: 600 x, s/l: -> d, f/old: 644 y }
  args: { source: /ROOT/s, force: true }
  changes: { /ROOT/f: /ROOT/s }
  files: { f/: "750", f/d/: "755", f/d/a: 600 x, f/l: -> d, s/: "750", s/d/: "755", s/d/a: 600 x, s/l: -> d }

copies into a folder:
  given: { s: 640 x, f/: "755" }
  args: { source: /ROOT/s, subdir: true }
  changes: { /ROOT/f/s: /ROOT/s }
  files: { f/: "755", f/s: 640 x, s: 640 x }

makes parents:
  given: { s: 640 x }
  args: { name: /ROOT/a/f, source: /ROOT/s, makedirs: true }
  changes: { /ROOT/a/f: /ROOT/s }
  files: { a/: "750", a/f: 640 x, s: 640 x }

refuses a missing source:
  args: { source: /ROOT/s }
  error: Source file "/ROOT/s" is not present

refuses to replace the folder of its source:
  given: { f/s: 644 x }
  args: { source: /ROOT/f/s, force: true }
  unlikeSalt: Salt removes the source
  error: 'Cannot copy "/ROOT/f/s" to "/ROOT/f": one is inside the other'
