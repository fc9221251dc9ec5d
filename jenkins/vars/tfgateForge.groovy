Map settings(Map given) {
    Map forge = tfgateSupport.options('comment', [forge: '', api: '', repo: '', credentialsId: '', key: 'tfgate'], given)
    if (!forge.forge || !forge.repo || !forge.credentialsId) {
        error 'comment needs forge, repo and credentialsId'
    }
    return forge
}

// Tells the forge of the dry run in the current folder, so that no older report stands after a failure either.
void report(Map plan, String state) {
    if (state == 'failure') {
        writeFile file: '.tfgate/approval/report.md', text: "# The dry run failed\n\nThe log of ${env.BUILD_URL ?: 'the build'} says why.\n", encoding: 'UTF-8'
    }
    List commits = env.CHANGE_ID ? [plan.source.commit] + (plan.source.parents ?: []) : [plan.source.commit]
    List variables = [
        "TFGATE_FORGE=${plan.comment.forge}", "TFGATE_API=${plan.comment.api}", "TFGATE_REPO=${plan.comment.repo}", "TFGATE_STATE=${state}",
        "TFGATE_KEY=${plan.comment.key}${plan.name == 'plan' ? '' : '/' + plan.name}", "TFGATE_COMMITS=${commits.join(' ')}",
    ]
    try {
        tfgateAnsible.withCommand(plan) {
            withEnv(variables) {
                withCredentials([string(credentialsId: plan.comment.credentialsId, variable: 'TFGATE_FORGE_TOKEN')]) {
                    sh '''.tfgate/bin/tfgate comment .tfgate/approval/report.md --forge="$TFGATE_FORGE" --api="$TFGATE_API" --repo="$TFGATE_REPO" \
                        --pull="$CHANGE_ID" $(printf ' --commit=%s' $TFGATE_COMMITS) --state="$TFGATE_STATE" --url="$BUILD_URL" --key="$TFGATE_KEY"'''
                }
            }
        }
    } catch (IOException failure) {
        // A failed step throws this kind, and an abort does not.
        echo "WARNING: the forge was not told of this plan: ${failure.message}"
    }
}
