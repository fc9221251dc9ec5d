// Returns the plan, with what the next round needs to know.
Map call(Map given = [:]) {
    Map plan = tfgateSupport.options('tfgateApply', [plan: null], given).plan ?: error('tfgateApply needs plan, as tfgateApprove returned it')
    if (!plan.needsApproval) {
        echo 'Nothing to apply'
        return plan
    }
    if (!plan.approvedBy) {
        error 'tfgateApply: nobody approved this plan; pass the value that tfgateApprove returns'
    }

    tfgateSupport.inBuildFolder(plan) {
        tfgateSupport.unpack("tfgate-plan-${plan.id}")
        echo "Applying in ${pwd()} on ${env.NODE_NAME}. If this fails, the folder stays: it may hold errored.tfstate."
        Map result = tfgateSupport.runPlaybook(plan, plan.digest)
        echo result.summary
        plan += [applied: result.applied ?: []]
        deleteDir()
    }
    return plan
}
