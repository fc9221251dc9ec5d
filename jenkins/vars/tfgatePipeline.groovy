// Scripted, because a deployment's rounds are not known in advance. That also leaves no "Restart from Stage".
void call(Map given = [:]) {
    Map shared = tfgateSupport.planDefaults().findAll { it.key != 'action' } + tfgateSupport.approvalDefaults()
    Map own = [
        label: '', parameters: [:], schedule: '', triggers: [], properties: [], environments: [], applyTimeoutMinutes: tfgateSupport.applyTimeoutMinutes(),
    ]
    Map options = tfgateSupport.options('tfgatePipeline', shared + own, given)
    tfgateSupport.refuseEmpty('tfgatePipeline', given, ['environments', 'deployment', 'playbook'])
    tfgateSupport.checkApprovers('tfgatePipeline', given)
    List environments = options.environments.collect { environmentOf(it) }
    defineJob(options)

    options.action = params.ACTION
    options.planBuild = options.planStore ? params.PLAN_BUILD : ''
    options.vars += options.parameters.collectEntries { name, initial -> [(name.toLowerCase()): params[name]] }
    stage('Checkout') {
        node(options.label) {
            options.source = tfgateCheckout()
        }
    }
    options.sharedApprovers = options.approvers
    options.approversOf = environments.collectEntries { [(it.name): it.approvers ?: options.approvers] }
    options.consulted = environments.collect { it.name }
    if (!environments) {
        runRounds(options)
    }
    for (int next = 0; next < environments.size(); next++) {
        if (!promote(options, environments[next])) {
            echo "The test of ${environments[next].name} has left the build ${currentBuild.currentResult}, so the promotion ends here"
            return
        }
    }
}

private Map environmentOf(Object given) {
    Map defaults = [name: '', approvers: null, credentials: null, planCredentials: null, wrapper: null, planWrapper: null, label: null, vars: [:], test: null]
    Map environment = tfgateSupport.options('An environment', defaults, given instanceof Map ? given : [name: given])
    tfgateSupport.checkApprovers("The environment ${environment.name}", given instanceof Map ? given : [:])
    if (!(environment.name ==~ /[\w-]+/)) {
        error "tfgatePipeline: an environment needs a name of letters, digits, hyphens and underscores, not '${environment.name}'"
    }
    return environment
}

// The step replaces each property that it names, and what an earlier call of it has set.
private void defineJob(Map options) {
    List definitions = [choice(name: 'ACTION', choices: ['plan', 'apply', 'destroy'], description: 'plan changes nothing; apply and destroy ask first')]
    if (options.planStore) {
        definitions += string(name: 'PLAN_BUILD', defaultValue: '', description: 'With apply: the number of the plan build whose plan to apply')
    }
    List taken = ['action'] + (options.planStore ? ['plan_build'] : []) + (options.deployment ? ['deployment'] : [])
    options.parameters.each { name, initial ->
        // Jenkins puts each parameter into the environment, and we give it to Ansible in lower case.
        if (taken.contains(name.toLowerCase()) || tfgateSupport.isReserved(name.toLowerCase()) ||
            name ==~ /(?i)HOME|PATH|WORKSPACE|BRANCH_NAME|BRANCH_IS_PRIMARY|TAG_NAME|CHANGE_ID|(NODE|JOB|BUILD|TFGATE|TF|ANSIBLE)_.*/) {
            error "tfgatePipeline: a parameter cannot be named ${name}, which is reserved or taken; name it TARGET_${name}"
        }
        taken += name.toLowerCase()
        definitions += initial instanceof List ? choice(name: name, choices: initial.collect { it.toString() }) : string(name: name, defaultValue: initial.toString())
    }
    List triggers = options.triggers + (options.schedule ? [cron(options.schedule)] : [])
    properties([disableConcurrentBuilds(), parameters(definitions)] + (triggers ? [pipelineTriggers(triggers)] : []) + options['properties'])
}

// Returns whether the next environment may follow.
private boolean promote(Map shared, Map environment) {
    Map options = shared + environment.findAll { it.value != null } + [environment: environment.name, vars: shared.vars + environment.vars]
    Map last = runRounds(options)
    if (!environment.test || options.action != 'apply' || last.onlyPlans) {
        return true
    }
    stage("Test (${environment.name})") {
        node(options.label) {
            tfgateSupport.inBuildFolder(last) {
                try {
                    tfgateSupport.unpack(last.source.stash)
                    environment.test.call(last.outputs)
                } finally {
                    deleteDir()
                }
            }
        }
    }
    return currentBuild.currentResult == 'SUCCESS'
}

// Returns the last round's plan.
private Map runRounds(Map options) {
    Map first = runRound(options, tfgateRounds.requestIn(options) + [round: 1])
    return tfgateRounds.finish(first) { Map request -> runRound(options, request) }
}

private Map runRound(Map options, Map request) {
    String suffix = suffixOf(request)
    Map plan = null
    stage("Dry Run${suffix}") {
        node(options.label) {
            plan = tfgatePlan(request)
        }
    }
    if (!plan.needsApproval) {
        return plan
    }
    stage("User Approval${suffix}") {
        if (env.NODE_NAME) {
            error 'tfgatePipeline would hold an agent while a person decides: call it outside node'
        }
        // A global stack is every environment's.
        List groups = [options.approvers] + (plan.serves ?: []).collect { options.approversOf[it] ?: options.sharedApprovers }
        plan = tfgateApprove.decide(plan, options.subMap(['timeoutMinutes', 'fourEyes']) + [groups: groups])
    }
    stage("Apply${suffix}") {
        node(options.label) {
            tfgateApply.oneRound(plan, options.applyTimeoutMinutes)
        }
    }
    return plan
}

private String suffixOf(Map options) {
    List parts = (options.environment ? [options.environment] : []) + (options.round > 1 ? ["round ${options.round}"] : [])
    return parts ? " (${parts.join(', ')})" : ''
}
