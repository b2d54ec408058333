version: "2"

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - forbidigo
    - gocritic
    - govet
    - ineffassign
    - misspell
    - noctx
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused

  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for a condition, or move the simulator's clock
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration

    # Imports point down this list:
    #   provider
    #   resources, datasources, functions, actions
    #   tfglue
    #   the systems: kapsule, kops, exoscale, kubeapi and all that is not named here
    #   the engine: lifecycle, rollout
    #   cloudapi
    #   the rules: scaling, ownership, kubemeta, workloads, problem, pick
    depguard:
      rules:
        no-sdkv2:
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-sdk
              desc: use terraform-plugin-framework and terraform-plugin-testing
        below-provider:
          files:
            - "**/internal/**"
            - "!**/internal/provider/**"
            - "!$test"
            - "!**/internal/acceptance/**"
            - "!**/internal/**test/*.go"
            - "!**/internal/harness/**"
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/provider$
              desc: only main.go and tests import the provider
        below-resources:
          files:
            - "**/internal/**"
            - "!**/internal/provider/**"
            - "!**/internal/resources/**"
            - "!**/internal/datasources/**"
            - "!**/internal/functions/**"
            - "!**/internal/actions/**"
            - "!$test"
            - "!**/internal/acceptance/**"
            - "!**/internal/**test/*.go"
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/resources
              desc: imports point down
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/datasources
              desc: imports point down
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/functions
              desc: imports point down
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/actions
              desc: imports point down
        below-glue:
          files:
            - "**/internal/**"
            - "!**/internal/provider/**"
            - "!**/internal/resources/**"
            - "!**/internal/datasources/**"
            - "!**/internal/functions/**"
            - "!**/internal/actions/**"
            - "!**/internal/tfglue/**"
            - "!$test"
            - "!**/internal/acceptance/**"
            - "!**/internal/**test/*.go"
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/tfglue
              desc: below the glue, code is plain Go with no Terraform types
            - pkg: github.com/hashicorp/terraform-plugin-framework
              desc: below the glue, code is plain Go with no Terraform types
            - pkg: github.com/hashicorp/terraform-plugin-go
              desc: below the glue, code is plain Go with no Terraform types
        engine:
          files:
            - "**/internal/{lifecycle,rollout}/**"
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/kapsule
              desc: the engine knows no particular kind of pool
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/kops
              desc: the engine knows no particular kind of pool
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/exoscale
              desc: the engine knows no particular kind of pool
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/scaleway
              desc: the engine knows no particular kind of pool
        cloudapi:
          list-mode: lax
          files:
            - "**/internal/cloudapi/**"
            - "!$test"
          allow:
            - github.com/kubepool/terraform-provider-kubepool/internal/cloudapi
            - github.com/kubepool/terraform-provider-kubepool/internal/pick
            - github.com/kubepool/terraform-provider-kubepool/internal/problem
            - github.com/kubepool/terraform-provider-kubepool/internal/scaling
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal
              desc: cloudapi knows no particular system
        rules:
          list-mode: lax
          files:
            - "**/internal/{scaling,ownership,kubernetes/kubemeta,kubernetes/workloads,kubernetes/moves,problem,pick}/**"
            - "!$test"
          allow:
            - github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta
            - github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads
            - github.com/kubepool/terraform-provider-kubepool/internal/pick
            - github.com/kubepool/terraform-provider-kubepool/internal/problem
            - github.com/kubepool/terraform-provider-kubepool/internal/scaling
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal
              desc: the rules are at the bottom
            - pkg: net/http
              desc: the rules do no I/O
            - pkg: os$
              desc: the rules do no I/O
        sim:
          list-mode: lax
          files:
            - "**/internal/sim/**"
            - "**/cmd/kubepool-sim/**"
            - "!$test"
          allow:
            - github.com/kubepool/terraform-provider-kubepool/internal/sim
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal
              desc: the simulator shares no code with the provider that it judges
        shipped:
          files:
            - "$all"
            - "!**/cmd/**"
            - "!**/internal/sim/**"
            - "!$test"
            - "!**/internal/acceptance/**"
            - "!**/internal/**test/*.go"
            - "!**/internal/harness/**"
          deny:
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/harness
              desc: test support is never linked into the provider
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/sim
              desc: test support is never linked into the provider
            - pkg: github.com/kubepool/terraform-provider-kubepool/internal/acceptance
              desc: test support is never linked into the provider
            - pkg: github.com/hashicorp/terraform-plugin-testing
              desc: test support is never linked into the provider

  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: (_test\.go$|^internal/(acceptance|harness)/)

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
