// Returns the outputs.
Map call(Map given = [:]) {
    Map options = tfgateSupport.options('tfgateApply', [plan: null, timeoutMinutes: tfgateSupport.applyTimeoutMinutes()], given)
    Map plan = options.plan ?: error('tfgateApply needs plan, as tfgateApprove returned it')
    if (!plan.needsApproval) {
        echo 'Nothing to apply'
        return plan.changed ? [:] : plan.outputs
    }
    if (!plan.approvedBy) {
        error 'tfgateApply: nobody approved this plan; pass the value that tfgateApprove returns'
    }

    tfgateSupport.inBuildFolder(plan) {
        if (plan.planBuild) {
            spend(plan)
        }
        tfgateSupport.unpack("tfgate-plan-${plan.id}")
        echo "Applying in ${pwd()} on ${env.NODE_NAME}. If this fails, the folder stays: it may hold errored.tfstate."
        Map result = tfgateAnsible.apply(plan, options.timeoutMinutes)
        echo result.summary
        // The next round reads these from the plan.
        plan.applied = result.applied ?: []
        plan.outputs = result.outputs ?: [:]
        deleteDir()
    }
    return plan.outputs
}

private void spend(Map plan) {
    try {
        tfgateSupport.unpack("tfgate-plan-${plan.id}")
        tfgateStore.spend(plan)
    } finally {
        deleteDir()
    }
}
