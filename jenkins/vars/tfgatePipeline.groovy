// Scripted, because a deployment's rounds are not known in advance. That also leaves no "Restart from Stage".
void call(Map given = [:]) {
    Map shared = tfgateSupport.planDefaults().findAll { it.key != 'action' } + tfgateSupport.approvalDefaults()
    Map own = [
        label: '', parameters: [:], schedule: '', triggers: [], properties: [], environments: [], applyTimeoutMinutes: tfgateSupport.applyTimeoutMinutes(),
    ]
    Map options = tfgateSupport.options('tfgatePipeline', shared + own, given)
    tfgateSupport.refuseEmpty('tfgatePipeline', given, ['environments', 'deployment', 'playbook'])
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
    if (!environments) {
        runRounds(options)
    }
    environments.each { Map environment -> promote(options, environment) }
}

private Map environmentOf(Object given) {
    Map defaults = [name: '', approvers: null, credentials: null, planCredentials: null, label: null, vars: [:], test: null]
    Map environment = tfgateSupport.options('An environment', defaults, given instanceof Map ? given : [name: given])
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
            name ==~ /(?i)HOME|PATH|WORKSPACE|BRANCH_NAME|TAG_NAME|CHANGE_ID|(NODE|JOB|BUILD|TFGATE|TF|ANSIBLE)_.*/) {
            error "tfgatePipeline: a parameter cannot be named ${name}, which is reserved or taken; name it TARGET_${name}"
        }
        taken += name.toLowerCase()
        definitions += initial instanceof List ? choice(name: name, choices: initial.collect { it.toString() }) : string(name: name, defaultValue: initial.toString())
    }
    List triggers = options.triggers + (options.schedule ? [cron(options.schedule)] : [])
    properties([disableConcurrentBuilds(), parameters(definitions)] + (triggers ? [pipelineTriggers(triggers)] : []) + options['properties'])
}

private void promote(Map shared, Map environment) {
    Map options = shared + environment.findAll { it.value != null } + [environment: environment.name, vars: shared.vars + environment.vars]
    Map last = runRounds(options)
    if (environment.test && options.action == 'apply' && !last.onlyPlans) {
        stage("Test${suffixOf(options)}") {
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
    }
}

// Returns the last round's plan.
private Map runRounds(Map options) {
    Map last = runRound(options + [round: 1, applied: []])
    // Each round takes at least one of those that wait. The rest is for tasks that a loop over an output adds.
    int most = last.deferred.size() + 4
    for (int round = 2; last.needsApproval && last.deferred; round++) {
        if (round > most) {
            error "After ${most} rounds these still wait: ${last.deferred.join(', ')}. Something before them changes in every round; the reports say what."
        }
        // An earlier build's plan brings its own commit and variables.
        Map same = last.subMap(['source', 'playbook', 'deployment', 'inventory', 'requirements', 'vars', 'applied'])
        last = runRound(options + same + [round: round, planBuild: ''])
    }
    return last
}

private Map runRound(Map options) {
    String suffix = suffixOf(options)
    Map plan = null
    stage("Dry Run${suffix}") {
        node(options.label) {
            plan = tfgatePlan(options.subMap(tfgateSupport.planDefaults().keySet() + ['source', 'round', 'applied', 'environment', 'planBuild']))
        }
    }
    if (!plan.needsApproval) {
        return plan
    }
    stage("User Approval${suffix}") {
        plan = tfgateApprove(options.subMap(tfgateSupport.approvalDefaults().keySet()) + [plan: plan])
    }
    stage("Apply${suffix}") {
        node(options.label) {
            tfgateApply(plan: plan, timeoutMinutes: options.applyTimeoutMinutes)
        }
    }
    return plan
}

private String suffixOf(Map options) {
    List parts = (options.environment ? [options.environment] : []) + (options.round > 1 ? ["round ${options.round}"] : [])
    return parts ? " (${parts.join(', ')})" : ''
}
