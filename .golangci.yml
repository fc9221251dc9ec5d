---
version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, unconvert, unparam]
  settings:
    # Imports run down the layers of docs/architecture.md. Each rule names the packages that lie too low to import one.
    depguard:
      rules:
        layer-1:
          files: ["**/internal/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/cli, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/task, desc: import only lower layers}
        layer-2:
          files: ["**/internal/**", "!**/internal/{cli,task}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/approval, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/gitops, desc: import only lower layers}
        layer-3:
          files: ["**/internal/**", "!**/internal/{cli,task,approval,gitops}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/app$, desc: import only lower layers}
        layer-4:
          files: ["**/internal/**", "!**/internal/{cli,task,approval,gitops,app,dialect}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/dialect, desc: only the app reads other tools' files}
            - {pkg: github.com/tfgate/tfgate/module/internal/script, desc: import only lower layers}
        layer-5:
          files: ["**/internal/**", "!**/internal/{cli,task,approval,gitops,app,script}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/engine, desc: import only lower layers}
        layer-6:
          files: ["**/internal/**", "!**/internal/{cli,task,approval,gitops,app,script,engine}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/revive, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/tracking, desc: import only lower layers}
        layer-7:
          files: ["**/internal/**", "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive}/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/gitsource, desc: import only lower layers}
        layer-8:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/deployment/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/deployment, desc: import only lower layers}
        layer-9:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/deployment/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/forge, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/report, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/stack, desc: import only lower layers}
        layer-10:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/{deployment,forge,report,stack}/**"
            - "!**/internal/state/ledger/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/bundle, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/state, desc: import only lower layers}
        layer-11:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/{deployment,forge,report,stack,bundle,state}/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/inputs, desc: import only lower layers}
        layer-12:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/{deployment,forge,report,stack,bundle,state,inputs}/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/inventory, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/plan$, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/plugincache, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/policy, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/workdir, desc: import only lower layers}
        layer-13:
          files:
            - "**/internal/**"
            - "!**/internal/{cli,task,approval,gitops,app,script,engine,tracking,revive,gitsource,modulesource,dialect}/**"
            - "!**/internal/{deployment,forge,report,stack,bundle,state,inputs,inventory}/**"
            - "!**/internal/{plan,plugincache,policy,workdir}/**"
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/ansible, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/checkout, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/document, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/extravars, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/graph, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/locate, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/planfile, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/supervise, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/terraform, desc: import only lower layers}
            - {pkg: github.com/tfgate/tfgate/module/internal/tfconfig, desc: import only lower layers}
        ansible:
          files: ["**/internal/**", "!**/internal/task/**"]
          deny:
            - {pkg: github.com/tfgate/tfgate/module/internal/ansible, desc: only task knows Ansible}
        processes:
          files: ["$all", "!$test", "!**/internal/{process,supervise}/**"]
          deny:
            - {pkg: os/exec, desc: start programs through process}
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, shorten-comments: false, reformat-tags: false}
