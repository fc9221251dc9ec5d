Map call(Map given = [:]) {
    Map plan = tfgateSupport.options('tfgatePlan', tfgateSupport.planDefaults() + tfgateSupport.roundDefaults(), given)
    tfgateSupport.refuseEmpty('tfgatePlan', given, ['environment'])
    plan.id = "${plan.name}-${plan.round}".toString()
    check(plan)
    plan.comment = plan.comment ? tfgateForge.settings(plan.comment) : null
    plan.source = plan.source ?: tfgateCheckout()
    plan += tfgateRights.of(plan)

    tfgateSupport.inBuildFolder(plan) {
        try {
            tfgateSupport.unpack(plan.carried ?: plan.source.stash)
            plan = plan.planBuild ? keptPlan(plan) : dryRun(plan)
        } finally {
            // The plan holds secrets.
            deleteDir()
        }
    }
    tfgateSupport.describe("${plan.environment ? plan.environment + ' ' : ''}${plan.action}: ${plan.counts}")
    if (plan.drift && plan.differs && plan.action == 'plan') {
        unstable "Drift: ${plan.changed || plan.deferred ? plan.counts : 'the report names it'}"
    }
    if (plan.action != 'plan' && plan.onlyPlans) {
        unstable "This build only plans, since ${plan.onlyPlans}"
    } else if (plan.action != 'plan' && !plan.needsApproval) {
        echo 'Nothing would change, so the playbook did not run for real.'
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

private Map keptPlan(Map request) {
    Map plan = withVerdict(tfgateStore.fetch(request))
    if (!plan.serves || !env.TFGATE_GLOBAL_APPLIED) {
        return plan
    }
    echo 'That plan changes a global stack, which this build has applied by now. So its commit is planned again.'
    tfgateStore.spend(plan)
    deleteDir()
    tfgateSupport.unpack(plan.source.stash)
    return dryRun(plan + [planBuild: ''])
}

private Map dryRun(Map request) {
    String state = 'failure'
    try {
        Map result = tfgateAnsible.dryRun(request)
        if (result.destroy != (request.action == 'destroy')) {
            error "The playbook's plan does not fit the action ${request.action}: its Terraform task must take its state from tf_state"
        }
        Map found = [othersChange: result.others_change, newState: result.new_state, outputs: result.outputs ?: [:]]
        Map plan = withVerdict(request + result.subMap(['changed', 'differs', 'counts', 'digest', 'deferred', 'covered', 'serves']) + found)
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
    boolean hasWork = plan.changed || plan.othersChange || plan.deferred || plan.runUnchanged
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
        tfgateSupport.packWithoutProviders()
    }
    if (plan.needsApproval) {
        stash name: "tfgate-plan-${plan.id}", includes: '.tfgate.tgz'
    }
    if (keeps) {
        tfgateStore.keep(plan)
    }
}
