Map call(Map given = [:]) {
    Map options = tfgateSupport.options('tfgateApprove', tfgateSupport.approvalDefaults() + [plan: null], given)
    Map plan = options.plan ?: error('tfgateApprove needs plan, as tfgatePlan returned it')
    if (!plan.needsApproval) {
        return plan
    }
    if (env.NODE_NAME) {
        error 'tfgateApprove would hold an agent while a person decides: call it outside node, or in a stage with no agent'
    }

    String later = plan.deferred ? " ${plan.deferred.size()} more ${plan.deployment ? 'stacks' : 'tasks or stacks'} follow, with an approval of their own." : ''
    Map question = [
        message: "${plan.action == 'destroy' ? 'Destroy' : 'Apply'}: ${plan.counts}?${later}".toString(),
        ok: 'Approve',
        submitterParameter: 'approver',
    ]
    if (options.approvers) {
        question.submitter = options.approvers instanceof List ? options.approvers.join(',') : options.approvers
    }
    // A rejection and the timeout both throw, and that must end the build.
    String approver = timeout(time: options.timeoutMinutes, unit: 'MINUTES') {
        input(question)
    }
    echo "${approver} approved plan ${plan.digest}"
    tfgateSupport.describe("approved by ${approver}")
    return plan + [approvedBy: approver]
}
