version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - contextcheck
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocritic
    - gosec
    - makezero
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    depguard:
      # Imports run one way: provider, service, deploy, lifecycle, retry, fly.
      rules:
        fly:
          files: ["**/internal/fly/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
        retry:
          files: ["**/internal/retry/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
        tunnel-and-registry:
          files: ["**/internal/tunnel/**", "**/internal/registry/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
        build:
          files: ["**/internal/build/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/registry
        lifecycle:
          files: ["**/internal/lifecycle/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle
        deploy:
          files: ["**/internal/deploy/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle$
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume
            - github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan
        plan:
          files: ["**/internal/deploy/plan/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: the planner is pure }
            - { pkg: context, desc: the planner is pure }
            - { pkg: time, desc: the planner is pure }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
        appconfig:
          files: ["**/internal/appconfig/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
        framework:
          files: ["**/internal/framework/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/framework
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/retry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle
            - github.com/terraformproviderfly/terraform-provider-fly/internal/deploy
            - github.com/terraformproviderfly/terraform-provider-fly/internal/framework
            - github.com/terraformproviderfly/terraform-provider-fly/internal/service
            - github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig
            - github.com/terraformproviderfly/terraform-provider-fly/internal/registry
            - github.com/terraformproviderfly/terraform-provider-fly/internal/build
        export:
          files: ["**/internal/export/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/fly
            - github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine
            - github.com/terraformproviderfly/terraform-provider-fly/internal/deploy
            - github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig
            - github.com/terraformproviderfly/terraform-provider-fly/internal/service/deployment
            - github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig
            - github.com/terraformproviderfly/terraform-provider-fly/internal/service/postgres
        # The emulator has its own wire types, so that a misspelt field cannot agree with itself.
        emulator:
          files: ["**/internal/emulator/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/terraformproviderfly/terraform-provider-fly/internal, desc: imports run one way }
          allow:
            - github.com/terraformproviderfly/terraform-provider-fly/internal/emulator
        plain-go:
          files: ["**/internal/fly/**", "**/internal/retry/**", "**/internal/lifecycle/**", "**/internal/deploy/**", "**/internal/appconfig/**", "**/internal/tunnel/**", "**/internal/registry/**", "**/internal/build/**", "**/internal/emulator/**", "!$test"]
          deny:
            - { pkg: github.com/hashicorp/terraform-plugin-framework, desc: only framework and the packages above it know Terraform }
            - { pkg: github.com/hashicorp/terraform-plugin-go, desc: only framework and the packages above it know Terraform }
            - { pkg: github.com/hashicorp/terraform-plugin-log, desc: only framework and the packages above it know Terraform }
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
    rules:
      # A field is handed only values of the type that its own schema declares.
      - { path: internal/framework/field/, linters: [forcetypeassert] }
      # Tests and their tools run programs, write scratch files and use seeded randomness.
      - { path: '_test\.go|internal/acctest/|internal/cmd/(bench|demo)/', linters: [gosec], text: "G(204|301|302|304|306|404|702|703|710)" }
      # The emulator's controls take no context.
      - { path: internal/acctest/simulation/, linters: [contextcheck] }
      # A probe's lab holds the context, so that an experiment reads as plain steps.
      - { path: internal/acctest/probes/, linters: [contextcheck] }
      # These are the framework's methods, which its interfaces document.
      - { path: internal/(provider|service|framework)/, linters: [revive], text: "exported method" }

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
