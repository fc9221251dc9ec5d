// Scripted, because a deployment's rounds are not known in advance. That also leaves no "Restart from Stage".
void call(Map given = [:]) {
    Map planDefaults = tfgateSupport.planDefaults().findAll { it.key != 'action' }
    Map approvalDefaults = tfgateSupport.approvalDefaults()
    Map options = tfgateSupport.options('tfgatePipeline', planDefaults + approvalDefaults + [label: '', parameters: [:], schedule: ''], given)

    List definitions = [choice(name: 'ACTION', choices: ['plan', 'apply', 'destroy'], description: 'plan changes nothing; apply and destroy ask first')]
    definitions += options.parameters.collect { name, initial ->
        // Jenkins puts each parameter into the environment.
        if (name ==~ /(?i)ACTION|HOME|PATH|WORKSPACE|(NODE|JOB|BUILD|TFGATE|TF|ANSIBLE)_.*/) {
            error "tfgatePipeline: a parameter cannot be named ${name}"
        }
        initial instanceof List ? choice(name: name, choices: initial.collect { it.toString() }) : string(name: name, defaultValue: initial.toString())
    }
    properties([disableConcurrentBuilds(), parameters(definitions), pipelineTriggers(options.schedule ? [cron(options.schedule)] : [])])

    Map request = options.subMap(planDefaults.keySet()) + [action: params.ACTION]
    request.vars += options.parameters.collectEntries { name, initial -> [(name.toLowerCase()): params[name]] }
    stage('Checkout') {
        node(options.label) {
            request.source = tfgateCheckout()
        }
    }
    Map last = [applied: [], needsApproval: true, deferred: ['everything']]
    for (int round = 1; last.needsApproval && last.deferred; round++) {
        last = runRound(request + [round: round, applied: last.applied], options.subMap(approvalDefaults.keySet()), options.label)
    }
}

// Returns the plan, which says whether anything waits for another round.
private Map runRound(Map request, Map approval, String label) {
    String suffix = request.round > 1 ? " (round ${request.round})" : ''
    Map plan = null
    stage("Dry Run${suffix}") {
        node(label) {
            plan = tfgatePlan(request)
        }
    }
    if (!plan.needsApproval) {
        return plan
    }
    stage("User Approval${suffix}") {
        plan = tfgateApprove(approval + [plan: plan])
    }
    stage("Apply${suffix}") {
        node(label) {
            plan = tfgateApply(plan: plan)
        }
    }
    return plan
}
