Map call(Map given = [:]) {
    Map options = tfgateSupport.options('tfgateApprove', tfgateSupport.approvalDefaults() + [plan: null], given)
    Map plan = options.plan ?: error('tfgateApprove needs plan, as tfgatePlan returned it')
    if (!plan.needsApproval) {
        return plan
    }
    if (env.NODE_NAME) {
        error 'tfgateApprove would hold an agent while a person decides: call it outside node, or in a stage with no agent'
    }

    // The id is part of the link, so an old link approves no later plan.
    Map question = [id: "Approve-${plan.id}-${plan.digest}".toString(), message: messageOf(plan), ok: 'Approve', submitterParameter: 'approver']
    if (options.approvers) {
        question.submitter = options.approvers instanceof List ? options.approvers.join(',') : options.approvers
    }
    List refused = options.fourEyes ? tfgateSupport.starters() + ['anonymous'] : []
    // A rejection and the timeout both throw, and that must end the build.
    String approver = timeout(time: options.timeoutMinutes, unit: 'MINUTES') {
        ask(question, refused)
    }
    echo "${approver} approved plan ${plan.digest}"
    tfgateSupport.describe("approved by ${approver}")
    return plan + [approvedBy: approver]
}

private String messageOf(Map plan) {
    List sentences = ["${plan.action == 'destroy' ? 'Destroy' : 'Apply'}: ${plan.counts}?"]
    if (plan.deferred) {
        sentences += "${plan.deferred.size()} more ${plan.deployment ? 'stacks' : 'tasks or stacks'} follow, with an approval of their own."
    }
    if (!plan.changed) {
        sentences += "The playbook's other tasks will run."
    }
    if (plan.newState) {
        sentences += 'It starts a new state.'
    }
    if (plan.environment) {
        sentences += "Environment: ${plan.environment}."
    }
    sentences += "Commit: ${plan.source.commit}${plan.planBuild ? ', planned by build ' + plan.planBuild : ''}."
    sentences += "Report: ${env.BUILD_URL ?: ''}artifact/report-${plan.id}/index.html"
    return sentences.join(' ')
}

private String ask(Map question, List refused) {
    for (int attempt = 1; attempt <= 3; attempt++) {
        String approver = input(question)
        if (!refused.contains(approver.toLowerCase())) {
            return approver
        }
        echo "${approver} cannot approve: fourEyes needs a person other than the one who started the build"
    }
    error 'Nobody else has approved, so nothing was applied'
}
