creates a file:
  args: { mtime: 5, atime: 2000000000 }
  changes: { new: /ROOT/f }
  files: { f: "644 " }

makes parents:
  args: { name: /ROOT/a/f, makedirs: true, mtime: 5 }
  changes: { new: /ROOT/a/f }
  files: { a/: "755", a/f: "644 " }

sets the time:
  given: { f: 644 x }
  args: { mtime: 5 }
  changes: { touched: /ROOT/f }
  files: { f: 644 x }

refuses a missing parent:
  args: { name: /ROOT/a/f }
  error: Directory not present to touch file /ROOT/a/f
