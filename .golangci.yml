version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nilerr, nolintlint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Messages are sentences for people, and some start with a name or span lines.
      - linters: [staticcheck]
        text: ST1005
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
