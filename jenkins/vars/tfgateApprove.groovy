Map call(Map given = [:]) {
    Map options = tfgateSupport.options('tfgateApprove', tfgateSupport.approvalDefaults() + [plan: null], given)
    Map plan = options.plan ?: error('tfgateApprove needs plan, as tfgatePlan returned it')
    tfgateSupport.checkApprovers('tfgateApprove', given)
    if (plan.needsApproval && env.NODE_NAME) {
        error 'tfgateApprove would hold an agent while a person decides: call it outside node, or in a stage with no agent'
    }
    return decide(plan, options.subMap(['timeoutMinutes', 'fourEyes']) + [groups: [options.approvers]])
}

// One of each group must approve. An empty group is anyone who may build.
Map decide(Map plan, Map approval) {
    if (!plan.needsApproval) {
        return plan
    }
    List submitters = []
    approval.groups.each { Object group ->
        String names = group instanceof List ? group.join(',') : group.toString()
        submitters += names && !submitters.contains(names) ? [names] : []
    }
    List refused = approval.fourEyes ? tfgateSupport.starters() + ['anonymous'] : []
    List approvers = []
    (submitters ?: ['']).each { String submitter ->
        // The id is part of the link, so an old link approves no later plan.
        String id = "Approve-${plan.id}${approvers ? '-' + approvers.size() : ''}-${plan.digest}"
        Map question = [id: id, message: messageOf(plan), ok: 'Approve', submitterParameter: 'approver'] + (submitter ? [submitter: submitter] : [:])
        // A rejection and the timeout both throw, and that must end the build.
        String approver = timeout(time: approval.timeoutMinutes, unit: 'MINUTES') {
            ask(question, refused)
        }
        echo "${approver} approved plan ${plan.digest}"
        approvers += approver
    }
    tfgateSupport.describe("approved by ${approvers.join(' and ')}")
    return plan + [approvedBy: approvers.join(','), approval: approval]
}

private String messageOf(Map plan) {
    List sentences = ["${plan.action == 'destroy' ? 'Destroy' : 'Apply'}: ${plan.counts}?"]
    int covered = plan.covered ?: 0
    int later = (plan.deferred ?: []).size() - covered
    if (covered) {
        sentences += "That includes the previews of ${covered} stacks, some of whose values are not yet known."
    }
    if (later) {
        sentences += "${later} more ${plan.deployment ? 'stacks' : 'tasks or stacks'} follow, with an approval of their own."
    }
    if (!plan.changed) {
        sentences += "The playbook's other tasks will run."
    }
    if (plan.newState) {
        sentences += 'It starts a new state.'
    }
    if (plan.environment && plan.serves) {
        sentences += "It changes a global stack, which serves ${plan.serves.join(', ')}."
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
