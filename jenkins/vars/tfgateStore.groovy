import groovy.json.JsonOutput

// Keeps the packed plan of the current folder, with its report and the source for later rounds.
void keep(Map plan) {
    // What ran, and what came of it. Credentials and approvers are those of the build that applies.
    Map kept = plan.subMap([
        'playbook', 'deployment', 'inventory', 'requirements', 'vars', 'changed', 'othersChange', 'newState', 'counts', 'digest', 'deferred', 'outputs',
        'covered', 'serves',
    ])
    writeFile file: '.tfgate/kept/plan.json', text: JsonOutput.toJson(kept + [commit: plan.source.commit]), encoding: 'UTF-8'
    dir('.tfgate/kept/source') {
        unstash plan.source.stash
    }
    sh 'cp -R .tfgate.tgz .tfgate/report-* .tfgate/kept/'
    ask(plan, env.BUILD_NUMBER, 'keep')
    echo "To apply this plan within ${plan.planExpiryHours} hours, build with ACTION=apply and PLAN_BUILD=${env.BUILD_NUMBER}"
}

// Returns the plan of an earlier build, with its stashes and its report in this one.
Map fetch(Map plan) {
    ask(plan, plan.planBuild, 'fetch')
    env.TFGATE_TAKEN_BUILD = plan.planBuild
    Map kept = tfgateSupport.readJson('.tfgate/kept/plan.json')
    Map source = plan.source + [stash: "tfgate-source-${plan.id}".toString(), commit: kept.commit]
    dir('.tfgate/kept') {
        archiveArtifacts artifacts: "report-${plan.id}/*"
        stash name: "tfgate-plan-${plan.id}", includes: '.tfgate.tgz'
        dir('source') {
            stash name: source.stash, includes: '.tfgate.tgz'
        }
    }
    echo "This is the plan of build ${plan.planBuild}, with its parameters and its commit ${kept.commit}"
    return plan + kept + [source: source]
}

void spend(Map plan) {
    ask(plan, plan.planBuild, 'spend')
}

void outdateEarlier(Map plan) {
    ask(plan, env.BUILD_NUMBER, 'outdate')
}

private void ask(Map plan, Object build, String verb) {
    withEnv([
        "TFGATE_PLAN_STORE=${plan.planStore}", "TFGATE_PLAN_BUILD=${build}", "TFGATE_PLAN_NAME=${plan.name}", "TFGATE_PLAN_HOURS=${plan.planExpiryHours}",
    ]) {
        tfgateAnsible.withCommand(plan) {
            sh ".tfgate/bin/tfgate internal-store ${verb} .tfgate/kept"
        }
    }
}
