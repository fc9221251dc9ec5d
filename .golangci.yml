---
version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, unconvert, unparam]
  settings:
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
