version: "2"

run:
  build-tags: [corpus]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - usestdlibvars
  # unconvert stays off: float64(x*y) looks idle, and is what forbids a fused multiply-add.
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
