version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [copyloopvar, errorlint, forbidigo, misspell, nilerr, nolintlint, unconvert, usestdlibvars]
  settings:
    forbidigo:
      forbid:
        - {pattern: '^os\.Environ$', msg: "a child's environment comes from package child, which withholds credentials"}
        - {pattern: '\.Compressed$', msg: "ask package assetkind for the trait that you mean"}
        - {pattern: '^signal\.Notify', msg: "package interrupts is the one owner of signals"}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Messages are sentences for people, and some start with a name or span lines.
      - linters: [staticcheck]
        text: ST1005
      - linters: [forbidigo]
        path: _test\.go$|^internal/(base/interrupts|runner/child|test)/
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
