removes what matches and is not excluded:
  given: { f/a.log: 644 x, f/keep.log: 644 x, f/d/b.log: 644 x, f/c.txt: 644 x }
  args: { matches: ['.*\.log$'], exclude: [keep] }
  changes: { removed: [/ROOT/f/d/b.log, /ROOT/f/a.log] }
  files: { f/: "755", f/c.txt: 644 x, f/d/: "755", f/keep.log: 644 x }

removes a folder that matches, with what it holds:
  given: { f/build-1/x: 644 x, f/src/x: 644 x }
  args: { matches: [/ROOT/f/build-\d$], full_path_match: true, rmdirs: true }
  changes: { removed: [/ROOT/f/build-1] }
  files: { f/: "755", f/src/: "755", f/src/x: 644 x }

keeps a folder that holds an excluded file:
  given: { f/d/keep: 644 x, f/d/x: 644 x }
  args: { exclude: [keep], rmdirs: true }
  changes: { removed: [/ROOT/f/d/x] }
  files: { f/: "755", f/d/: "755", f/d/keep: 644 x }
  unlikeSalt: it removes the folder

goes by size alone:
  given: { f/big: 644 12345, f/small: 644 1234 }
  args: { size: 5B }
  changes: { removed: [/ROOT/f/big] }
  files: { f/: "755", f/small: 644 1234 }
  unlikeSalt: it removes every file, since each is at least 0 days old

keeps new files when only an age is given:
  given: { f/new: 644 x }
  args: { age: 1 }
  unlikeSalt: it removes every file, since each has at least 0 bytes

needs both limits under AND:
  given: { f/big: 644 12345 }
  args: { size: 5, age: 1, age_size_logical_operator: and }

removes a link, and not what it leads to:
  given: { f/l: -> /ROOT/e, e/x: 644 x }
  changes: { removed: [/ROOT/f/l] }
  files: { e/: "755", e/x: 644 x, f/: "755" }

follows links when told to, but not round a loop:
  given: { f/l: -> /ROOT/e, e/x: 644 x, e/back: -> /ROOT/f }
  args: { followlinks: true, rmlinks: false }
  changes: { removed: [/ROOT/f/l/x] }
  files: { e/: "755", e/back: -> /ROOT/f, f/: "755", f/l: -> /ROOT/e }
  unlikeSalt: it goes round the loop

refuses a size that it cannot read:
  given: { f/x: 644 x }
  args: { size: large }
  error: a size such as
  unlikeSalt: it takes that for 0, and removes every file

refuses a missing folder:
  error: does not exist or is not a directory
