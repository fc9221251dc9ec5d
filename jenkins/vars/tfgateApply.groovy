// Returns the outputs. Later rounds follow on this agent, so that no build ends with its work half done.
Map call(Map given = [:]) {
    Map options = tfgateSupport.options('tfgateApply', [plan: null, timeoutMinutes: tfgateSupport.applyTimeoutMinutes()], given)
    Map plan = options.plan ?: error('tfgateApply needs plan, as tfgateApprove returned it')
    if (!plan.needsApproval) {
        echo 'Nothing to apply'
        return plan.changed ? [:] : plan.outputs
    }
    oneRound(plan, options.timeoutMinutes)
    Map last = tfgateRounds.finish(plan) { Map request ->
        Map next = tfgateApprove.decide(tfgatePlan(request), plan.approval)
        if (next.needsApproval) {
            oneRound(next, options.timeoutMinutes)
        }
        return next
    }
    plan.deferred = []
    plan.outputs = last.outputs
    return plan.outputs
}

// Leaves in the plan what the next round needs.
void oneRound(Map plan, Object minutes) {
    if (!plan.approvedBy) {
        error 'tfgateApply: nobody approved this plan; pass the value that tfgateApprove returns'
    }
    tfgateSupport.inBuildFolder(plan) {
        try {
            tfgateSupport.unpack("tfgate-plan-${plan.id}")
            if (plan.planBuild) {
                tfgateStore.spend(plan)
            }
            if (plan.planStore) {
                tfgateStore.outdateEarlier(plan)
            }
            if (plan.serves) {
                env.TFGATE_GLOBAL_APPLIED = 'true'
            }
            applyHere(plan, minutes)
        } finally {
            tfgateState.cleanUp()
        }
    }
}

private void applyHere(Map plan, Object minutes) {
    Map result = [again: true]
    // A destroy takes one pass for each task, from the last to the first.
    for (int pass = 1; result.again; pass++) {
        List before = plan.applied
        result = tfgateAnsible.apply(plan, minutes)
        echo result.summary
        plan.applied = before + result.applied.findAll { !before.contains(it) }
        if (result.again && plan.applied == before) {
            error "Pass ${pass} of the destroy has got no further"
        }
    }
    plan.outputs = result.outputs
    plan.deferredInDryRun = plan.deferred.size()
    plan.deferred = result.stopped ? result.deferred : []
    if (plan.deferred) {
        // The next round goes on with the files that this one has made.
        plan.carried = "tfgate-after-${plan.id}".toString()
        tfgateSupport.packWithoutProviders()
        stash name: plan.carried, includes: '.tfgate.tgz'
    }
}
