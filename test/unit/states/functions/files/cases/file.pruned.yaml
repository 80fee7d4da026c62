removes an empty folder:
  given: { f/: "755" }
  changes: { deleted: /ROOT/f }
  files: {}

removes nested empty folders:
  given: { f/a/b/: "755" }
  args: { recurse: true }
  changes: { deleted: [/ROOT/f, /ROOT/f/a, /ROOT/f/a/b] }
  files: {}

leaves folders that hold a file or a link:
  given: { f/a/b/: "755", f/c/x: 644 x, f/d/l: -> /ROOT/e, e/empty/: "755" }
  args: { ignore_errors: true }
  changes: { deleted: [/ROOT/f/a, /ROOT/f/a/b] }
  files: { e/: "755", e/empty/: "755", f/: "755", f/c/: "755", f/c/x: 644 x, f/d/: "755", f/d/l: -> /ROOT/e }
  unlikeSalt: its second run fails

leaves a folder that is too new:
  given: { f/a/: "755" }
  args: { recurse: true, older_than: 1 }

leaves a file:
  given: { f: 644 x }
