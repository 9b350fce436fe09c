version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - makezero
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        plain-go:
          files: ["**/internal/fly/**", "**/internal/deploy/**", "**/internal/tunnel/**"]
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-framework
              desc: the client, deploy and tunnel packages know nothing of Terraform
        emulator-stands-alone:
          files: ["**/internal/emulator/**"]
          deny:
            - pkg: github.com/terraformproviderfly/terraform-provider-fly/internal/fly
              desc: the emulator has its own wire types, so a misspelt field cannot agree with itself
        provider-without-emulator:
          files:
            - "!$test"
            - "!**/internal/emulator/**"
            - "!**/internal/acctest/**"
            - "!**/internal/cmd/**"
          deny:
            - pkg: github.com/terraformproviderfly/terraform-provider-fly/internal/emulator
              desc: the provider binary does not link the emulator
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
