creates a folder:
  changes: { /ROOT/f: { directory: new } }
  files: { f/: "755" }

creates a folder with a mode:
  args: { mode: 2750 }
  changes: { /ROOT/f: { directory: new } }
  files: { f/: "2750" }

ignores a trailing slash:
  args: { name: /ROOT/f/, dir_mode: 700 }
  changes: { /ROOT/f: { directory: new } }
  files: { f/: "700" }

makes parents with the mode:
  args: { name: /ROOT/a/b, makedirs: true, dir_mode: 750 }
  changes: { /ROOT/a/b: { directory: new } }
  files: { a/: "750", a/b/: "750" }

refuses a missing parent:
  args: { name: /ROOT/a/b }
  unlikeSalt: Salt reports a change that it did not make
  error: No directory to create /ROOT/a/b in

leaves a folder that is right:
  given: { f/: "755" }
  args: { mode: 755 }

sets the mode:
  given: { f/: "755" }
  args: { mode: 700 }
  changes: { /ROOT/f: { mode: "0700" }, mode: "0700" }
  files: { f/: "700" }

recurses:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 750, file_mode: 640, recurse: [mode] }
  changes:
    {
      /ROOT/f: { mode: "0750" },
      /ROOT/f/a: { mode: "0640" },
      /ROOT/f/d: { mode: "0750" },
      /ROOT/f/d/b: { mode: "0640" },
      mode: "0640",
    }
  files: { f/: "750", f/a: 640 a, f/d/: "750", f/d/b: 640 b, f/l: -> ../o, o: 644 o }

gives files the folder mode:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 750, recurse: [mode] }
  changes:
    {
      /ROOT/f: { mode: "0750" },
      /ROOT/f/a: { mode: "0750" },
      /ROOT/f/d: { mode: "0750" },
      /ROOT/f/d/b: { mode: "0750" },
      mode: "0750",
    }
  files: { f/: "750", f/a: 750 a, f/d/: "750", f/d/b: 750 b, f/l: -> ../o, o: 644 o }

ignores files:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 750, recurse: [mode, ignore_files] }
  changes: { /ROOT/f: { mode: "0750" }, /ROOT/f/d: { mode: "0750" }, mode: "0750" }
  files: { f/: "750", f/a: 644 a, f/d/: "750", f/d/b: 644 b, f/l: -> ../o, o: 644 o }

ignores folders:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 755, file_mode: 600, recurse: [mode, ignore_dirs] }
  changes: { /ROOT/f/a: { mode: "0600" }, /ROOT/f/d/b: { mode: "0600" }, mode: "0600" }
  files: { f/: "755", f/a: 600 a, f/d/: "755", f/d/b: 600 b, f/l: -> ../o, o: 644 o }

stops at max_depth:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 750, file_mode: 640, recurse: [mode], max_depth: 1 }
  changes: { /ROOT/f: { mode: "0750" }, /ROOT/f/a: { mode: "0640" }, /ROOT/f/d: { mode: "0750" }, mode: "0750" }
  files: { f/: "750", f/a: 640 a, f/d/: "750", f/d/b: 644 b, f/l: -> ../o, o: 644 o }

changes only children:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 750, file_mode: 640, recurse: [mode], children_only: true }
  changes: { /ROOT/f/a: { mode: "0640" }, /ROOT/f/d: { mode: "0750" }, /ROOT/f/d/b: { mode: "0640" }, mode: "0640" }
  files: { f/: "755", f/a: 640 a, f/d/: "750", f/d/b: 640 b, f/l: -> ../o, o: 644 o }

follows links:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 755, file_mode: 640, recurse: [mode], follow_symlinks: true }
  changes: { /ROOT/f/a: { mode: "0640" }, /ROOT/f/d/b: { mode: "0640" }, /ROOT/f/l: { mode: "0640" }, mode: "0640" }
  files: { f/: "755", f/a: 640 a, f/d/: "755", f/d/b: 640 b, f/l: -> ../o, o: 640 o }

is silent:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { dir_mode: 755, file_mode: 640, recurse: [mode, silent] }
  changes: { recursion: Changes silenced, mode: "0640" }
  files: { f/: "755", f/a: 640 a, f/d/: "755", f/d/b: 640 b, f/l: -> ../o, o: 644 o }

refuses an unknown recurse word:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { recurse: [size] }
  error: argument 'recurse' of file.directory must be a list, each one of user, group, mode, ignore_files, ig

refuses to ignore everything:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { recurse: [ignore_files, ignore_dirs] }
  error: Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.

cleans:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { clean: true }
  changes:
    {
      /ROOT/f/a: { removed: Removed due to clean },
      /ROOT/f/d: { removed: Removed due to clean },
      /ROOT/f/d/b: { removed: Removed due to clean },
      /ROOT/f/l: { removed: Removed due to clean },
      removed: [/ROOT/f/a, /ROOT/f/d, /ROOT/f/l],
    }
  files: { f/: "755", o: 644 o }

cleans all but a glob:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { clean: true, exclude_pat: d* }
  changes:
    {
      /ROOT/f/a: { removed: Removed due to clean },
      /ROOT/f/l: { removed: Removed due to clean },
      removed: [/ROOT/f/a, /ROOT/f/l],
    }
  files: { f/: "755", f/d/: "755", f/d/b: 644 b, o: 644 o }

cleans all but a regular expression:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { clean: true, exclude_pat: "E@^[al]$" }
  changes:
    {
      /ROOT/f/d: { removed: Removed due to clean },
      /ROOT/f/d/b: { removed: Removed due to clean },
      removed: [/ROOT/f/d],
    }
  files: { f/: "755", f/a: 644 a, f/l: -> ../o, o: 644 o }

keeps the folder of an excluded file:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { clean: true, exclude_pat: d/b }
  unlikeSalt: Salt removes the folder, and the excluded file with it
  changes:
    {
      /ROOT/f/a: { removed: Removed due to clean },
      /ROOT/f/l: { removed: Removed due to clean },
      removed: [/ROOT/f/a, /ROOT/f/l],
    }
  files: { f/: "755", f/d/: "755", f/d/b: 644 b, o: 644 o }

refuses clean with max_depth:
  given: { f/: "755", f/a: 644 a, f/d/: "755", f/d/b: 644 b, f/l: -> ../o, o: 644 o }
  args: { clean: true, max_depth: 1 }
  error: Cannot specify both max_depth and clean

refuses a file:
  given: { f: 644 x }
  error: Specified location /ROOT/f exists and is a file

replaces a file by force:
  given: { f: 644 x }
  args: { force: true }
  changes: { forced: File was forcibly replaced, /ROOT/f: { directory: new } }
  files: { f/: "755" }

moves a file aside:
  given: { f: 644 x }
  args: { backupname: /ROOT/old }
  changes: { /ROOT/f: { directory: new } }
  files: { f/: "755", old: 644 x }

keeps an earlier backup:
  given: { f: 644 x, old: 644 y }
  args: { backupname: /ROOT/old }
  error: File exists where the backup target /ROOT/old should go

accepts a link:
  given: { d/: "755", f: -> d }

refuses a link:
  given: { d/: "755", f: -> d }
  args: { allow_symlink: false }
  error: Specified location /ROOT/f exists and is a symlink

replaces a link by force:
  given: { d/: "755", f: -> d }
  args: { force: true }
  changes: { forced: Symlink was forcibly replaced, /ROOT/f: { directory: new } }
  files: { d/: "755", f/: "755" }
