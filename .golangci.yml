version: "2"
run:
  build-tags: [sdks]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert]
  settings:
    misspell:
      ignore-rules: [calcular, quarante] # Spanish and French, in lists of words
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
