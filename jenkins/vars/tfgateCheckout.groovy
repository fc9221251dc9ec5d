// A second `checkout scm` could fetch a newer commit, so later stages get the files from a stash.
Map call() {
    Map source = [stash: 'tfgate-source']
    dir('tfgate-checkout') {
        Map found = checkout(scm)
        source.commit = found.GIT_COMMIT
        source.url = found.GIT_URL
        // Outside a multibranch job it has the remote's name in front.
        source.branch = env.BRANCH_NAME ?: withoutRemote(found.GIT_BRANCH ?: '')
        // A pull request is often built as a merge that only this agent has.
        sh 'git log -1 --format=%P >.tfgate-parents'
        source.parents = readFile(file: '.tfgate-parents', encoding: 'UTF-8').tokenize()
        sh 'git clean -ffdxq && git submodule --quiet foreach --recursive git clean -ffdxq'
        // A stack that is retired is defined by an earlier commit, and the stash has no .git.
        sh '''if git grep -qE '(^|[{,] *)"?retire"? *:' -- '*.yml' '*.yaml' '*.json' '*.j2'; then
            git clone --quiet --mirror . .tfgate/history.git
        fi'''
        tfgateSupport.pack()
        stash name: source.stash, includes: '.tfgate.tgz'
    }
    echo "Every stage uses commit ${source.commit}"
    return source
}

private String withoutRemote(String branch) {
    return branch.replaceFirst('^(refs/heads/|refs/remotes/[^/]+/|origin/)', '')
}
