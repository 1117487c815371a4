version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - lll
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      locale: UK
      mode: restricted
    staticcheck:
      dot-import-whitelist:
        - github.com/go-filesystems/warc/internal/warctest
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
