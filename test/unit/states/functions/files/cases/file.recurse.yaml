copies a folder:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r" }
  changes:
    {
      /ROOT/f/d: { /ROOT/f/d: { directory: new } },
      /ROOT/f/a: { diff: New file, mode: "0644" },
      /ROOT/f/d/b.txt: { diff: New file, mode: "0644" },
    }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n" }

renders and sets modes:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", template: jinja, file_mode: 600, dir_mode: 700 }
  changes:
    { /ROOT/f/d: { /ROOT/f/d: { directory: new } }, /ROOT/f/a: { diff: New file }, /ROOT/f/d/b.txt: { diff: New file } }
  files: { f/: "700", f/a: "600 1\n", f/d/: "700", f/d/b.txt: "600 b\n" }

keeps modes:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", file_mode: keep }
  changes:
    {
      /ROOT/f/d: { /ROOT/f/d: { directory: new } },
      /ROOT/f/a: { diff: New file, mode: "0755" },
      /ROOT/f/d/b.txt: { diff: New file, mode: "0644" },
    }
  files: { f/: "755", f/a: "755 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n" }

copies empty folders:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", include_empty: true }
  changes:
    {
      /ROOT/f/d: { /ROOT/f/d: { directory: new } },
      /ROOT/f/e: { /ROOT/f/e: { directory: new } },
      /ROOT/f/a: { diff: New file, mode: "0644" },
      /ROOT/f/d/b.txt: { diff: New file, mode: "0644" },
    }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n", f/e/: "755" }

includes by glob:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", include_pat: "*.txt" }
  changes: { /ROOT/f/d: { /ROOT/f/d: { directory: new } }, /ROOT/f/d/b.txt: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/d/: "755", f/d/b.txt: "644 b\n" }

excludes by regular expression:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", exclude_pat: [E@txt$] }
  changes: { /ROOT/f/a: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/a: "644 {{ 1 }}\n" }

stops at maxdepth:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", maxdepth: 0 }
  changes: { /ROOT/f/a: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/a: "644 {{ 1 }}\n" }

updates a file:
  given: { f/a: "644 old\n", f/x: 644 x, f/d/b.txt: "644 b\n", f/y/z: 644 z }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r" }
  changes: { /ROOT/f/a: { diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+{{ 1 }}\n" } }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n", f/x: 644 x, f/y/: "755", f/y/z: 644 z }

cleans:
  given: { f/a: "644 old\n", f/x: 644 x, f/d/b.txt: "644 b\n", f/y/z: 644 z }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", clean: true }
  changes: { /ROOT/f/a: { diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+{{ 1 }}\n" }, removed: [/ROOT/f/x, /ROOT/f/y] }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n" }

cleans all but what is excluded:
  given: { f/a: "644 old\n", f/x: 644 x, f/d/b.txt: "644 b\n", f/y/z: 644 z }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", clean: true, exclude_pat: x }
  changes: { /ROOT/f/a: { diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+{{ 1 }}\n" }, removed: [/ROOT/f/y] }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n", f/x: 644 x }

keeps contents with replace off:
  given: { f/a: "644 old\n", f/x: 644 x, f/d/b.txt: "644 b\n", f/y/z: 644 z }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", replace: false }

sets the mode of folders:
  given: { f/a: "644 old\n", f/x: 644 x, f/d/b.txt: "644 b\n", f/y/z: 644 z }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", replace: false, dir_mode: 750 }
  changes:
    { /ROOT/f: { /ROOT/f: { mode: "0750" }, mode: "0750" }, /ROOT/f/d: { /ROOT/f/d: { mode: "0750" }, mode: "0750" } }
  files: { f/: "750", f/a: "644 old\n", f/d/: "750", f/d/b.txt: "644 b\n", f/x: 644 x, f/y/: "755", f/y/z: 644 z }

swaps files and folders when it cleans:
  given: { f/a/in: 644 x, f/d: 644 x }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", clean: true }
  changes:
    {
      /ROOT/f/d: { /ROOT/f/d: { directory: new } },
      /ROOT/f/a: { diff: New file, mode: "0644" },
      /ROOT/f/d/b.txt: { diff: New file, mode: "0644" },
    }
  files: { f/: "755", f/a: "644 {{ 1 }}\n", f/d/: "755", f/d/b.txt: "644 b\n" }

does not clean through a link that replaces a folder:
  given: { f/l/a: 644 x, f/d/a: "644 a\n" }
  tree: { r/d/a: "644 a\n", r/l: -> d }
  args: { source: "salt://r", keep_symlinks: true, force_symlinks: true, clean: true }
  unlikeSalt: Salt fails, and empties the folder
  changes: { /ROOT/f/l: { new: /ROOT/f/l } }
  files: { f/: "755", f/d/: "755", f/d/a: "644 a\n", f/l: -> d }

copies what a link points at:
  tree: { r/a: "644 a\n", r/l: -> a }
  args: { source: "salt://r/" }
  changes: { /ROOT/f/a: { diff: New file, mode: "0644" }, /ROOT/f/l: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/a: "644 a\n", f/l: "644 a\n" }

keeps links:
  tree: { r/a: "644 a\n", r/l: -> a }
  args: { source: "salt://r", keep_symlinks: true }
  changes: { /ROOT/f/l: { new: /ROOT/f/l }, /ROOT/f/a: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/a: "644 a\n", f/l: -> a }

takes the first source that exists:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: ["salt://no", "salt://rx"] }
  changes: { /ROOT/f/no: { diff: New file, mode: "0644" } }
  files: { f/: "755", f/no: 644 no }

refuses a missing source:
  args: { source: "salt://no" }
  error: "Recurse failed: none of the specified sources were found (salt://no)"

refuses a local source:
  args: { source: /ROOT }
  error: Invalid source '/ROOT' (must be a salt:// URI)

refuses mode:
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r", mode: 644 }
  error: "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'."

refuses a file:
  given: { f: 644 x }
  tree: { r/a: "755 {{ 1 }}\n", r/d/b.txt: "644 b\n", r/e/: "755", rx/no: 644 no }
  args: { source: "salt://r" }
  error: The path /ROOT/f exists and is not a directory
