---
version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, unconvert, unparam]
  settings:
    # Imports run down the layers of docs/architecture.md. Each rule names the packages that lie too low to import one.
    depguard:
      rules:
        task:
          files: ["**/internal/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/task, desc: import only lower layers}
        rollout:
          files: ["**/internal/**", "!**/internal/task/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/rollout, desc: import only lower layers}
        layer-3:
          files: ["**/internal/**", "!**/internal/rollout/**", "!**/internal/task/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/gitops, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/gitsource, desc: import only lower layers}
        deployment:
          files: ["**/internal/**", "!**/internal/{gitops,gitsource,rollout,task}/**", "!**/internal/deployment/*.go"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/deployment, desc: import only lower layers}
        layer-5:
          files: ["**/internal/**", "!**/internal/{deployment,gitops,gitsource,rollout,task}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/report, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/stack, desc: import only lower layers}
        layer-6:
          files: ["**/internal/**", "!**/internal/{report,stack,deployment,gitops,gitsource,rollout,task}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/plan$, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/workdir, desc: import only lower layers}
        layer-7:
          files: ["**/internal/**", "!**/internal/{plan,workdir,report,stack,deployment,gitops,gitsource,rollout,task}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/ansible, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/document, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/engine, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/planfile, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/supervise, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/tfconfig, desc: import only lower layers}
        processes:
          files: ["$all", "!$test", "!**/internal/{engine,supervise}/**"]
          deny:
            - {pkg: os/exec, desc: start programs through engine}
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
