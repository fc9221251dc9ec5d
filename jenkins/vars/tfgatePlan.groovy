Map call(Map given = [:]) {
    Map plan = tfgateSupport.options('tfgatePlan', tfgateSupport.planDefaults() + [source: null, round: 1, applied: [], environment: '', planBuild: ''], given)
    tfgateSupport.refuseEmpty('tfgatePlan', given, ['environment'])
    plan.id = "${plan.name}-${plan.round}".toString()
    check(plan)
    plan.comment = plan.comment ? tfgateForge.settings(plan.comment) : null
    plan.source = plan.source ?: tfgateCheckout()
    plan += rightsOf(plan)

    tfgateSupport.inBuildFolder(plan) {
        try {
            tfgateSupport.unpack(plan.source.stash)
            plan = plan.planBuild ? withVerdict(tfgateStore.fetch(plan)) : dryRun(plan)
        } finally {
            // The plan holds secrets.
            deleteDir()
        }
    }
    tfgateSupport.describe("${plan.environment ? plan.environment + ' ' : ''}${plan.action}: ${plan.counts}")
    if (plan.drift && plan.changed && plan.action == 'plan') {
        unstable "Drift: ${plan.counts}"
    }
    if (plan.action != 'plan' && plan.onlyPlans) {
        unstable "This build only plans, since ${plan.onlyPlans}"
    } else if (plan.action != 'plan' && !plan.needsApproval) {
        echo 'Nothing would change, so the playbook did not run for real. A dry run skips tasks such as command; runUnchanged runs them anyway.'
    }
    return plan
}

private void check(Map plan) {
    if (!['plan', 'apply', 'destroy'].contains(plan.action)) {
        error "The action must be plan, apply or destroy, not '${plan.action}'"
    }
    if (!(plan.id ==~ /[\w-]+/)) {
        error 'tfgatePlan: name may hold only letters, digits, hyphens and underscores'
    }
    if (plan.planBuild && (plan.action != 'apply' || !plan.planStore)) {
        error 'PLAN_BUILD goes with the action apply, and needs planStore'
    }
    if (plan.vars.containsKey('tf_state') || plan.environment && plan.vars.containsKey('tf_environments')) {
        error 'tfgatePlan: the action sets tf_state, and the environment sets tf_environments; take that out of vars'
    }
    plan.vars.each { name, value ->
        if (tfgateSupport.isReserved(name.toString())) {
            error "tfgatePlan: Ansible reserves the name ${name}, so the playbook would not get your value; name it target_${name}"
        }
    }
}

// Returns why the build may only plan, if so, and the credentials that it gets.
private Map rightsOf(Map plan) {
    if (plan.applyBranches == null) {
        if (env.CHANGE_ID && plan.action != 'plan') {
            echo 'WARNING: this pull request can apply before it is merged; set applyBranches'
        }
        return env.CHANGE_ID && plan.action == 'plan' && plan.planCredentials != null ? [credentials: plan.planCredentials] : [:]
    }
    List patterns = plan.applyBranches instanceof List ? plan.applyBranches : [plan.applyBranches]
    String branch = plan.source.branch ?: ''
    String reason = ''
    if (env.CHANGE_ID || env.TAG_NAME) {
        reason = "it is of a ${env.CHANGE_ID ? 'pull request' : 'tag'}"
    } else if (!branch || !patterns.findAll { branch ==~ '\\Q' + it.toString().replace('*', '\\E.*\\Q') + '\\E' }) {
        reason = "its branch '${branch}' is not among applyBranches"
    }
    if (reason && plan.planBuild) {
        error "This build cannot apply an earlier plan, since ${reason}"
    }
    return reason ? [onlyPlans: reason, credentials: plan.planCredentials ?: []] : [:]
}

private Map dryRun(Map request) {
    String state = 'failure'
    try {
        Map result = tfgateAnsible.dryRun(request)
        if (result.destroy != (request.action == 'destroy')) {
            error "The playbook's plan does not fit the action ${request.action}: its Terraform task must take its state from tf_state"
        }
        Map found = [othersChange: result.others_change, newState: result.new_state, outputs: result.outputs ?: [:]]
        Map plan = withVerdict(request + result.subMap(['changed', 'counts', 'digest', 'deferred']) + found)
        publish(plan)
        state = 'success'
        return plan
    } finally {
        if (request.comment && request.round == 1) {
            tfgateForge.report(request, state)
        }
    }
}

private Map withVerdict(Map plan) {
    // A play that an earlier round stopped must still run to its end.
    boolean unfinished = plan.round > 1 && (plan.playbook || !plan.deployment)
    boolean hasWork = plan.changed || plan.othersChange || plan.runUnchanged || unfinished
    return plan + [needsApproval: hasWork && plan.action != 'plan' && !plan.onlyPlans]
}

private void publish(Map plan) {
    withEnv(["TFGATE_REPORT=report-${plan.id}"]) {
        sh 'mv .tfgate/approval/report ".tfgate/$TFGATE_REPORT"'
    }
    dir('.tfgate') {
        archiveArtifacts artifacts: "report-${plan.id}/*"
    }
    boolean keeps = plan.planStore && plan.action == 'plan' && !plan.onlyPlans
    if (plan.needsApproval || keeps) {
        // All that planning left, such as lock files, modules and built archives. The lock files pin the providers.
        sh '''find . -type d ! -path '*/.terraform/modules/*' -path '*/.terraform/*providers' -name providers -prune -exec rm -rf {} +
            find . -type d -path '*/.tfgate/providers' -prune -exec rm -rf {} +
            find . -name .git -prune -exec rm -rf {} +'''
        tfgateSupport.pack()
    }
    if (plan.needsApproval) {
        stash name: "tfgate-plan-${plan.id}", includes: '.tfgate.tgz'
    }
    if (keeps) {
        tfgateStore.keep(plan)
    }
}
