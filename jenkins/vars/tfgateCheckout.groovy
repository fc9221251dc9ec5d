// A second `checkout scm` could fetch a newer commit, so later stages get the files from a stash.
Map call() {
    Map source = [stash: 'tfgate-source']
    dir('tfgate-checkout') {
        source.commit = checkout(scm).GIT_COMMIT
        // Packed by tar, which keeps symbolic links and modes.
        sh 'git ls-files -z --recurse-submodules >.tfgate-files && tar -czf .tfgate.tgz --null -T .tfgate-files'
        stash name: source.stash, includes: '.tfgate.tgz'
    }
    echo "Every stage uses commit ${source.commit}"
    return source
}
